//! The record key.

use super::choice::{Kind, counted_key_fields};
use super::field::{FieldText, Slot, why_missing};
use super::options::{KEY_FIELDS, NEW_ENCODING, WRITE_TABLE_VERSION, tidy_list};
use super::release::{Absent, OneField};
use super::{KeyError, KeyErrorKind, Keys, Origin, Role, Route, Setup};
use crate::java::{number, text};
use crate::value::{Field, Fields};

pub(super) const NULL_VALUE: &str = "__null__";
pub(super) const EMPTY_VALUE: &str = "__empty__";

pub(super) enum RecordKey {
    /// `1`
    Bare(Slot),
    /// `id:1,country:IN`. Each field comes with the text that goes before its value.
    Composite {
        parts: Vec<(String, Slot)>,
        absent: Absent,
    },
    /// `topic_partition_offset`
    Surrogate,
}

/// The key of records that have no natural one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SurrogateKey {
    #[default]
    None,
    /// The record's topic, partition and offset.
    KafkaOffset,
}

impl RecordKey {
    pub(super) fn new(
        kind: Kind,
        surrogate: SurrogateKey,
        setup: &mut Setup<'_>,
    ) -> Result<Self, String> {
        let setting = setup.options.get(KEY_FIELDS).unwrap_or_default();
        let names = tidy_list(setting);
        match (surrogate, names.is_empty()) {
            (SurrogateKey::KafkaOffset, true) => return Ok(Self::Surrogate),
            (SurrogateKey::KafkaOffset, false) => {
                return Err(format!(
                    "[hudi] surrogate_key and {KEY_FIELDS} both give the key; keep one"
                ));
            }
            (SurrogateKey::None, true) => {
                return Err(format!(
                    "{KEY_FIELDS} names no field. Hudi would then make keys from its commit time \
                     and task number, which nobody can know ahead. Name the key fields or, for \
                     events with no natural key, set [hudi] surrogate_key = \"kafka-offset\""
                ));
            }
            (SurrogateKey::None, false) => {}
        }
        let bare = match kind {
            Kind::Simple | Kind::Timestamp => return Self::verbatim(kind, setting, setup),
            Kind::Custom if counted_key_fields(setup) == 1 => {
                return Self::verbatim(kind, setting, setup);
            }
            Kind::Complex | Kind::Custom => names.len() == 1 && one_field_is_bare(names[0], setup)?,
            Kind::Nonpartitioned => names.len() == 1,
            Kind::GlobalDelete => {
                names.len() == 1
                    && setup.route == Route::SparkRows
                    && setup.one_field == OneField::Bare
            }
        };
        if bare {
            return Ok(Self::Bare(setup.wanted.add(names[0], Role::Key)));
        }
        let parts = names.iter().enumerate().map(|(i, name)| {
            let comma = if i == 0 { "" } else { "," };
            (format!("{comma}{name}:"), setup.wanted.add(name, Role::Key))
        });
        Ok(Self::Composite {
            parts: parts.collect(),
            absent: setup.release.absent,
        })
    }

    /// A key whose setting Hudi takes whole as the name of one field.
    fn verbatim(kind: Kind, setting: &str, setup: &mut Setup<'_>) -> Result<Self, String> {
        if tidy_list(setting) == [setting] {
            return Ok(Self::Bare(setup.wanted.add(setting, Role::Key)));
        }
        let advice = match tidy_list(setting)[..] {
            [name] => format!("Write {name:?}"),
            _ => "For several key fields, use the Complex or the Custom generator".into(),
        };
        Err(format!(
            "{KEY_FIELDS} is {setting:?}, but here the {} generator takes one field and neither \
             splits nor trims its name. {advice}",
            kind.label()
        ))
    }

    #[inline]
    pub(super) fn push(
        &self,
        fields: &impl Fields,
        source: Origin<'_>,
        text: &FieldText,
        out: &mut Keys,
    ) -> Result<(), KeyError> {
        let key = &mut out.record_key;
        match self {
            Self::Bare(slot) => {
                let field = fields.get(slot.index);
                text.push(&slot.name, field, key)?;
                if key.is_empty() {
                    return Err(missing(slot, field));
                }
            }
            Self::Composite { parts, absent } => {
                let mut any_value = false;
                for (label, slot) in parts {
                    let field = fields.get(slot.index);
                    key.push_str(label);
                    let start = key.len();
                    if !text.push(&slot.name, field, key)? {
                        if *absent == Absent::Throws && !matches!(field, Field::Found { .. }) {
                            return Err(missing(slot, field));
                        }
                        key.push_str(NULL_VALUE);
                    } else if key.len() == start {
                        key.push_str(EMPTY_VALUE);
                    } else {
                        any_value = true;
                        out.separator_in_key |= key.as_bytes()[start..].contains(&b',');
                    }
                }
                if !any_value {
                    return Err(all_missing(parts, fields));
                }
            }
            Self::Surrogate => {
                key.push_str(source.topic);
                key.push('_');
                number::push_integer(key, source.partition);
                key.push('_');
                number::push_integer(key, source.offset);
            }
        }
        Ok(())
    }

    /// The key with each value as `{field}`.
    pub(super) fn describe(&self) -> String {
        match self {
            Self::Bare(slot) => format!("{{{}}}", slot.looked_up()),
            Self::Composite { parts, .. } => parts
                .iter()
                .map(|(label, slot)| format!("{label}{{{}}}", slot.looked_up()))
                .collect(),
            Self::Surrogate => "topic_partition_offset".into(),
        }
    }
}

fn one_field_is_bare(name: &str, setup: &mut Setup<'_>) -> Result<bool, String> {
    let bare = match setup.one_field {
        OneField::Named => false,
        OneField::Bare => true,
        OneField::ByFlag => {
            let newest = setup.release.table_version;
            let version = match setup.options.get(WRITE_TABLE_VERSION) {
                None => newest,
                Some(value) => (text::trim(value).parse().ok().filter(|version| *version <= newest))
                    .ok_or_else(|| format!("{WRITE_TABLE_VERSION} is {value:?}; it must be a table version up to {newest}"))?,
            };
            setup.flag(NEW_ENCODING) && version < 9
        }
    };
    let named = format!("{name}:1");
    let (own, other) = if bare {
        ("1", named.as_str())
    } else {
        (named.as_str(), "1")
    };
    setup.warn(format!(
        "a Complex key of one field looks like {own:?} from this Hudi {} writer, but like {other:?} \
         from some other releases. Check _hoodie_record_key in the table before an upgrade, and if \
         another release created it; see docs/concepts/keys-and-paths.md",
        setup.release.name
    ));
    Ok(bare)
}

#[cold]
fn missing(slot: &Slot, field: Field<'_>) -> KeyError {
    KeyError {
        kind: KeyErrorKind::MissingKey,
        message: format!("record key field {:?} {}", slot.name, why_missing(field)),
    }
}

#[cold]
fn all_missing(parts: &[(String, Slot)], fields: &impl Fields) -> KeyError {
    let causes = parts
        .iter()
        .map(|(_, slot)| format!("{:?} {}", slot.name, why_missing(fields.get(slot.index))));
    KeyError {
        kind: KeyErrorKind::MissingKey,
        message: format!(
            "no record key field has a value: {}",
            causes.collect::<Vec<_>>().join(", ")
        ),
    }
}
