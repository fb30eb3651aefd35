//! The names under which a contract stores settings, other than those of the key generator.

use std::collections::BTreeMap;

/// Values by the name of their setting.
pub(super) type SettingValues = BTreeMap<String, String>;

pub(crate) const ROUTING: &str = "output.routing";
pub(crate) const SPREAD: &str = "output.spread";
pub(crate) const KAFKA_KEY: &str = "output.key";
pub(crate) const FORMAT: &str = "input.format";
pub(crate) const UNWRAP: &str = "input.unwrap";
pub(crate) const READER_SCHEMA: &str = "input.reader_schema";
pub(crate) const VALUE: &str = "output.value";
pub(crate) const TYPES: &str = "output.types";
/// The names of a keyed row's key, path and offset.
pub(crate) const KEYED_FIELDS: &str = "output.keyed_fields";
pub(crate) const TEMPLATE: &str = "output.topic";
pub(crate) const PARTITIONS: &str = "partitions";
