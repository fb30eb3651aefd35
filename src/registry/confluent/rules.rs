//! Reads which fields a schema's rules encrypt.

use std::collections::{BTreeSet, HashMap};

use lakekey_core::avro::Encryption;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RuleSet {
    domain_rules: Option<Vec<Rule>>,
    encoding_rules: Option<Vec<Rule>>,
}

#[derive(Deserialize)]
struct Rule {
    #[serde(rename = "type")]
    executor: Option<String>,
    mode: Option<String>,
    tags: Option<BTreeSet<String>>,
    disabled: Option<bool>,
}

impl RuleSet {
    /// `tagged` maps patterns of field names to the tags of the fields that match.
    pub(super) fn encryption(self, tagged: HashMap<String, Vec<String>>) -> Encryption {
        let mut found = Encryption::default();
        let rules = [self.domain_rules, self.encoding_rules];
        for rule in rules.into_iter().flatten().flatten() {
            if rule.disabled == Some(true) || rule.mode.as_deref() == Some("READ") {
                continue;
            }
            let tags = rule.tags.unwrap_or_default();
            match rule.executor.unwrap_or_default().to_uppercase().as_str() {
                "ENCRYPT_PAYLOAD" => found.whole_value = true,
                "ENCRYPT" if tags.is_empty() => found.every_field = true,
                "ENCRYPT" => found.tags.extend(tags),
                _ => {}
            }
        }
        found.names = tagged
            .into_iter()
            .filter(|(_, tags)| tags.iter().any(|tag| found.tags.contains(tag)))
            .map(|(pattern, _)| pattern)
            .collect();
        found
    }
}
