//! The settings from which a table is built, and the errors that they can have.

use crate::hudi::keygen::extension::Extensions;
use crate::hudi::keygen::record_key::SurrogateKey;
use crate::hudi::keygen::timestamp::input::options_for;
use crate::hudi::options::lookup::Properties;
use crate::hudi::options::table_config::{GLOBAL_RECORD_INDEX, record_index, stored_version};
use crate::hudi::options::writer::Writer;

#[derive(Clone, Default)]
pub struct HudiSettings {
    pub version: String,
    pub writer: Writer,
    pub jvm_timezone: Option<String>,
    /// The writer's options, from all their sources.
    pub options: Properties,
    /// The table's `hoodie.properties`.
    pub table: Option<Properties>,
    pub surrogate_key: SurrogateKey,
    /// The ordering fields, where the writer does not take them from its options.
    pub ordering: Option<Vec<String>>,
    pub extensions: Extensions,
    /// Warnings about the files from which the options were read.
    pub file_warnings: Vec<String>,
}

impl HudiSettings {
    pub fn table_version(&self) -> Option<u32> {
        stored_version(self.table.as_ref()?)
    }

    /// Whether the table has a global record index, even if the writer's options name another.
    pub(crate) fn has_record_index(&self) -> bool {
        self.table.as_ref().and_then(record_index) == Some(GLOBAL_RECORD_INDEX)
    }

    /// Sets the options that select the unit or the input format that `fits` names, and returns
    /// them as lines of a properties file.
    pub fn read_times_as(&mut self, fits: &str) -> Vec<String> {
        let mut lines = Vec::new();
        for (name, value) in options_for(fits) {
            self.options.insert(name.into(), value.into());
            lines.push(format!("{name}={value}"));
        }
        lines
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SetupError {
    Invalid(String),
    /// The options contradict the table.
    Conflict(Vec<Difference>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Difference {
    pub setting: String,
    pub stored: String,
    pub new: String,
}
