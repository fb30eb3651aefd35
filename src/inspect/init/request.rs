//! What the user gives `init`.

use std::path::Path;

use super::draft::{ConfigDraft, quoted};
use crate::lake::Location;

#[derive(Clone, Copy, Default)]
pub(crate) struct InitRequest<'a> {
    /// The base path of an existing table.
    pub table: Option<&'a str>,
    /// The file of the writer's options.
    pub properties: Option<&'a str>,
    pub topic: Option<&'a str>,
    pub brokers: Option<&'a str>,
    pub registry: Option<&'a str>,
    /// Where to write the schema that is inferred for JSON. By default it is named after the topic.
    pub schema: Option<&'a Path>,
    /// The folder under which new tables will be.
    pub lake: Option<&'a str>,
    /// A configuration file to inherit settings from.
    pub extends: Option<&'a str>,
}

impl InitRequest<'_> {
    /// A draft with only the given addresses. Paths are made absolute, so that the file can be
    /// saved in any folder.
    pub(crate) fn first_draft(&self) -> ConfigDraft {
        let absolute = |path: &str| Location::new(path, Path::new("")).canonical().to_string();
        let given = [
            ("", "extends", self.extends.map(absolute)),
            ("kafka", "bootstrap.servers", self.brokers.map(String::from)),
            ("registry", "url", self.registry.map(String::from)),
            ("hudi", "table", self.table.map(absolute)),
            ("hudi", "lake", self.lake.map(absolute)),
            ("hudi", "properties", self.properties.map(absolute)),
        ];
        let mut draft = ConfigDraft::default();
        for (table, key, value) in given {
            if let Some(value) = value {
                draft.set(table, key, quoted(&value), "");
            }
        }
        draft
    }
}
