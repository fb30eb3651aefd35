//! `lakekey check`: everything that can be known before the first write.

mod framing;
mod keyed;
mod list;
mod records;
mod schemas;
mod streamer;
mod topics;

use lakekey_core::enrich::Rules;
use lakekey_core::table::hudi::Extensions;

use super::ConfigArg;
use crate::config::TableConfig;
use crate::error::Error;
use crate::kafka::{Cluster, Side};
use crate::store::contract::Terms;
use list::Checklist;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  lakekey check -c orders.toml
  lakekey check -c orders.toml --offline")]
pub(crate) struct Args {
    #[command(flatten)]
    config: ConfigArg,
    /// Check only the configuration and the table, with no network
    #[arg(long)]
    offline: bool,
}

pub(crate) fn execute(args: &Args, extensions: &Extensions) -> Result<(), Error> {
    let mut list = Checklist::default();
    let Some(config) = list.require("configuration", args.config.load(extensions)) else {
        return list.conclude();
    };
    let runtime = super::runtime()?;
    let is_complete = list.require("configuration", config.pipeline()).is_some();
    let registry = (config.registry().ok())
        .and_then(|settings| schemas::connect(&mut list, &settings, runtime.handle()));
    if is_complete && registry.is_some() {
        list.pass("configuration", "valid");
    }
    let rules = check_rules(&mut list, config.table());
    if let Ok(topics) = config.topics() {
        for advice in (topics.kafka).event_hubs_advice(topics.contract_topic.as_deref()) {
            list.warn("cluster", &advice);
        }
    }
    let Some(topics) = config.topics().ok().filter(|_| !args.offline) else {
        let why = if args.offline {
            "--offline"
        } else {
            "the configuration is incomplete"
        };
        list.skip(
            "cluster",
            &format!("brokers, topics, registry and contract: {why}"),
        );
        return list.conclude();
    };
    let (template, group) = (
        config.table().enrich.template.as_ref(),
        config.reader_group(),
    );
    let terms = (rules.as_ref()).map(|rules| Terms::new(rules, &topics.output.topic));
    let partitions = topics::check(
        &mut list,
        &topics,
        template,
        terms.as_ref(),
        &group,
        runtime.handle(),
    );
    if let Some(registry) = registry {
        schemas::check(
            &mut list,
            &topics.inputs,
            rules.as_ref(),
            &registry,
            partitions,
        );
        let is_reachable = !list.has_failed("brokers") && !list.has_failed("registry");
        if !list.has_failed("registry") {
            streamer::check(&mut list, config.table(), &topics, &registry);
        }
        let connect = |side| Cluster::connect(&topics.kafka, side, runtime.handle());
        if list.has_failed("registry") && !list.has_failed("brokers") {
            let framing = config.table().enrich.framing;
            framing::check(
                &mut list,
                &connect(Side::Input)?,
                &topics.inputs,
                &group,
                framing,
            );
        }
        if let Some(rules) = rules.filter(|_| is_reachable) {
            let source = records::Source {
                cluster: &connect(Side::Input)?,
                registry: &registry,
                group: &group,
            };
            for topic in &topics.inputs {
                source.check(&mut list, topic, config.table(), &rules);
            }
            if !list.has_failed("schema") {
                keyed::check_subject(&mut list, &topics, &rules, &registry);
            }
            if let Some(field) = rules.offset_ordering() {
                let clusters = [source.cluster, &connect(Side::Output)?];
                keyed::check_offsets(
                    &mut list,
                    (field, rules.settings().framing),
                    &topics,
                    clusters,
                    &group,
                );
            }
        }
    }
    list.conclude()
}

fn check_rules(list: &mut Checklist, config: &TableConfig) -> Option<Rules> {
    let rules = match config.rules() {
        Ok(rules) => rules,
        Err(conflict @ Error::Conflict(_)) => {
            list.fail("table", conflict);
            // The options may be sound in themselves, and then the other checks can use them.
            let mut alone = config.clone();
            alone.hudi.table = None;
            return alone.rules().ok();
        }
        Err(error) => {
            list.fail("keys", error);
            return None;
        }
    };
    let generator = rules.generator();
    list.pass("keys", &generator.describe());
    let spread = rules.router().spread;
    let spread = if spread == 1 {
        String::new()
    } else {
        format!(", spread {spread}")
    };
    list.pass(
        "routing",
        &format!("{}{spread}", rules.router().routing.as_str()),
    );
    for warning in &rules.warnings() {
        list.warn("settings", warning);
    }
    let unconfirmed = generator.unconfirmed_by_table();
    match &config.hudi.table {
        None => list.skip(
            "table",
            "set [hudi] table to compare with an existing table",
        ),
        Some(_) if unconfirmed.is_empty() => list.pass("table", "hoodie.properties agrees"),
        Some(_) => {
            let detail = format!(
                "hoodie.properties agrees, but cannot confirm: {}",
                unconfirmed.join(", ")
            );
            list.pass("table", &detail);
        }
    }
    Some(rules)
}
