//! Reads, merges and validates a configuration file.

use std::path::{Path, PathBuf};

use lakekey_core::enrich;
use lakekey_core::hudi::Extensions;

use super::checksum::JudgingSettings;
use super::enrich::{json_types, reader_schema};
use super::expand::{Environment, process_environment};
use super::file::File;
use super::resolver::Resolver;
use super::table::{TableConfig, TableSource};
use super::{explain, extends, validate};
use crate::error::Error;

/// A parsed and validated configuration file. Only its `[hudi]` table is required.
pub(crate) struct ConfigFile<T = TableConfig> {
    pub(super) file: File,
    pub(super) folder: PathBuf,
    pub(super) table: T,
    pub(super) judging: JudgingSettings,
}

impl ConfigFile {
    /// Whether a file's text, or a file that it extends, has this key.
    pub(crate) fn text_sets(text: &str, table: &str, key: &str) -> bool {
        let merged = extends::merge(text, Path::new(""), &process_environment);
        merged.is_ok_and(|merged| {
            merged
                .tree
                .get(table)
                .and_then(|keys| keys.get(key))
                .is_some()
        })
    }

    pub(crate) fn load(path: &Path, extensions: &Extensions) -> Result<Self, Error> {
        ConfigFile::outline(path, extensions)?.read_table()
    }

    /// Reads a file's text. Relative paths start at `folder`.
    pub(crate) fn parse(text: &str, folder: &Path) -> Result<Self, Error> {
        let outline = ConfigFile::of_text(text, folder, &process_environment);
        outline.map_err(Error::Usage)?.read_table()
    }
}

impl ConfigFile<TableSource> {
    /// Reads everything except the files that `[hudi]` names, so it needs no network.
    pub(crate) fn outline(path: &Path, extensions: &Extensions) -> Result<Self, Error> {
        let text = extends::read_text(path).map_err(Error::Usage)?;
        let folder = path.parent().unwrap_or(Path::new(""));
        let mut config = Self::of_text(&text, folder, &process_environment)
            .map_err(|error| Error::Usage(format!("{}: {error}", path.display())))?;
        config.table.origin = Some(path.into());
        config.table.extend(extensions);
        Ok(config)
    }

    pub(super) fn of_text(
        text: &str,
        folder: &Path,
        environment: Environment<'_>,
    ) -> Result<Self, String> {
        let tree = extends::merge(text, folder, environment)?.tree;
        let file: File = serde_path_to_error::deserialize(tree.clone())
            .map_err(|error| explain::explain(&error, &tree))?;
        validate::validate(&file)?;
        let enrich = enrich::EnrichSettings {
            reader_schema: reader_schema(&file.input, folder)?,
            json_types: json_types(&file.input, folder)?,
            ..Resolver::new(&file, folder).enrich()
        };
        Ok(Self {
            table: TableSource::new(&file.hudi, enrich, folder)?,
            file,
            folder: folder.into(),
            judging: JudgingSettings::of(&tree),
        })
    }

    /// Lets a path from the command line replace `[hudi] table`.
    pub(crate) fn with_table_at(mut self, path: Option<&str>) -> Self {
        path.inspect(|path| self.table.locate_table(path));
        self
    }

    pub(crate) fn read_table(self) -> Result<ConfigFile, Error> {
        Ok(ConfigFile {
            table: self.table.read()?,
            file: self.file,
            folder: self.folder,
            judging: self.judging,
        })
    }
}
