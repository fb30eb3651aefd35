//! The `[hudi]` table before its files are read, which may take a store that is down.

use std::path::{Path, PathBuf};

use lakekey_core::enrich;
use lakekey_core::table::hudi::{self, Extensions};

use super::gather::filled;
use super::{TableConfig, file};
use crate::store::lake::{Location, ReadError};
use crate::store::table_files;

#[derive(Clone)]
pub(crate) struct TableSource {
    /// The file that errors are laid to.
    pub(super) origin: Option<PathBuf>,
    /// With the inline options only.
    hudi: hudi::Settings,
    enrich: enrich::Settings,
    properties: Vec<Location>,
    table: Option<Location>,
}

impl TableSource {
    pub(super) fn new(
        table: &file::Hudi,
        enrich: enrich::Settings,
        folder: &Path,
    ) -> Result<Self, String> {
        let version = filled(table.version.clone()).ok_or(
            "`version` in [hudi] is required, since keys differ between releases: give the \
             writer's, such as version = \"1.1.1\"",
        )?;
        let locate = |text: &String| Location::new(text, folder);
        Ok(Self {
            origin: None,
            hudi: hudi::Settings {
                version,
                writer: table.writer,
                jvm_timezone: filled(table.jvm_timezone.clone()),
                options: table.options.clone(),
                surrogate_key: table.surrogate_key,
                ordering: table.ordering.clone(),
                ..hudi::Settings::default()
            },
            enrich,
            properties: table.properties.iter().map(locate).collect(),
            table: filled(table.table.clone()).as_ref().map(locate),
        })
    }

    pub(super) fn extend(&mut self, extensions: &Extensions) {
        self.hudi.extensions = extensions.clone();
    }

    pub(crate) fn hudi_version(&self) -> &str {
        &self.hudi.version
    }

    /// Whether reading it takes the network.
    pub(crate) fn is_remote(&self) -> bool {
        self.properties
            .iter()
            .chain(&self.table)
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
            table_files::load_options(&self.properties, self.hudi.writer, &self.hudi.options)?;
        let table = (self.table.as_ref().map(table_files::load_table)).transpose()?;
        let (table, base) =
            table.map_or((None, None), |found| (Some(found.properties), found.base));
        Ok(TableConfig {
            hudi: hudi::Settings {
                options,
                table,
                file_warnings,
                ..self.hudi.clone()
            },
            enrich: self.enrich.clone(),
            base,
        })
    }
}
