//! Hudi's six built-in key generators, by type and by class.

use super::names::{CLASS, TYPE};

const PACKAGE: &str = "org.apache.hudi.keygen.";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum KeyGeneratorType {
    Simple,
    Complex,
    Timestamp,
    Custom,
    Nonpartitioned,
    GlobalDelete,
}

/// Each generator with its type name, its Spark class and its Avro class, in the enum's order. The
/// Spark class delegates Avro records to the Avro class.
#[rustfmt::skip]
const KEY_GENERATORS: [(KeyGeneratorType, &str, [&str; 2]); 6] = [
    (KeyGeneratorType::Simple, "SIMPLE", ["SimpleKeyGenerator", "SimpleAvroKeyGenerator"]),
    (KeyGeneratorType::Complex, "COMPLEX", ["ComplexKeyGenerator", "ComplexAvroKeyGenerator"]),
    (KeyGeneratorType::Timestamp, "TIMESTAMP", ["TimestampBasedKeyGenerator", "TimestampBasedAvroKeyGenerator"]),
    (KeyGeneratorType::Custom, "CUSTOM", ["CustomKeyGenerator", "CustomAvroKeyGenerator"]),
    (KeyGeneratorType::Nonpartitioned, "NON_PARTITION", ["NonpartitionedKeyGenerator", "NonpartitionedAvroKeyGenerator"]),
    (KeyGeneratorType::GlobalDelete, "GLOBAL_DELETE", ["GlobalDeleteKeyGenerator", "GlobalAvroDeleteKeyGenerator"]),
];

impl KeyGeneratorType {
    pub(crate) fn from_class(class: &str) -> Option<Self> {
        let name = class.strip_prefix(PACKAGE)?;
        KEY_GENERATORS
            .iter()
            .find(|(_, _, classes)| classes.contains(&name))
            .map(|row| row.0)
    }

    pub(crate) fn from_type(name: &str) -> Option<Self> {
        KEY_GENERATORS
            .iter()
            .find(|(_, own, _)| own.eq_ignore_ascii_case(name))
            .map(|row| row.0)
    }

    pub(crate) fn class(self) -> String {
        format!("{PACKAGE}{}", KEY_GENERATORS[self as usize].2[0])
    }

    pub(crate) fn avro_class(self) -> String {
        format!("{PACKAGE}{}", KEY_GENERATORS[self as usize].2[1])
    }

    pub(crate) fn label(self) -> &'static str {
        KEY_GENERATORS[self as usize].2[0].trim_end_matches("KeyGenerator")
    }
}

/// The error for a class that is neither built in nor registered as an extension.
pub(crate) fn unknown_class(class: &str) -> String {
    let name = class.rsplit('.').next().unwrap_or(class);
    let hint = crate::text::edit_distances(name, KEY_GENERATORS.iter().flat_map(|row| row.2))
        .min()
        .filter(|(distance, _)| *distance <= 2)
        .map(|(_, known)| format!(" Did you mean {PACKAGE}{known}?"))
        .unwrap_or_default();
    format!(
        "{CLASS} is {class:?}, which is none of Hudi's six key generators.{hint} lakekey runs no \
         Java: to use a generator of your own, port it to the KeyGenerator trait as \
         docs/how-to/custom-generator.md and examples/custom_generator.rs show"
    )
}

pub(crate) fn unknown_type(name: &str) -> String {
    let known = KEY_GENERATORS.map(|(_, name, _)| name).join(", ");
    format!("{TYPE} is {name:?}; it must be one of {known}")
}
