//! The contracts that one pipeline's settings call for.

use lakekey_core::enrich::{OutputKey, ReaderSchema, Rules, Unwrap};
use lakekey_core::route::Template;
use lakekey_core::table::hudi::KeyedFields;

use super::{Claim, Contract, Contracts, Settings, setting};

/// What a pipeline's contracts have in common, whichever topic they are for.
#[derive(Clone)]
pub(crate) struct Terms {
    /// As written: a name, or the text of `template`.
    output_topic: String,
    template: Option<Template>,
    settings: Settings,
}

impl Terms {
    pub(crate) fn new(rules: &Rules, output_topic: &str) -> Self {
        let mut settings = rules.generator().canonical_settings();
        let mut set = |name: &str, value: &str| settings.insert(name.into(), value.into());
        let (router, enrich) = (rules.router(), rules.settings());
        set(setting::ROUTING, router.routing.as_str());
        if router.spread != 1 {
            set(setting::SPREAD, &router.spread.to_string());
        }
        if enrich.key == OutputKey::RecordKey {
            set(setting::KAFKA_KEY, "record-key");
        }
        if enrich.unwrap == Unwrap::Debezium {
            set(setting::UNWRAP, "debezium");
        }
        match enrich.reader_schema {
            ReaderSchema::Writer => None,
            ReaderSchema::Latest => set(setting::READER_SCHEMA, "latest"),
            ReaderSchema::Fixed(_) => set(setting::READER_SCHEMA, "file"),
        };
        if let Some(fields) = &enrich.keyed {
            set(setting::VALUE, "keyed-row");
            if *fields != KeyedFields::default() {
                let names = fields.by_setting().map(|(_, name)| name);
                set(setting::KEYED_FIELDS, &names.join(","));
            }
        }
        Self {
            output_topic: output_topic.into(),
            template: enrich.template.clone(),
            settings,
        }
    }

    /// The contract to make for `topic`, which now has `partitions`.
    pub(crate) fn contract(&self, topic: &str, partitions: Option<u32>) -> Contract {
        Contract {
            format: Contract::FORMAT,
            topic: topic.into(),
            template: (topic != self.output_topic).then(|| self.output_topic.clone()),
            revision: 1,
            partitions,
            settings: self.settings.clone(),
            written_at: format!("{:.0}", jiff::Timestamp::now()),
            written_by: concat!("lakekey ", env!("CARGO_PKG_VERSION")).into(),
        }
    }

    pub(crate) fn is_for_template(&self) -> bool {
        self.template.is_some()
    }

    /// Whether our template, or one that it stands in for, named the contract's topic.
    pub(crate) fn names(&self, contract: &Contract) -> bool {
        contract.is_named_by(self.template.as_ref())
    }

    /// The contracts of the topics that belong to our template, if there is one.
    pub(crate) fn named(&self, contracts: &Contracts) -> Vec<Contract> {
        (contracts.readable().filter(|contract| self.names(contract))).collect()
    }
}
