//! `lakekey check`: everything that can be known before the first write.

mod framing;
mod keyed;
mod list;
mod records;
mod rows;
mod schemas;
mod start;
mod streamer;
mod topics;

use std::path::Path;

use lakekey_core::enrich::Rules;
use lakekey_core::table::hudi::Extensions;

use super::ConfigsArg;
use crate::config::{ConfigFile, TableConfig, fleet};
use crate::error::Error;
use crate::kafka::{Cluster, Side};
use crate::store::contract::Terms;
use list::Checklist;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  lakekey check -c orders.toml
  lakekey check -c orders.toml --offline
  lakekey check -c /etc/lakekey/tables")]
pub(crate) struct Args {
    #[command(flatten)]
    configs: ConfigsArg,
    /// Check only the configuration and a local table, with no network
    #[arg(long)]
    offline: bool,
}

pub(crate) fn execute(args: &Args, extensions: &Extensions) -> Result<(), Error> {
    let mut list = Checklist::default();
    let files = list
        .require("configuration", args.configs.files())
        .unwrap_or_default();
    for file in &files {
        if files.len() > 1 {
            list.section(&file.display().to_string());
        }
        check_file(&mut list, file, args.offline, extensions)?;
    }
    if files.len() > 1 {
        list.section("Together");
        // What is wrong with a file by itself has been listed.
        let pipelines = files.iter().filter_map(|file| {
            let config = ConfigFile::outline(file, extensions)
                .ok()?
                .pipeline()
                .ok()?;
            Some((file.as_path(), config))
        });
        let apart = fleet::check_apart(&pipelines.collect::<Vec<_>>());
        if list.require("pipelines", apart).is_some() {
            list.pass("pipelines", "no two collide");
        }
    }
    list.conclude()
}

fn check_file(
    list: &mut Checklist,
    file: &Path,
    is_offline: bool,
    extensions: &Extensions,
) -> Result<(), Error> {
    let Some(outline) = list.require("configuration", ConfigFile::outline(file, extensions)) else {
        return Ok(());
    };
    if is_offline && outline.table().is_remote() {
        if list.require("configuration", outline.pipeline()).is_some() {
            list.pass("configuration", "valid");
        }
        list.skip(
            "keys",
            "the files of [hudi] are in an object store: --offline",
        );
        return Ok(());
    }
    let Some(config) = list.require("configuration", outline.read_table()) else {
        return Ok(());
    };
    let runtime = super::runtime()?;
    let is_complete = list.require("configuration", config.pipeline()).is_some();
    let registry = (config.registry().ok())
        .and_then(|settings| schemas::connect(list, &settings, runtime.handle()));
    if is_complete && registry.is_some() {
        list.pass("configuration", "valid");
    }
    let rules = check_rules(list, config.table());
    if let Ok(topics) = config.topics() {
        for advice in (topics.kafka).event_hubs_advice(topics.contract_topic.as_deref()) {
            list.warn("cluster", &advice);
        }
    }
    let Some(topics) = config.topics().ok().filter(|_| !is_offline) else {
        let why = if is_offline {
            "--offline"
        } else {
            "the configuration is incomplete"
        };
        list.skip(
            "cluster",
            &format!("brokers, topics, registry and contract: {why}"),
        );
        return Ok(());
    };
    let (template, group) = (
        config.table().enrich.template.as_ref(),
        config.reader_group(),
    );
    let terms = (rules.as_ref()).map(|rules| Terms::new(rules, &topics.output.topic));
    let partitions = topics::check(
        list,
        &topics,
        template,
        terms.as_ref(),
        &group,
        runtime.handle(),
    );
    if let Ok(pipeline) = config.pipeline()
        && !list.has_failed("brokers")
        && !list.has_failed("input")
    {
        start::check(list, &pipeline, runtime.handle())?;
    }
    if let Some(registry) = registry {
        schemas::check(list, &topics.inputs, rules.as_ref(), &registry, partitions);
        let is_reachable = !list.has_failed("brokers") && !list.has_failed("registry");
        if !list.has_failed("registry") {
            streamer::check(list, config.table(), &topics, &registry);
        }
        let connect = |side| Cluster::connect(&topics.kafka, side, runtime.handle());
        if list.has_failed("registry") && !list.has_failed("brokers") {
            let framing = config.table().enrich.framing;
            framing::check(
                list,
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
                source.check(list, topic, config.table(), &rules);
            }
            if !list.has_failed("schema") {
                keyed::check_subject(list, &topics, &rules, &registry);
            }
            if let Some(field) = rules.offset_ordering() {
                let clusters = [source.cluster, &connect(Side::Output)?];
                keyed::check_offsets(
                    list,
                    (field, rules.settings().framing),
                    &topics,
                    clusters,
                    &group,
                );
            }
        }
    }
    Ok(())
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
    rows::check(list, config, &rules);
    Some(rules)
}
