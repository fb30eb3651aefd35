//! The properties that lakekey's guarantees depend on, which a user may not change.

use crate::kafka::types::Properties;

/// A property that a guarantee rests on: the values that keep it (ours first), and the reason.
pub(super) struct FixedProperty(&'static str, &'static [&'static str], &'static str);

const OWN_COMMITS: &str = "an offset may be committed only once its record is acknowledged";

pub(super) const FOR_CONSUMER: &[FixedProperty] = &[
    FixedProperty("enable.auto.commit", &["false"], OWN_COMMITS),
    FixedProperty("enable.auto.offset.store", &["false"], OWN_COMMITS),
    FixedProperty(
        "isolation.level",
        &["read_committed"],
        "aborted input would be forwarded",
    ),
    FixedProperty(
        "auto.offset.reset",
        &["earliest", "smallest", "beginning"],
        "records would be skipped; to begin a new group elsewhere, set `start` in [input]",
    ),
    FixedProperty(
        "enable.partition.eof",
        &["true"],
        "lakekey needs to know when it has caught up",
    ),
    FixedProperty("group.id", &[], "the group is set by `group` in [input]"),
];

pub(super) const FOR_PRODUCER: &[FixedProperty] = &[
    FixedProperty(
        "acks",
        &["all", "-1"],
        "an acknowledged record could be lost",
    ),
    FixedProperty(
        "enable.idempotence",
        &["true"],
        "retries would repeat and reorder records",
    ),
    FixedProperty("delivery.report.only.error", &["false"], OWN_COMMITS),
    FixedProperty(
        "enable.gapless.guarantee",
        &[],
        "lakekey sets it to suit the guarantee",
    ),
    FixedProperty(
        "transactional.id",
        &[],
        "each producer needs its own; set `guarantee` and `instance_id` in [output] instead",
    ),
];

/// Refuses a value that would void a guarantee.
pub(super) fn check(properties: &Properties, fixed: &[FixedProperty]) -> Result<(), String> {
    for FixedProperty(name, allowed, reason) in fixed {
        if let Some(value) = properties.get(*name)
            && !allowed.iter().any(|one| one.eq_ignore_ascii_case(value))
        {
            return Err(format!(
                "remove the Kafka property {name} = {value:?}: {reason}"
            ));
        }
    }
    Ok(())
}

pub(super) fn apply(properties: &mut Properties, fixed: &[FixedProperty]) {
    for FixedProperty(name, allowed, _) in fixed {
        match allowed.first() {
            Some(value) => properties.insert((*name).into(), (*value).into()),
            None => properties.remove(*name),
        };
    }
}

/// For the manual: each fixed property, its value if it has one, and the reason.
#[cfg(test)]
pub(crate) fn fixed_properties() -> impl Iterator<Item = [&'static str; 3]> {
    let all = FOR_CONSUMER.iter().chain(FOR_PRODUCER);
    all.map(|FixedProperty(name, allowed, reason)| [*name, allowed.first().unwrap_or(&""), reason])
}
