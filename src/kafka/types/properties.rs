//! librdkafka's properties, by name.

use std::collections::BTreeMap;

pub(crate) type Properties = BTreeMap<String, String>;

/// Whether the property has this value, ignoring case.
pub(crate) fn has_value(properties: &Properties, name: &str, value: &str) -> bool {
    properties
        .get(name)
        .is_some_and(|given| given.eq_ignore_ascii_case(value))
}
