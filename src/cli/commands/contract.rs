//! `lakekey contract`: shows the stored contract, and replaces it on purpose.

use std::collections::BTreeSet;

use lakekey_core::hudi::Extensions;
use lakekey_core::text;

use crate::cli::args::{ConfigArg, FolderArg};
use crate::cli::folder::{self, Finding, Style};
use crate::cli::output::print;
use crate::config::ConfigFile;
use crate::contract::Change;
use crate::error::{CHANGE_COLUMNS, Error};
use crate::inspect::contract::{Impact, OutputContracts, Replacement};
use crate::runtime;

const KEYS_CHANGE: &str = "Record keys, paths or buckets change. Updates and deletes will miss the \
    rows already in the table, which then holds both versions for ever. Do this only for a new or \
    rebuilt table.";
const ROUTES_CHANGE: &str = "Records move to other Kafka partitions, so a key's old and new \
    records are not ordered. Let the writer finish the topic first. Hudi's Kafka Connect sink \
    needs a new table.";
const TOPICS_CHANGE: &str = "Records move to other topics, and a topic can come to hold paths that \
    it did not before. Let the writers finish the topics first.";
const BUCKETS_MAY_CHANGE: &str = "Hudi 1.0 takes a key apart differently, so a key whose values hold \
    `:` or `,` can move to another bucket. `lakekey audit --against RELEASE` shows whether any does.";
const KAFKA_KEY_CHANGES: &str = "The Kafka key changes, for every reader that uses it.";
const VALUES_CHANGE: &str = "The topic will hold values of two forms, and a writer can read only one. \
    Let it finish the topic first, and then give it what `lakekey writer-config` prints. Hudi \
    cannot change a table's key fields, so that takes a new table.";

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Print the contracts in force for the output, as JSON
    #[command(after_help = "Example:\n  lakekey contract show -c orders.toml")]
    Show(FolderArg),
    /// Say what the current settings would break and, with --yes, make them the contract
    #[command(
        after_help = "Stop every instance first: a running one keeps its settings.

Examples:
  lakekey contract replace -c orders.toml
  lakekey contract replace -c orders.toml --yes"
    )]
    Replace {
        #[command(flatten)]
        config: ConfigArg,
        /// Store the new contract
        #[arg(long)]
        yes: bool,
    },
}

pub(crate) fn execute(command: &Command, extensions: &Extensions) -> Result<(), Error> {
    let runtime = runtime::new()?;
    match command {
        Command::Show(files) => folder::for_each(&files.config, Style::Text, |file| {
            let file = ConfigFile::load(file, extensions)?;
            show(&OutputContracts::connect(&file, runtime.handle())?)
        }),
        Command::Replace { config, yes } => {
            let file = config.load(extensions)?;
            replace(&OutputContracts::connect(&file, runtime.handle())?, *yes)
        }
    }
}

fn show(contracts: &OutputContracts<'_>) -> Result<Finding, Error> {
    for contract in contracts.stored()? {
        let json = serde_json::to_string_pretty(&contract).map_err(std::io::Error::from)?;
        print(&format!("{json}\n"))?;
    }
    Ok(Finding::Notable)
}

fn replace(contracts: &OutputContracts<'_>, is_confirmed: bool) -> Result<(), Error> {
    let mut new_contracts = Vec::new();
    let mut warnings = BTreeSet::new();
    for replacement in contracts.replacements()? {
        let Replacement { contract, changes } = replacement?;
        warnings.extend(changes.iter().map(Impact::of).map(warning));
        let table = text::table(CHANGE_COLUMNS, changes.iter().map(Change::row));
        print(&format!("{}\n{table}\n", contract.topic))?;
        new_contracts.push(contract);
    }
    if new_contracts.is_empty() {
        return print("The contract already matches the settings.\n");
    }
    let warnings = Vec::from_iter(warnings).join("\n  - ");
    print(&format!("What this breaks:\n  - {warnings}\n\n"))?;
    if !is_confirmed {
        return Err(Error::Conflict(
            "nothing was changed; stop every instance, then repeat with --yes".into(),
        ));
    }
    contracts.replace(&new_contracts)?;
    print("The new contract is stored.\n")
}

fn warning(impact: Impact) -> &'static str {
    match impact {
        Impact::Keys => KEYS_CHANGE,
        Impact::Buckets => BUCKETS_MAY_CHANGE,
        Impact::Partitions => ROUTES_CHANGE,
        Impact::Topics => TOPICS_CHANGE,
        Impact::KafkaKey => KAFKA_KEY_CHANGES,
        Impact::Values => VALUES_CHANGE,
    }
}
