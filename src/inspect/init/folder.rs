//! Writes a folder of pipelines: one shared file, and a short one for each topic.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use lakekey_core::hudi::writer_config::TABLE_NAME;
use regex::Regex;

use super::draft::{ConfigDraft, quoted};
use super::events::EventSample;
use super::new_table::{self, TableProposal};
use super::request::InitRequest;
use super::secrets;
use super::topic::{self, OWN_SUFFIXES, TopicSample};
use crate::config::{ConfigFile, fleet};
use crate::error::Error;
use crate::inspect::connector::Connector;
use crate::inspect::context::Context;
use crate::kafka::{Admin, REQUEST_TIMEOUT, Side};
use crate::parallel;

const SHARED: &str = "_shared.toml";
const HEADER: &str = "# Written by `lakekey init`, which never changes a file that is there.\n";

pub(crate) struct FolderRequest<'a> {
    pub pattern: &'a Regex,
    pub folder: &'a Path,
    /// The addresses, and the file to extend.
    pub common: InitRequest<'a>,
}

/// What became of one topic.
pub(crate) enum TopicOutcome {
    Added(TableProposal),
    /// A file in the folder reads it already.
    Kept,
    LeftOut(&'static str),
    Failed(Error),
}

/// What the folder's files have taken.
#[derive(Default)]
struct Taken {
    inputs: BTreeSet<String>,
    own_topics: BTreeSet<String>,
    tables: BTreeSet<String>,
}

type Sampled = (ConfigDraft, TopicSample, EventSample);

impl FolderRequest<'_> {
    /// Reports each matching topic as it is done. Returns the connectors that write the new ones.
    pub(crate) fn write(
        &self,
        context: &Context<'_>,
        mut report: impl FnMut(&str, TopicOutcome),
    ) -> Result<BTreeSet<Connector>, Error> {
        secrets::refuse_unusable(&self.common)?;
        let shared_file = self.folder.join(SHARED);
        let existing = shared_file.exists().then(|| shared_file.to_string_lossy());
        let extends = existing.as_deref().or(self.common.extends);
        let mut base = InitRequest {
            extends,
            ..self.common
        }
        .first_draft();
        new_table::choose_writer(&mut base);

        let mut taken = self.taken(context);
        let (known, new): (Vec<_>, Vec<_>) = (self.topics(&base, &taken, context)?.into_iter())
            .partition(|topic| {
                taken.inputs.contains(topic) || self.file_of(topic, "toml").exists()
            });
        known
            .iter()
            .for_each(|topic| report(topic, TopicOutcome::Kept));
        fs::create_dir_all(self.folder).map_err(|error| unwritable(self.folder, &error))?;

        let mut connectors = BTreeSet::new();
        let sample = |topic: &String| self.sample(&base, topic, context);
        parallel::for_each(&new, sample, |topic, sampled| {
            let added = |(mut draft, records, events): Sampled| {
                let name = new_table::name_for(topic, |name| taken.tables.contains(name));
                let table = new_table::describe(&mut draft, &name, &records, &events)?;
                self.write_shared(&base)?;
                self.write_pipeline(topic, draft, &base)?;
                taken.tables.insert(name);
                connectors.extend(events.connector());
                Ok(TopicOutcome::Added(table))
            };
            let outcome = sampled
                .and_then(|found| found.map_or_else(|why| Ok(TopicOutcome::LeftOut(why)), added));
            report(topic, outcome.unwrap_or_else(TopicOutcome::Failed));
        });
        Ok(connectors)
    }

    fn file_of(&self, topic: &str, extension: &str) -> PathBuf {
        self.folder.join(format!("{topic}.{extension}"))
    }

    fn taken(&self, context: &Context<'_>) -> Taken {
        let mut taken = Taken::default();
        let files = fleet::files(&[self.folder.into()]).unwrap_or_default();
        for file in files
            .pipelines
            .iter()
            .flat_map(|file| ConfigFile::outline(file, context.extensions))
        {
            let output = file.planned_output();
            taken.inputs.extend(file.input_topics());
            taken
                .own_topics
                .extend(output.reserved.into_iter().chain(output.topic));
            taken.tables.extend(
                file.table()
                    .inline_option(TABLE_NAME)
                    .map(str::to_lowercase),
            );
        }
        taken
    }

    /// The matching topics, but for Kafka's, Connect's and lakekey's own.
    fn topics(
        &self,
        base: &ConfigDraft,
        taken: &Taken,
        context: &Context<'_>,
    ) -> Result<Vec<String>, Error> {
        let config = base.load()?;
        let kafka = config
            .input_kafka()
            .map_err(|error| error.reword(|why| format!("{why}; give --brokers")))?;
        let all = Admin::connect(&kafka, Side::Input, context.runtime)?.topics(REQUEST_TIMEOUT)?;
        let contracts = config.planned_output().contract_topic;
        let is_own = |topic: &String| {
            let mut inputs = OWN_SUFFIXES
                .iter()
                .filter_map(|suffix| topic.strip_suffix(suffix));
            taken.own_topics.contains(topic)
                || contracts.as_ref() == Some(topic)
                || inputs.any(|input| all.contains_key(input))
        };
        let is_wanted = |topic: &&String| {
            self.pattern.is_match(topic) && !topic.starts_with(['_', '.']) && !is_own(topic)
        };
        let topics = Vec::from_iter(all.keys().filter(is_wanted).cloned());
        match topics.is_empty() {
            true => Err(Error::Failed(format!(
                "none of the {} topics matches {}",
                all.len(),
                self.pattern
            ))),
            false => Ok(topics),
        }
    }

    /// The inner error says why the topic is left out.
    fn sample(
        &self,
        base: &ConfigDraft,
        topic: &str,
        context: &Context<'_>,
    ) -> Result<Result<Sampled, &'static str>, Error> {
        let mut draft = base.clone();
        topic::name_topics(&mut draft, topic);
        let schema_file = self.file_of(topic, "avsc");
        let had_schema = schema_file.exists();
        let Some(records) = topic::describe(&mut draft, topic, &schema_file, context.runtime)?
        else {
            return Ok(Err("it has no record yet; run init again once it has"));
        };
        let events = EventSample::read(&draft, topic, context.runtime)?;
        let Some(purpose) = events.other_purpose() else {
            return Ok(Ok((draft, records, events)));
        };
        if !had_schema {
            let _ = fs::remove_file(schema_file);
        }
        Ok(Err(purpose))
    }

    fn write_shared(&self, base: &ConfigDraft) -> Result<(), Error> {
        let file = self.folder.join(SHARED);
        if file.exists() {
            return Ok(());
        }
        let mut shared = base.clone();
        if let Some(urls) = self.common.registry {
            secrets::move_login(&mut shared, urls)?;
        }
        create(&file, &shared)
    }

    fn write_pipeline(
        &self,
        topic: &str,
        mut draft: ConfigDraft,
        base: &ConfigDraft,
    ) -> Result<(), Error> {
        draft.leave_out(base);
        draft.set("", "extends", quoted(SHARED), "");
        draft.replace_value("input", "schema", quoted(&format!("{topic}.avsc")));
        create(&self.file_of(topic, "toml"), &draft)
    }
}

/// A running process watches the folder, so the file is written in one piece.
fn create(file: &Path, draft: &ConfigDraft) -> Result<(), Error> {
    let text = format!("{HEADER}{}", draft.to_toml());
    let written = File::create_new(file).and_then(|mut new| new.write_all(text.as_bytes()));
    written.map_err(|error| unwritable(file, &error))
}

fn unwritable(path: &Path, error: &std::io::Error) -> Error {
    Error::Failed(format!("cannot write {}: {error}", path.display()))
}
