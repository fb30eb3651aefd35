//! Reads records from Avro container files and JSON Lines.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use lakekey_core::avro::files::{self, DataFile, FileError, JsonSchema};
use lakekey_core::convert::JsonTypes;
use lakekey_core::enrich::{ReaderSchema, Rules};
use lakekey_core::table::Origin;
use lakekey_core::text::printable;
use tokio::runtime::Handle;

use crate::config::{ConfigFile, TableConfig};
use crate::error::Error;
use crate::registry::{self, Registry};

/// The files to read records from.
#[derive(Clone, Copy)]
pub(crate) struct DataPaths<'a> {
    /// `-` is standard input.
    pub files: &'a [PathBuf],
    /// The Avro schema of JSON records.
    pub schema: Option<&'a Path>,
}

/// The table's settings for records in files. Those have no topic, so `reader_schema = "latest"`
/// takes the newest schema of the first input topic.
pub(super) fn table_for_files(
    config: &ConfigFile,
    paths: DataPaths<'_>,
    runtime: &Handle,
) -> Result<TableConfig, Error> {
    let mut table = config.table().clone();
    if let Some(path) = paths.schema.filter(|_| table.enrich.is_json()) {
        let text = open(path)
            .and_then(files::read_schema_text)
            .map_err(|error| error.to_string());
        let types = text.and_then(|text| JsonTypes::new(&text));
        table.enrich.json_types = Some(
            types
                .map_err(|why| Error::Usage(format!("{}: {why}", name(path))))?
                .into(),
        );
    } else if matches!(table.enrich.reader_schema, ReaderSchema::Latest) && !table.enrich.is_json()
    {
        let needs = "reader_schema = \"latest\" needs [input] topics and a [registry] to ask";
        let (topic, settings) = config
            .first_topic()
            .zip(config.registry().ok())
            .ok_or_else(|| Error::Usage(format!("{needs}; or give the path of an .avsc file")))?;
        let subject = registry::value_subject(settings.framing, &topic);
        let registry = Registry::new(&settings, runtime.clone()).map_err(Error::Usage)?;
        let (_, schema) = registry
            .latest(&subject)
            .map_err(Error::Failed)?
            .ok_or_else(|| Error::Failed(registry::no_reader_schema(&subject)))?;
        table.enrich.reader_schema = ReaderSchema::Fixed(schema);
    }
    Ok(table)
}

/// Opens the files of one command.
pub(super) struct DataFiles<'a> {
    json: Option<JsonSchema>,
    /// Whether JSON records are read as those of a topic are, by the enricher.
    is_json_input: bool,
    topic: &'a str,
}

impl<'a> DataFiles<'a> {
    /// Fails for a file that is not there, before any other has been read.
    pub(super) fn new(
        paths: DataPaths<'_>,
        input_topic: Option<&'a str>,
        rules: &Rules,
    ) -> Result<Self, Error> {
        let unusable = |path: &Path, cause: &dyn std::fmt::Display| {
            Error::Usage(format!("{}: {cause}", name(path)))
        };
        for path in paths.files.iter().filter(|path| !is_stdin(path)) {
            if path
                .metadata()
                .map_err(|error| unusable(path, &error))?
                .is_dir()
            {
                return Err(unusable(path, &"this is a folder; name the files in it"));
            }
        }
        let is_json_input = rules.settings().is_json();
        let schema = paths.schema.filter(|_| !is_json_input).map(|path| {
            open(path)
                .and_then(files::read_schema)
                .map_err(|error| unusable(path, &error))
        });
        let fields = rules.table().fields();
        let wanted = fields
            .iter()
            .filter_map(|field| field.steps.last().cloned())
            .collect();
        Ok(Self {
            json: schema
                .transpose()?
                .map(|schema| JsonSchema { schema, wanted }),
            is_json_input,
            topic: input_topic.unwrap_or("file"),
        })
    }

    pub(super) fn open(&self, path: &Path) -> Result<DataFile, Error> {
        let read = |input: Box<dyn io::Read>| match self.is_json_input {
            true => DataFile::of_text(input),
            false => DataFile::new(input, self.json.as_ref()),
        };
        let file = if is_stdin(path) {
            read(Box::new(io::stdin().lock()))
        } else {
            open(path).and_then(|file| read(Box::new(file)))
        };
        file.map_err(|error| failure(path, error))
    }

    /// For a surrogate key, the files count as partition 0 of the first input topic.
    pub(super) fn origin(&self, records_before: u64) -> Origin<'a> {
        Origin {
            topic: self.topic,
            partition: 0,
            offset: records_before as i64,
        }
    }
}

fn open(path: &Path) -> Result<File, FileError> {
    Ok(File::open(path)?)
}

fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

pub(super) fn name(path: &Path) -> String {
    if is_stdin(path) {
        "standard input".to_owned()
    } else {
        printable(&path.to_string_lossy(), 500)
    }
}

pub(super) fn failure(path: &Path, error: FileError) -> Error {
    let message = format!("{}: {error}", name(path));
    match error {
        FileError::NeedsSchema => Error::Usage(message),
        FileError::Io(_) | FileError::Format(_) => Error::Failed(message),
    }
}
