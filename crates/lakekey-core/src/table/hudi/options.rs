//! The names of Hudi's options, and how their values are read.

use std::collections::BTreeMap;

use super::{Settings, Setup};
use crate::java::text;

macro_rules! names {
    ($($constant:ident = $name:literal;)*) => {
        $(pub(super) const $constant: &str = $name;)*
        const NAMES: &[&str] = &[$($name),*];
    };
}

names! {
    KEY_FIELDS = "hoodie.datasource.write.recordkey.field";
    PATH_FIELDS = "hoodie.datasource.write.partitionpath.field";
    CLASS = "hoodie.datasource.write.keygenerator.class";
    TYPE = "hoodie.datasource.write.keygenerator.type";
    HIVE_STYLE = "hoodie.datasource.write.hive_style_partitioning";
    URL_ENCODE = "hoodie.datasource.write.partitionpath.urlencode";
    SLASH_DATES = "hoodie.datasource.write.slash.separated.date.partitioning";
    LOGICAL_TIMESTAMPS = "hoodie.datasource.write.keygenerator.consistent.logical.timestamp.enabled";
    NEW_ENCODING = "hoodie.write.complex.keygen.new.encoding";
    WRITE_TABLE_VERSION = "hoodie.write.table.version";
    TIMESTAMP_TYPE = "hoodie.keygen.timebased.timestamp.type";
    SCALAR_UNIT = "hoodie.keygen.timebased.timestamp.scalar.time.unit";
    INPUT_FORMAT = "hoodie.keygen.timebased.input.dateformat";
    INPUT_DELIMITER = "hoodie.keygen.timebased.input.dateformat.list.delimiter.regex";
    OUTPUT_FORMAT = "hoodie.keygen.timebased.output.dateformat";
    ZONE = "hoodie.keygen.timebased.timezone";
    INPUT_ZONE = "hoodie.keygen.timebased.input.timezone";
    OUTPUT_ZONE = "hoodie.keygen.timebased.output.timezone";
    PARSER_CLASS = "hoodie.keygen.datetime.parser.class";
    INDEX_TYPE = "hoodie.index.type";
    BUCKET_ENGINE = "hoodie.index.bucket.engine";
    BUCKET_COUNT = "hoodie.bucket.index.num.buckets";
    HASH_FIELDS = "hoodie.bucket.index.hash.field";
    BUCKET_RULES = "hoodie.bucket.index.partition.expressions";
    BUCKET_RULE_TYPE = "hoodie.bucket.index.partition.rule.type";
}

const PREFIX: &str = "hoodie.keygen.";
const OLD_PREFIX: &str = "hoodie.deltastreamer.keygen.";

/// The options, each under its current name.
pub(super) struct Options<'a> {
    values: &'a BTreeMap<String, String>,
}

impl<'a> Options<'a> {
    pub(super) fn new(values: &'a BTreeMap<String, String>) -> Self {
        Self { values }
    }

    /// The current name wins over the old one, even with an empty value.
    pub(super) fn get(&self, name: &str) -> Option<&'a str> {
        let value = self
            .values
            .get(name)
            .or_else(|| self.values.get(&old_name(name)?));
        value.map(String::as_str)
    }

    pub(super) fn all(&self) -> &'a BTreeMap<String, String> {
        self.values
    }

    pub(super) fn non_empty(&self, name: &str) -> Option<&'a str> {
        self.get(name).filter(|value| !value.is_empty())
    }
}

impl Setup<'_> {
    /// Writers disagree on such a value, and an editor does not show the difference.
    pub(super) fn warn_of_trailing_blanks(&mut self) {
        for name in NAMES {
            if let Some(value) = self.options.get(name).filter(|v| v.ends_with([' ', '\t'])) {
                self.warn(format!(
                    "{name} is {value:?}, and the blank at its end counts. Hudi Streamer drops it \
                     from a --props file; remove it, unless the writer keeps it"
                ));
            }
        }
    }

    pub(super) fn flag(&mut self, name: &str) -> bool {
        let value = self.options.get(name).unwrap_or("false");
        if !text::is_true(value) && !value.eq_ignore_ascii_case("false") {
            self.warn(format!("{name} is {value:?}, which Hudi reads as false"));
        }
        text::is_true(value)
    }
}

pub(super) fn old_name(name: &str) -> Option<String> {
    Some(format!("{OLD_PREFIX}{}", name.strip_prefix(PREFIX)?))
}

/// Every option that bears on keys, under its current and its old name.
pub(super) fn known_names() -> impl Iterator<Item = String> {
    (NAMES
        .iter()
        .flat_map(|&name| [Some(name.to_owned()), old_name(name)]))
    .flatten()
}

/// A comma-separated list as most of Hudi reads it: trimmed, and without blank entries.
pub(super) fn tidy_list(list: &str) -> Vec<&str> {
    list.split(',')
        .map(text::trim)
        .filter(|entry| !entry.is_empty())
        .collect()
}

/// Hudi ignores an option that it does not know, so a slip would change keys without a word. The
/// writer's hundreds of other options must pass, so only near misses are refused.
pub(super) fn check_spelling(settings: &Settings) -> Result<(), String> {
    let options = &settings.options;
    // A generator of one's own may well keep its options next to Hudi's.
    let is_stock = !options
        .get(CLASS)
        .is_some_and(|class| settings.extensions.has(class));
    let names: Vec<_> = known_names().map(|name| (letters(&name), name)).collect();
    for option in options
        .keys()
        .filter(|option| names.iter().all(|(_, name)| name != *option))
    {
        let written = letters(option);
        let distances = names.iter().map(|(known, name)| {
            let same_end = written.len() >= 12 && known.ends_with(&written);
            (
                if same_end {
                    0
                } else {
                    strsim::damerau_levenshtein(&written, known)
                },
                name,
            )
        });
        if let Some((distance, nearest)) = distances.min_by_key(|(distance, _)| *distance)
            && (distance <= if written.len() < 20 { 1 } else { 2 }
                || is_stock && is_reserved(option))
        {
            return Err(format!(
                "Hudi has no option {option:?}; did you mean {nearest:?}?"
            ));
        }
    }
    Ok(())
}

/// Whether every real option with this beginning is in [`NAMES`].
fn is_reserved(option: &str) -> bool {
    const IN_WRITE: [&str; 8] = [
        "recordkey",
        "partitionpath",
        "partition.",
        "partition_",
        "keygen",
        "hive_style",
        "urlencode",
        "url_encode",
    ];
    const IN_HOODIE: [&str; 4] = [
        "keygen.",
        "datasource.hive_style",
        "bucket.num",
        "index.bucket.num",
    ];
    let begins = |prefix, groups: &[&str]| {
        (option.strip_prefix(prefix))
            .is_some_and(|rest| groups.iter().any(|group| rest.starts_with(group)))
    };
    option.starts_with("hoodie.") && option.contains(".keygen.timebased.")
        || begins("hoodie.datasource.write.", &IN_WRITE)
        || begins("hoodie.", &IN_HOODIE)
}

fn letters(name: &str) -> String {
    name.chars()
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}
