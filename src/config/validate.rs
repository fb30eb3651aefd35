//! Rules that span several keys. They apply to every command, and only to the keys that are set.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use lakekey_core::hudi::{KeyedFields, Writer};

use super::de::Deferred;
use super::explain::keys_of;
use super::file::File;
use super::resolver::Resolver;
use super::sections::reserved_topics;
use super::start::Start;
use super::values::{Guarantee, RegistryKind};

pub(crate) const STREAMER_AND_TRANSACTIONS: &str = "Hudi Streamer cannot read exactly-once output: \
    it expects a record at every offset, and fails on transaction markers; use guarantee = \
    \"at-least-once\"";

pub(super) fn validate(file: &File) -> Result<(), String> {
    let mut resolver = Resolver::new(file, Path::new(""));
    let enrich = resolver.enrich();
    if enrich.record_key_header == enrich.partition_path_header {
        return Err("record_key_header and partition_path_header in [output] must differ".into());
    }
    let mut hudi_keys = keys_of(&["hudi"]).iter();
    if let Some(key) = hudi_keys.find(|key| file.hudi.options.contains_key(**key)) {
        return Err(format!(
            "`{key}` stands below [hudi.options], where it has no effect; move it up under [hudi]"
        ));
    }
    let guarantee = resolver.get(&file.output.guarantee);
    if file.hudi.writer == Writer::Streamer && guarantee == Some(Guarantee::ExactlyOnce) {
        return Err(format!(
            "[hudi] writer is \"streamer\", and {STREAMER_AND_TRANSACTIONS}"
        ));
    }
    if resolver.start()? == Start::Latest && resolver.contract_topic().is_none() {
        return Err(
            "start = \"latest\" needs the contract topic, which records that it was used; \
                    without it, records would be skipped whenever the group's offsets expire. \
                    Give a time instead"
                .into(),
        );
    }
    check_keyed_fields(file, enrich.keyed)?;
    check_registry_keys(file)?;
    check_topics_differ(file, &mut resolver)
}

/// Refuses keys that belong to another kind of registry, since they would be silently ignored.
fn check_registry_keys(file: &File) -> Result<(), String> {
    use RegistryKind::{Apicurio, Confluent, Glue};

    let table = &file.registry;
    let kind = match table.kind {
        Deferred::Set(kind) => kind,
        Deferred::Absent => Confluent,
        Deferred::Unset(_) => return Ok(()),
    };
    let has =
        |setting: &Deferred<String>| matches!(setting, Deferred::Set(text) if !text.is_empty());
    let apicurio = (kind == Apicurio, "applies only with kind = \"apicurio\"");
    let glue = (kind == Glue, "applies only with kind = \"glue\"");
    let login = (
        kind != Glue,
        "does not apply to Glue, which takes AWS's usual credentials",
    );
    let keys = [
        ("use_id", matches!(table.use_id, Deferred::Set(_)), apicurio),
        (
            "id_bytes",
            matches!(table.id_bytes, Deferred::Set(_)),
            apicurio,
        ),
        ("group_id", has(&table.group_id), apicurio),
        ("region", has(&table.region), glue),
        ("registry_name", has(&table.registry_name), glue),
        ("username", has(&table.username), login),
        ("password", has(&table.password), login),
        ("bearer_token", has(&table.bearer_token), login),
        ("oauth_token_url", has(&table.oauth_token_url), login),
    ];
    match keys
        .iter()
        .find(|(_, is_set, (applies, _))| *is_set && !applies)
    {
        Some((key, _, (_, why))) => Err(format!("`{key}` in [registry] {why}")),
        None => Ok(()),
    }
}

fn check_keyed_fields(file: &File, fields: Option<KeyedFields>) -> Result<(), String> {
    let output = &file.output;
    let is_named = [
        &output.key_field,
        &output.path_field,
        &output.offset_field,
        &output.operation_field,
    ]
    .map(Option::is_some);
    let fault = match fields {
        None if is_named.contains(&true) => "apply only with value = \"keyed-row\"",
        Some(fields) => {
            let names = fields.by_setting().map(|(_, name)| name).into_iter();
            let names = Vec::from_iter(
                names
                    .chain(fields.operation.as_deref())
                    .map(str::to_lowercase),
            );
            if BTreeSet::from_iter(&names).len() == names.len() {
                return Ok(());
            }
            "must differ"
        }
        None => return Ok(()),
    };
    Err(format!(
        "key_field, path_field, offset_field and operation_field in [output] {fault}"
    ))
}

/// A topic with two roles would feed lakekey its own output, or mix two kinds of record.
fn check_topics_differ(file: &File, resolver: &mut Resolver<'_>) -> Result<(), String> {
    let inputs = resolver.input_topics().unwrap_or_default();
    let output = resolver.get(&file.output.topic);
    let dead_letter = resolver.dead_letter();
    let contract = resolver.contract_topic();
    let mut roles = BTreeMap::new();
    if let Some(topic) = &output {
        roles.insert(topic.text.as_str(), "the output topic");
    }
    let tracking = resolver.tracking();
    let contract = contract.as_deref();
    for (topic, role) in reserved_topics(&inputs, dead_letter.as_ref(), contract, &tracking) {
        if let Some(other) = roles.insert(topic, role) {
            return Err(format!(
                "\"{topic}\" is both {other} and {role}; give each its own topic"
            ));
        }
    }
    if let Some(output) = output
        && let Some(template) = &output.template
        && let Some(input) = inputs.iter().find(|topic| template.matches(topic))
    {
        return Err(format!(
            "the output template \"{}\" can name the input topic \"{input}\"; change its fixed text",
            output.text
        ));
    }
    Ok(())
}
