//! The `[hudi]` table, before and after the files that it names are read. Reading them is a
//! separate step, because their object store may be down.

use std::path::{Path, PathBuf};

use lakekey_core::enrich::{self, Rules};
use lakekey_core::hudi::writer_config::TABLE_NAME;
use lakekey_core::hudi::{self, Extensions, SetupError};

use super::file;
use super::resolver::non_empty;
use crate::error::Error;
use crate::lake::{Location, ReadError, option_files};

/// The settings that decide record keys, partition paths and routes.
#[derive(Clone)]
pub(crate) struct TableConfig {
    pub hudi: hudi::HudiSettings,
    pub enrich: enrich::EnrichSettings,
    /// The table's base path, if `[hudi] table` gives it.
    pub base: Option<Location>,
    /// Where the table is or will be, if the file says.
    pub planned_base: Option<Location>,
}

impl TableConfig {
    /// Compiles the settings, and checks that they agree with each other and with the table.
    pub(crate) fn rules(&self) -> Result<Rules, Error> {
        let rules = Rules::new(&self.hudi, self.enrich.clone(), crate::time::now_ms());
        rules.map_err(|error| match error {
            SetupError::Invalid(message) => Error::Usage(message),
            SetupError::Conflict(differences) => Error::conflict(
                "the table's hoodie.properties",
                differences
                    .iter()
                    .map(|d| [&*d.setting, &*d.stored, &*d.new]),
                "A table's key generator can never change. Correct the options, or point \
                 [hudi] table at the right table.",
            ),
        })
    }
}

/// A [`TableConfig`] whose files are not yet read.
#[derive(Clone)]
pub(crate) struct TableSource {
    /// The configuration file that error messages name.
    pub(super) origin: Option<PathBuf>,
    /// Holds only the inline options, until the files are read.
    hudi: hudi::HudiSettings,
    enrich: enrich::EnrichSettings,
    properties: Vec<Location>,
    table: Option<Location>,
    lake: Option<Location>,
}

impl TableSource {
    pub(super) fn new(
        table: &file::Hudi,
        enrich: enrich::EnrichSettings,
        folder: &Path,
    ) -> Result<Self, String> {
        let version = non_empty(table.version.clone()).ok_or(
            "`version` in [hudi] is required, since keys differ between releases: give the \
             writer's, such as version = \"1.1.1\"",
        )?;
        let locate = |text: &String| Location::new(text, folder);
        Ok(Self {
            origin: None,
            hudi: hudi::HudiSettings {
                version,
                writer: table.writer,
                jvm_timezone: non_empty(table.jvm_timezone.clone()),
                options: table.options.clone(),
                surrogate_key: table.surrogate_key,
                ordering: table.ordering.clone(),
                ..hudi::HudiSettings::default()
            },
            enrich,
            properties: table.properties.iter().map(locate).collect(),
            table: non_empty(table.table.clone()).as_ref().map(locate),
            lake: non_empty(table.lake.clone()).as_ref().map(locate),
        })
    }

    pub(super) fn locate_table(&mut self, path: &str) {
        self.table = Some(Location::new(path, Path::new("")));
    }

    pub(super) fn extend(&mut self, extensions: &Extensions) {
        self.hudi.extensions = extensions.clone();
    }

    pub(crate) fn enrich(&self) -> &enrich::EnrichSettings {
        &self.enrich
    }

    /// One of `[hudi.options]`.
    pub(crate) fn inline_option(&self, name: &str) -> Option<&str> {
        self.hudi.options.get(name).map(String::as_str)
    }

    pub(crate) fn hudi_version(&self) -> &str {
        &self.hudi.version
    }

    /// Whether any of the files is in an object store.
    pub(crate) fn is_remote(&self) -> bool {
        self.properties
            .iter()
            .chain(&self.table)
            .chain(&self.lake)
            .any(Location::is_remote)
    }

    pub(crate) fn read(&self) -> Result<TableConfig, ReadError> {
        self.read_files().map_err(|error| match &self.origin {
            Some(file) => error.reword(|message| format!("{}: {message}", file.display())),
            None => error,
        })
    }

    fn read_files(&self) -> Result<TableConfig, ReadError> {
        let (options, file_warnings) =
            option_files::load_options(&self.properties, self.hudi.writer, &self.hudi.options)?;
        let mut named = self.table.clone();
        let mut in_lake = None;
        if let Some(lake) = self.lake.as_ref().filter(|_| named.is_none()) {
            let name = options.get(TABLE_NAME);
            let base =
                lake.join(name.ok_or(format!("[hudi] lake needs {TABLE_NAME} in Hudi's options"))?);
            named = option_files::has_table(&base)?.then(|| base.clone());
            in_lake = Some(base);
        }
        let table = named.as_ref().map(option_files::load_table).transpose()?;
        let base = table.as_ref().and_then(|found| found.base.clone());
        Ok(TableConfig {
            hudi: hudi::HudiSettings {
                options,
                table: table.map(|found| found.properties),
                file_warnings,
                ..self.hudi.clone()
            },
            enrich: self.enrich.clone(),
            planned_base: base.clone().or(in_lake),
            base,
        })
    }
}
