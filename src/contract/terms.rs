//! The contracts that one pipeline's settings call for.

use lakekey_core::enrich::{ColumnTypes, OutputKey, ReaderSchema, Rules, Unwrap};
use lakekey_core::hudi::KeyedFields;
use lakekey_core::route::Template;

use super::claims::{Claim, ClaimLog};
use super::record::Contract;
use super::setting::{self, SettingValues};

/// What a pipeline's contracts have in common, whichever topic they are for.
#[derive(Clone)]
pub(crate) struct Terms {
    /// The output topic as configured: a name, or the text of `template`.
    output_topic: String,
    template: Option<Template>,
    settings: SettingValues,
}

impl Terms {
    pub(crate) fn new(rules: &Rules, output_topic: &str) -> Self {
        let mut settings = rules.table().canonical_settings();
        let mut set = |name: &str, value: &str| settings.insert(name.into(), value.into());
        let router = rules.router();
        let enrich = rules.settings();
        set(setting::ROUTING, router.routing.as_str());
        if router.spread != 1 {
            set(setting::SPREAD, &router.spread.to_string());
        }
        if enrich.key == OutputKey::RecordKey {
            set(setting::KAFKA_KEY, "record-key");
        }
        if enrich.is_json() {
            set(setting::FORMAT, "json");
        }
        if enrich.unwrap == Unwrap::Debezium {
            set(setting::UNWRAP, "debezium");
        }
        match enrich.reader_schema {
            ReaderSchema::Writer => None,
            ReaderSchema::Latest => set(setting::READER_SCHEMA, "latest"),
            ReaderSchema::Fixed(_) => set(setting::READER_SCHEMA, "file"),
        };
        if enrich.types == ColumnTypes::Sql {
            set(setting::TYPES, "sql");
        }
        if let Some(fields) = &enrich.keyed {
            set(setting::VALUE, "keyed-row");
            if *fields != KeyedFields::default() {
                let names = fields.by_setting().map(|(_, name)| name).into_iter();
                let names = Vec::from_iter(names.chain(fields.operation.as_deref()));
                set(setting::KEYED_FIELDS, &names.join(","));
            }
        }
        Self {
            output_topic: output_topic.into(),
            template: enrich.template.clone(),
            settings,
        }
    }

    /// The contract to store for `topic`, which has `partitions` at present.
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

    /// Whether the contract's topic was named by this pipeline's template, or by an equivalent one.
    pub(crate) fn names(&self, contract: &Contract) -> bool {
        contract.is_named_by(self.template.as_ref())
    }

    /// The contracts of the topics that this pipeline's template has named.
    pub(crate) fn named(&self, contracts: &ClaimLog) -> Vec<Contract> {
        contracts
            .readable()
            .filter(|contract| self.names(contract))
            .collect()
    }
}
