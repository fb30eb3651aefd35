//! Reads an output's stored contracts, and replaces them with the current settings.

use lakekey_core::hudi::KEY_PARSING;
use tokio::runtime::Handle;

use crate::config::ConfigFile;
use crate::contract::claims::Claim;
use crate::contract::{Change, Contract, ContractStore, Terms, setting};
use crate::error::Error;
use crate::kafka::{Admin, REQUEST_TIMEOUT, Side};
use crate::pipeline::topic_checks::{TopicError, TopicRole};

/// The contracts of one pipeline's output.
pub(crate) struct OutputContracts<'a> {
    config: &'a ConfigFile,
    admin: Admin,
    contract_topic: String,
    output_topic: String,
    group: String,
}

/// A new contract, and how it differs from the stored one.
pub(crate) struct Replacement {
    pub contract: Contract,
    pub changes: Vec<Change>,
}

/// What a changed setting alters in the output.
#[derive(Clone, Copy)]
pub(crate) enum Impact {
    Keys,
    Buckets,
    Partitions,
    Topics,
    KafkaKey,
    Values,
}

impl Impact {
    pub(crate) fn of(change: &Change) -> Self {
        match change.setting.as_str() {
            setting::PARTITIONS | setting::ROUTING | setting::SPREAD => Self::Partitions,
            setting::TEMPLATE => Self::Topics,
            setting::KAFKA_KEY => Self::KafkaKey,
            setting::FORMAT | setting::VALUE | setting::KEYED_FIELDS => Self::Values,
            KEY_PARSING => Self::Buckets,
            _ => Self::Keys,
        }
    }
}

impl<'a> OutputContracts<'a> {
    pub(crate) fn connect(config: &'a ConfigFile, runtime: &Handle) -> Result<Self, Error> {
        let topics = config.topics()?;
        let contract_topic = topics
            .contract_topic
            .ok_or_else(|| Error::Usage("the contract is switched off under [contract]".into()))?;
        Ok(Self {
            config,
            admin: Admin::connect(&topics.kafka, Side::Output, runtime)?,
            contract_topic,
            output_topic: topics.output.topic,
            group: config.reader_group(),
        })
    }

    /// The output's contract first, and then those of a template's topics. The key generator's
    /// settings are not compiled, so that invalid ones cannot hide the contract.
    pub(crate) fn stored(&self) -> Result<Vec<Contract>, Error> {
        let topic = &self.output_topic;
        let template = self.config.table().enrich.template.as_ref();
        let log = self.store().read()?;
        let named = log
            .readable::<Contract>()
            .filter(|contract| contract.is_named_by(template));
        let all: Vec<_> = log.get(topic)?.into_iter().chain(named).collect();
        if all.is_empty() {
            return Err(Error::Failed(format!(
                "{topic} has no contract yet; the first run stores one"
            )));
        }
        Ok(all)
    }

    /// Yields a replacement for each stored contract that differs from the settings.
    pub(crate) fn replacements(
        &self,
    ) -> Result<impl Iterator<Item = Result<Replacement, Error>>, Error> {
        let stored = self.stored()?.into_iter();
        let terms = Terms::new(&self.config.table().rules()?, &self.output_topic);
        Ok(stored.filter_map(move |old| self.replacement(&terms, &old).transpose()))
    }

    fn replacement(&self, terms: &Terms, old: &Contract) -> Result<Option<Replacement>, Error> {
        let partitions = match old.partitions {
            Some(_) => self.admin.partitions(&old.topic, REQUEST_TIMEOUT)?,
            None => None,
        };
        if partitions.is_none() && !terms.is_for_template() {
            return Err(TopicError::missing(&self.admin, TopicRole::Output, &old.topic).into());
        }
        let mut contract = terms.contract(&old.topic, partitions.or(old.partitions));
        contract.revision = old.revision + 1;
        let changes = old.changes(&contract);
        Ok((!changes.is_empty()).then_some(Replacement { contract, changes }))
    }

    /// Stores the contracts. Fails if a different replacement was stored first.
    pub(crate) fn replace(&self, contracts: &[Contract]) -> Result<(), Error> {
        let entries = Vec::from_iter(contracts.iter().map(Claim::entry));
        let log = self.store().claim(&entries, &mut None)?;
        for contract in contracts {
            if let Some(winner) = log.get::<Contract>(&contract.topic)? {
                winner.admit(contract)?;
            }
        }
        Ok(())
    }

    fn store(&self) -> ContractStore<'_> {
        ContractStore::new(&self.admin, &self.contract_topic, &self.group)
    }
}
