//! `lakekey contract`: shows the stored contract, and replaces it on purpose.

use lakekey_core::route::Template;
use lakekey_core::table::hudi::{Extensions, KEY_PARSING};
use lakekey_core::text;

use super::{ConfigArg, print};
use crate::error::{CHANGE_COLUMNS, Error};
use crate::kafka::{Cluster, REQUEST_TIMEOUT, Side};
use crate::pipeline::missing_topic;
use crate::store::contract::{Change, Contract, Contracts, Store, Terms, setting};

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
    Show(ConfigArg),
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
    let (Command::Show(config) | Command::Replace { config, .. }) = command;
    let file = config.load(extensions)?;
    let (topics, group) = (file.topics()?, file.reader_group());
    let contract_topic = (topics.contract_topic.as_deref())
        .ok_or_else(|| Error::Usage("the contract is switched off under [contract]".into()))?;
    let runtime = super::runtime()?;
    let cluster = Cluster::connect(&topics.kafka, Side::Output, runtime.handle())?;
    let store = Store::new(&cluster, contract_topic, &group);
    let (output, template) = (&topics.output.topic, file.table().enrich.template.as_ref());
    let stored = in_force(&store.read()?, output, template)?;
    match command {
        Command::Replace { yes, .. } => {
            let terms = Terms::new(&file.table().rules()?, output);
            replace(&terms, &cluster, &store, &stored, *yes)
        }
        Command::Show(_) => stored.iter().try_for_each(|contract| {
            print(
                &(serde_json::to_string_pretty(contract)
                    .map_err(|e| Error::Failed(e.to_string()))?
                    + "\n"),
            )
        }),
    }
}

/// The output's contract first, then those of the topics that it names if it is a template.
/// It takes no [`Terms`], so that settings which no longer compile cannot hide the contract.
fn in_force(
    contracts: &Contracts,
    topic: &str,
    template: Option<&Template>,
) -> Result<Vec<Contract>, Error> {
    let named = (contracts.readable()).filter(|contract| contract.is_named_by(template));
    let all: Vec<_> = contracts.get(topic)?.into_iter().chain(named).collect();
    if all.is_empty() {
        return Err(Error::Failed(format!(
            "{topic} has no contract yet; the first run stores one"
        )));
    }
    Ok(all)
}

fn replace(
    terms: &Terms,
    cluster: &Cluster,
    store: &Store<'_>,
    stored: &[Contract],
    is_confirmed: bool,
) -> Result<(), Error> {
    let mut claims = Vec::new();
    let mut harms = Vec::new();
    for old in stored {
        let partitions = match old.partitions {
            Some(_) => cluster.partitions(&old.topic, REQUEST_TIMEOUT)?,
            None => None,
        };
        if partitions.is_none() && !terms.is_for_template() {
            return Err(Error::Failed(missing_topic(cluster, "output", &old.topic)));
        }
        let mut new = terms.contract(&old.topic, partitions.or(old.partitions));
        new.revision = old.revision + 1;
        let changes = old.changes(&new);
        if changes.is_empty() {
            continue;
        }
        harms.extend(changes.iter().map(|change| match change.setting.as_str() {
            setting::PARTITIONS | setting::ROUTING | setting::SPREAD => ROUTES_CHANGE,
            setting::TEMPLATE => TOPICS_CHANGE,
            setting::KAFKA_KEY => KAFKA_KEY_CHANGES,
            setting::VALUE | setting::KEYED_FIELDS => VALUES_CHANGE,
            KEY_PARSING => BUCKETS_MAY_CHANGE,
            _ => KEYS_CHANGE,
        }));
        print(&format!(
            "{}\n{}\n",
            old.topic,
            text::table(CHANGE_COLUMNS, changes.iter().map(Change::row))
        ))?;
        claims.push(new);
    }
    if claims.is_empty() {
        return print("The contract already matches the settings.\n");
    }
    harms.sort_unstable();
    harms.dedup();
    print(&format!(
        "What this breaks:\n  - {}\n\n",
        harms.join("\n  - ")
    ))?;
    if !is_confirmed {
        return Err(Error::Conflict(
            "nothing was changed; stop every instance, then repeat with --yes".into(),
        ));
    }
    let contracts = store.claim(&claims, &mut None)?;
    for claim in &claims {
        // Someone else's replacement may have come first.
        contracts
            .get(&claim.topic)?
            .map_or(Ok(()), |winner| winner.admit(claim))?;
    }
    print("The new contract is stored.\n")
}
