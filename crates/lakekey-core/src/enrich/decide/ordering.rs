//! The values by which the writer orders the versions of a row.

use num_bigint::BigInt;
use smallvec::SmallVec;

use crate::avro::Schema;
use crate::enrich::read::projection::Projection;
use crate::enrich::rejection::{Reason, Rejection};
use crate::enrich::rules::Rules;
use crate::hudi::{Derivation, Finding};
use crate::table::Keys;
use crate::table::merge::{Scalar, Version};
use crate::value::{Field, Fields, Logical, Value, steps_of};

const IF_SUPPLIED: &str =
    "if the writer adds that column itself or reads none, set [hudi] ordering = []";
const IF_KEYED: &str = "a keyed row has only the row's own fields, so name one of those, or set \
    [hudi] ordering = [] to order by the input's offsets";

/// Where one schema keeps the ordering values.
pub(crate) struct Ordering {
    parts: SmallVec<[Part; 1]>,
    /// The first ordering field that is missing from the schema.
    absent: Option<String>,
    /// What the user can do about a missing field.
    advice: &'static str,
    /// Whether `parts` are all that the writer compares.
    is_complete: bool,
}

struct Part {
    name: String,
    slot: Slot,
    refuses_null: bool,
}

#[derive(Clone, Copy)]
enum Slot {
    /// This slot among the row's fields.
    Row(usize),
    /// This slot among the envelope's own.
    Envelope(usize),
}

impl Ordering {
    /// Adds the ordering fields to `projection`.
    pub(crate) fn new(
        rules: &Rules,
        schema: &Schema,
        row: &[String],
        projection: &mut Projection,
    ) -> Self {
        let merge = rules.table().merge();
        let is_keyed = rules.settings().keyed.is_some();
        let has_envelope = !row.is_empty() && !is_keyed;
        let is_in_envelope = |name: &str| has_envelope && schema.column(&steps_of(name)).is_some();
        let mut parts = SmallVec::new();
        let mut absent = None;
        let mut is_complete = true;
        for field in &merge.ordering {
            let name = &field.name;
            let mut part = |slot, refuses_null| {
                parts.push(Part {
                    name: name.clone(),
                    slot,
                    refuses_null,
                });
            };
            match field.derivation {
                Derivation::Always => is_complete = false,
                _ if schema.column(&[row, &steps_of(name)].concat()).is_some() => {
                    part(
                        Slot::Row(projection.add_to_row(steps_of(name))),
                        !merge.takes_null,
                    );
                }
                _ if is_in_envelope(name) => {
                    part(
                        Slot::Envelope(projection.add_to_envelope(steps_of(name))),
                        !merge.takes_null,
                    );
                }
                Derivation::IfAbsent(origins @ [_, ..])
                    if origins.iter().all(|o| is_in_envelope(o)) =>
                {
                    for origin in origins {
                        part(
                            Slot::Envelope(projection.add_to_envelope(steps_of(origin))),
                            false,
                        );
                    }
                }
                Derivation::IfAbsent(_) => is_complete = false,
                Derivation::Never => absent = absent.or(Some(name.clone())),
            }
        }
        Self {
            is_complete: is_complete && absent.is_none() && !parts.is_empty(),
            parts,
            absent,
            advice: if is_keyed { IF_KEYED } else { IF_SUPPLIED },
        }
    }

    pub(crate) fn finding(&self) -> Option<Finding> {
        self.absent.as_ref().map(|name| Finding {
            fatal: true,
            message: format!(
                "the ordering field {name:?} is not in the schema, so the writer would fail on \
                 every record; {}",
                self.advice
            ),
        })
    }

    /// Whether some ordering value is a column of the row.
    pub(crate) fn is_in_row(&self) -> bool {
        self.parts
            .iter()
            .any(|part| matches!(part.slot, Slot::Row(_)))
    }

    /// Fails if the writer would find no ordering value. Notes the first in `keys`.
    #[inline]
    pub(crate) fn check(
        &self,
        row: &impl Fields,
        envelope: &impl Fields,
        keys: &mut Keys,
    ) -> Result<(), Rejection> {
        let refuse = |message| Err(Rejection::new(Reason::NullOrdering, message));
        if let Some(name) = &self.absent {
            return refuse(format!(
                "the ordering field {name:?} is not in the record's schema, which fails the \
                 writer; {}",
                self.advice
            ));
        }
        for part in self.parts.iter().filter(|part| part.refuses_null) {
            let value = part.get(row, envelope).value().unwrap_or(Value::Null);
            match (value, part.slot) {
                (Value::Null, _) => {
                    return refuse(format!(
                        "the ordering field {:?} is null, and the writer fails when it has to \
                         compare a null",
                        part.name
                    ));
                }
                (Value::Long(number), Slot::Row(_)) => {
                    keys.ordering_number = keys.ordering_number.or(Some(number))
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub(crate) fn version(
        &self,
        row: &impl Fields,
        envelope: &impl Fields,
        is_delete: bool,
    ) -> Version {
        // A stand-in is not a real ordering value, so such a delete's version is unknown.
        let is_known =
            |field: &Field<'_>| !is_delete || !super::stand_in::is_stand_in(*field, None);
        let value = |part: &Part| {
            Some(part.get(row, envelope))
                .filter(is_known)
                .and_then(scalar)
        };
        let values: Option<_> = self.parts.iter().map(value).collect();
        Version {
            ordering: values.filter(|_| self.is_complete),
        }
    }
}

impl Part {
    #[inline]
    fn get<'a>(&self, row: &'a impl Fields, envelope: &'a impl Fields) -> Field<'a> {
        match self.slot {
            Slot::Row(slot) => row.get(slot),
            Slot::Envelope(slot) => envelope.get(slot),
        }
    }
}

fn scalar(field: Field<'_>) -> Option<Scalar> {
    let Field::Found { value, logical, .. } = field else {
        return None;
    };
    Some(match (value, logical) {
        (Value::Boolean(flag), _) => Scalar::Whole(u8::from(flag).into()),
        (Value::Int(number), _) => Scalar::Whole(number.into()),
        (Value::Long(number), _) => Scalar::Whole(number.into()),
        (Value::Float(number), _) => Scalar::Real(number.into()),
        (Value::Double(number), _) => Scalar::Real(number),
        (Value::Bytes(bytes) | Value::Fixed(bytes), Logical::Decimal { .. }) => {
            Scalar::Whole(BigInt::from_signed_bytes_be(bytes))
        }
        (Value::String(bytes) | Value::Bytes(bytes) | Value::Fixed(bytes), _) => {
            Scalar::Text(bytes.into())
        }
        (Value::Enum(symbol), _) => Scalar::Text(symbol.into()),
        (Value::Null | Value::Record | Value::Array | Value::Map, _) => return None,
    })
}
