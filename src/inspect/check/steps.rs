//! The order of one pipeline's checks, and which of them a failure rules out.

use std::path::Path;

use lakekey_core::enrich::Rules;
use tokio::runtime::Handle;

use super::findings::{Checklist, Finding, Subject};
use super::records::RecordCheck;
use super::{
    changes, framing, json, keyed, schemas, shared_keys, start, streamer, table, topics, tracking,
};
use crate::config::{ConfigFile, TopicsConfig};
use crate::contract::Terms;
use crate::error::Error;
use crate::inspect::context::Context;
use crate::kafka::{Admin, Side};
use crate::registry::Registry;
use crate::scan::TopicSampler;

/// Checks the pipeline that `file` configures. A failed check is a finding, and not an error.
pub(crate) fn pipeline(
    file: &Path,
    is_offline: bool,
    context: &Context<'_>,
    report: &mut dyn FnMut(Finding),
) -> Result<(), Error> {
    let list = &mut Checklist::new(report);
    let Some(config) = load(list, file, is_offline, context) else {
        return Ok(());
    };
    let is_complete = list
        .require(Subject::Configuration, config.pipeline())
        .is_some();
    let registry = config.registry().ok().and_then(|settings| {
        let registry = Registry::new(&settings, context.runtime.clone());
        list.require(Subject::Configuration, registry.map_err(Error::Usage))
    });
    if is_complete && registry.is_some() {
        list.pass(Subject::Configuration, "valid");
    }
    let rules = table::check(list, config.table(), context.table_progress);
    let topics = config.topics().ok();
    if let Some(topics) = &topics {
        for advice in topics
            .kafka
            .event_hubs_advice(topics.contract_topic.as_deref())
        {
            list.warn(Subject::Cluster, &advice);
        }
    }
    let why_skipped = match topics {
        _ if is_offline => "--offline",
        None => "the configuration is incomplete",
        Some(topics) => {
            let checks = OnlineChecks {
                config: &config,
                topics,
                rules,
                group: config.reader_group(),
                runtime: context.runtime,
            };
            return checks.run(list, registry.as_ref());
        }
    };
    list.skip(
        Subject::Cluster,
        &format!("brokers, topics, registry and contract: {why_skipped}"),
    );
    Ok(())
}

/// Reads the configuration with its table's properties, or reports why it does not.
fn load(
    list: &mut Checklist,
    file: &Path,
    is_offline: bool,
    context: &Context<'_>,
) -> Option<ConfigFile> {
    let outline = list.require(
        Subject::Configuration,
        ConfigFile::outline(file, context.extensions),
    )?;
    if is_offline && outline.table().is_remote() {
        if list
            .require(Subject::Configuration, outline.pipeline())
            .is_some()
        {
            list.pass(Subject::Configuration, "valid");
        }
        list.skip(
            Subject::Keys,
            "the files of [hudi] are in an object store: --offline",
        );
        return None;
    }
    list.require(Subject::Configuration, outline.read_table())
}

/// The checks that need the brokers or the registry.
struct OnlineChecks<'a> {
    config: &'a ConfigFile,
    topics: TopicsConfig,
    /// `None` if the table's settings are invalid.
    rules: Option<Rules>,
    group: String,
    runtime: &'a Handle,
}

impl OnlineChecks<'_> {
    fn run(&self, list: &mut Checklist, registry: Option<&Registry>) -> Result<(), Error> {
        let table = self.config.table();
        let topics = &self.topics;
        let rules = self.rules.as_ref();
        let template = table.enrich.template.as_ref();
        let terms = rules.map(|rules| Terms::new(rules, &topics.output.topic));
        let partitions = topics::check(
            list,
            topics,
            template,
            terms.as_ref(),
            &self.group,
            self.runtime,
        );
        if let Ok(pipeline) = self.config.pipeline()
            && !list.has_failed(Subject::Brokers)
            && !list.has_failed(Subject::Input)
        {
            start::check(list, &pipeline, self.runtime)?;
        }
        let Some(registry) = registry else {
            return Ok(());
        };
        match rules {
            _ if !table.enrich.is_json() => {
                schemas::check(list, &topics.inputs, rules, registry, partitions)
            }
            Some(rules) => {
                let admin = &self.connect(Side::Input)?;
                let sampler = TopicSampler {
                    admin,
                    group: &self.group,
                };
                let is_up = !list.has_failed(Subject::Brokers) && !list.has_failed(Subject::Input);
                json::check(
                    list,
                    &topics.inputs,
                    rules,
                    is_up.then_some(&sampler),
                    partitions,
                );
            }
            None => {}
        }
        if !list.has_failed(Subject::Registry) {
            streamer::check(list, table, topics, registry);
        }
        if list.has_failed(Subject::Brokers) {
            return Ok(());
        }
        if list.has_failed(Subject::Registry) {
            let sampler = TopicSampler {
                admin: &self.connect(Side::Input)?,
                group: &self.group,
            };
            framing::check(list, &sampler, &topics.inputs, table.enrich.framing);
        } else if let Some(rules) = rules {
            self.check_records(list, rules, registry)?;
        }
        Ok(())
    }

    fn check_records(
        &self,
        list: &mut Checklist,
        rules: &Rules,
        registry: &Registry,
    ) -> Result<(), Error> {
        let topics = &self.topics;
        let columns = changes::stored_columns(topics, &self.connect(Side::Output)?, &self.group);
        let sampler = TopicSampler {
            admin: &self.connect(Side::Input)?,
            group: &self.group,
        };
        let mut samples = Vec::new();
        for topic in &topics.inputs {
            let check = RecordCheck {
                sampler: &sampler,
                registry,
                config: self.config.table(),
                topic,
            };
            samples.extend(check.run(list, rules, &columns));
        }
        changes::check(list, &topics.inputs, rules, registry, &columns);
        shared_keys::check(list, &sampler, registry, &topics.inputs, rules);
        if !list.has_failed(Subject::Schema) {
            keyed::check_subject(list, topics, rules, registry);
        }
        keyed::check_ordering(list, rules);
        if let Ok(pipeline) = self.config.pipeline() {
            let admins = [sampler.admin, &self.connect(Side::Output)?];
            tracking::check(list, &pipeline, rules, &samples, admins);
        }
        Ok(())
    }

    fn connect(&self, side: Side) -> Result<Admin, Error> {
        Admin::connect(&self.topics.kafka, side, self.runtime)
    }
}
