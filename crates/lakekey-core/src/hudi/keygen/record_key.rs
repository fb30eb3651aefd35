//! The record key.

use super::error::{KeyError, KeyErrorKind};
use super::field_formatter::{FieldFormatter, why_missing};
use crate::hudi::options::keygen_type::KeyGeneratorType;
use crate::hudi::options::lookup::tidy_list;
use crate::hudi::options::mode::KeyGenMode;
use crate::hudi::options::names::{KEY_FIELDS, NEW_ENCODING, WRITE_TABLE_VERSION};
use crate::hudi::options::release::{AbsentKeyField, SingleFieldKey};
use crate::hudi::options::setup::Setup;
use crate::hudi::options::slots::{Role, Slot};
use crate::java::{number, text};
use crate::table::{Keys, Origin};
use crate::value::{Field, Fields};

pub(crate) const NULL_VALUE: &str = "__null__";
pub(super) const EMPTY_VALUE: &str = "__empty__";

pub(crate) enum RecordKey {
    /// `1`
    Bare(Slot),
    /// `id:1,country:IN`. Each field comes with the text that goes before its value.
    Composite {
        parts: Vec<(String, Slot)>,
        absent: AbsentKeyField,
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
    pub(crate) fn new(
        kind: KeyGeneratorType,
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
            KeyGeneratorType::Simple | KeyGeneratorType::Timestamp => {
                return Self::verbatim(kind, setting, setup);
            }
            KeyGeneratorType::Custom if setup.counted_key_fields() == 1 => {
                return Self::verbatim(kind, setting, setup);
            }
            KeyGeneratorType::Complex | KeyGeneratorType::Custom => {
                names.len() == 1 && single_field_is_bare(names[0], setup)?
            }
            KeyGeneratorType::Nonpartitioned => names.len() == 1,
            KeyGeneratorType::GlobalDelete => {
                names.len() == 1
                    && setup.mode == KeyGenMode::SparkRows
                    && setup.single_field_key == SingleFieldKey::Bare
            }
        };
        if bare {
            return Ok(Self::Bare(setup.slots.add(names[0], Role::Key)));
        }
        let parts = names.iter().enumerate().map(|(i, name)| {
            let comma = if i == 0 { "" } else { "," };
            (format!("{comma}{name}:"), setup.slots.add(name, Role::Key))
        });
        Ok(Self::Composite {
            parts: parts.collect(),
            absent: setup.release.absent,
        })
    }

    /// Builds the key for a generator that takes the whole option as one field's name.
    fn verbatim(
        kind: KeyGeneratorType,
        setting: &str,
        setup: &mut Setup<'_>,
    ) -> Result<Self, String> {
        if tidy_list(setting) == [setting] {
            return Ok(Self::Bare(setup.slots.add(setting, Role::Key)));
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
    pub(crate) fn push(
        &self,
        fields: &impl Fields,
        origin: Origin<'_>,
        formatter: &FieldFormatter,
        out: &mut Keys,
    ) -> Result<(), KeyError> {
        let key = &mut out.record_key;
        match self {
            Self::Bare(slot) => {
                let field = fields.get(slot.index);
                formatter.push(&slot.name, field, key)?;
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
                    if !formatter.push(&slot.name, field, key)? {
                        if *absent == AbsentKeyField::Throws
                            && !matches!(field, Field::Found { .. })
                        {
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
                key.push_str(origin.topic);
                key.push('_');
                number::push_integer(key, origin.partition);
                key.push('_');
                number::push_integer(key, origin.offset);
            }
        }
        Ok(())
    }

    /// The key with each value as `{field}`.
    pub(crate) fn describe(&self) -> String {
        match self {
            Self::Bare(slot) => format!("{{{}}}", slot.lookup_name()),
            Self::Composite { parts, .. } => parts
                .iter()
                .map(|(label, slot)| format!("{label}{{{}}}", slot.lookup_name()))
                .collect(),
            Self::Surrogate => "topic_partition_offset".into(),
        }
    }
}

fn single_field_is_bare(name: &str, setup: &mut Setup<'_>) -> Result<bool, String> {
    let bare = match setup.single_field_key {
        SingleFieldKey::Named => false,
        SingleFieldKey::Bare => true,
        SingleFieldKey::ByFlag => {
            let version = write_table_version(setup)?;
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

fn write_table_version(setup: &Setup<'_>) -> Result<u32, String> {
    let newest = setup.release.table_version;
    let Some(value) = setup.options.get(WRITE_TABLE_VERSION) else {
        return Ok(newest);
    };
    match text::trim(value).parse() {
        Ok(version) if version <= newest => Ok(version),
        _ => Err(format!(
            "{WRITE_TABLE_VERSION} is {value:?}; it must be a table version up to {newest}"
        )),
    }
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
