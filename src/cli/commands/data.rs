//! What `keys` and `audit` share: the data files on the command line, and JSON for a terminal.

use std::borrow::Cow;
use std::fmt::Write;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use lakekey_core::avro::files::{self, DataFile, FileError, JsonSchema};
use lakekey_core::enrich::{ReaderSchema, Rules};
use lakekey_core::table::Origin;
use lakekey_core::text::printable;

use crate::config::{ConfigFile, TableConfig};
use crate::error::Error;
use crate::registry::{self, Registry};

/// The table's settings for records in files, which have no topic. The first input topic stands in
/// for it, where its newest schema is the reader's.
pub(super) fn table_for_files(config: &ConfigFile) -> Result<TableConfig, Error> {
    let mut table = config.table().clone();
    if matches!(table.enrich.reader_schema, ReaderSchema::Latest) {
        let needs = "reader_schema = \"latest\" needs [input] topics and a [registry] to ask";
        let (topic, settings) = (config.first_topic().zip(config.registry().ok()))
            .ok_or_else(|| Error::Usage(format!("{needs}; or give the path of an .avsc file")))?;
        let (runtime, subject) = (
            super::runtime()?,
            registry::value_subject(settings.framing, &topic),
        );
        let registry = Registry::new(&settings, runtime.handle().clone()).map_err(Error::Usage)?;
        let (_, schema) = (registry.latest(&subject).map_err(Error::Failed)?)
            .ok_or_else(|| Error::Failed(registry::no_reader_schema(&subject)))?;
        table.enrich.reader_schema = ReaderSchema::Fixed(schema);
    }
    Ok(table)
}

/// Opens the files of one command.
pub(super) struct Files<'a> {
    json: Option<JsonSchema>,
    topic: &'a str,
}

impl<'a> Files<'a> {
    /// Fails for a file that is not there, before any other has been read.
    pub(super) fn new(
        paths: &[PathBuf],
        schema: Option<&Path>,
        input_topic: Option<&'a str>,
        rules: &Rules,
    ) -> Result<Self, Error> {
        let unusable = |path: &Path, cause: &dyn std::fmt::Display| {
            Error::Usage(format!("{}: {cause}", name(path)))
        };
        for path in paths.iter().filter(|path| !is_stdin(path)) {
            if path
                .metadata()
                .map_err(|error| unusable(path, &error))?
                .is_dir()
            {
                return Err(unusable(path, &"this is a folder; name the files in it"));
            }
        }
        let schema = schema.map(|path| {
            open(path)
                .and_then(files::read_schema)
                .map_err(|error| unusable(path, &error))
        });
        let fields = rules.generator().fields();
        let wanted = fields
            .iter()
            .filter_map(|field| field.steps.last().cloned())
            .collect();
        Ok(Self {
            json: schema
                .transpose()?
                .map(|schema| JsonSchema { schema, wanted }),
            topic: input_topic.unwrap_or("file"),
        })
    }

    pub(super) fn open(&self, path: &Path) -> Result<DataFile, Error> {
        let file = if is_stdin(path) {
            DataFile::new(Box::new(io::stdin().lock()), self.json.as_ref())
        } else {
            open(path).and_then(|file| DataFile::new(Box::new(file), self.json.as_ref()))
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

/// JSON must escape only the first 32 control characters. This escapes the others that a terminal
/// acts on, and leaves the value the same.
pub(super) fn safe_json(json: &str) -> Cow<'_, str> {
    let is_unsafe = |c| c >= ' ' && lakekey_core::text::is_unprintable(c);
    if !json.contains(is_unsafe) {
        return json.into();
    }
    let mut safe = String::new();
    for c in json.chars() {
        let _ = if is_unsafe(c) {
            write!(safe, "\\u{:04x}", u32::from(c))
        } else {
            safe.write_char(c)
        };
    }
    safe.into()
}
