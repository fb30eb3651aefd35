//! The values by which the writer orders the versions of a row.

use num_bigint::BigInt;
use smallvec::SmallVec;

use super::{Reason, Rejection, Rules};
use crate::avro::Schema;
use crate::table::hudi::{Finding, Supply};
use crate::value::{Field, Fields, Logical, Value};

const IF_SUPPLIED: &str =
    "if the writer adds that column itself or reads none, set [hudi] ordering = []";
const IF_KEYED: &str = "a keyed row has only the row's own fields, so name one of those, or set \
    [hudi] ordering = [] to order by the input's offsets";

/// Where one schema keeps the ordering values.
pub(super) struct Ordering {
    parts: SmallVec<[Part; 1]>,
    /// The first field that the writer needs and the schema lacks.
    absent: Option<String>,
    /// What to do about it.
    advice: &'static str,
    /// Whether `parts` are all that the writer compares.
    is_complete: bool,
}

struct Part {
    name: String,
    place: Place,
    refuses_null: bool,
}

#[derive(Clone, Copy)]
enum Place {
    /// This slot among the row's fields.
    Row(usize),
    /// This slot among the envelope's own.
    Envelope(usize),
}

/// What a record is to the merge.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Version {
    /// `None` if it cannot be known, so that only the order of arrival counts.
    pub(super) ordering: Option<Vec<Scalar>>,
}

#[derive(Debug, Clone, PartialEq, PartialOrd)]
pub(super) enum Scalar {
    Whole(BigInt),
    Real(f64),
    Text(Vec<u8>),
}

impl Ordering {
    /// Adds the paths to read to `in_row`, and for an envelope to `in_envelope`.
    pub(super) fn new(
        rules: &Rules,
        schema: &Schema,
        row: &[String],
        in_row: &mut Vec<Vec<String>>,
        in_envelope: &mut Vec<Vec<String>>,
    ) -> Self {
        let steps = |name: &str| name.split('.').map(str::to_owned).collect::<Vec<_>>();
        let add = |paths: &mut Vec<_>, name: &str| {
            paths.push(steps(name));
            paths.len() - 1
        };
        let (merge, is_keyed) = (rules.generator().merge(), rules.settings().keyed.is_some());
        let has_envelope = !row.is_empty() && !is_keyed;
        let is_in_envelope = |name: &str| has_envelope && schema.column(&steps(name)).is_some();
        let (mut parts, mut absent, mut is_complete) = (SmallVec::new(), None, true);
        for field in &merge.ordering {
            let name = &field.name;
            let mut part = |place, refuses_null| {
                parts.push(Part {
                    name: name.clone(),
                    place,
                    refuses_null,
                });
            };
            match field.supply {
                Supply::Always => is_complete = false,
                _ if schema.column(&[row, &steps(name)].concat()).is_some() => {
                    part(Place::Row(add(in_row, name)), !merge.takes_null);
                }
                _ if is_in_envelope(name) => {
                    part(Place::Envelope(add(in_envelope, name)), !merge.takes_null);
                }
                Supply::IfAbsent(origins @ [_, ..])
                    if origins.iter().all(|o| is_in_envelope(o)) =>
                {
                    for origin in origins {
                        part(Place::Envelope(add(in_envelope, origin)), false);
                    }
                }
                Supply::IfAbsent(_) => is_complete = false,
                Supply::Never => absent = absent.or(Some(name.clone())),
            }
        }
        Self {
            is_complete: is_complete && absent.is_none() && !parts.is_empty(),
            parts,
            absent,
            advice: if is_keyed { IF_KEYED } else { IF_SUPPLIED },
        }
    }

    pub(super) fn finding(&self) -> Option<Finding> {
        self.absent.as_ref().map(|name| Finding {
            fatal: true,
            message: format!(
                "the ordering field {name:?} is not in the schema, so the writer would fail on \
                 every record; {}",
                self.advice
            ),
        })
    }

    /// Fails if the writer would find no ordering value.
    #[inline]
    pub(super) fn check(&self, row: &impl Fields, envelope: &impl Fields) -> Result<(), Rejection> {
        let refuse = |message| Err(Rejection::new(Reason::NullOrdering, message));
        if let Some(name) = &self.absent {
            return refuse(format!(
                "the ordering field {name:?} is not in the record's schema, which fails the \
                 writer; {}",
                self.advice
            ));
        }
        for part in self.parts.iter().filter(|part| part.refuses_null) {
            if !matches!(part.get(row, envelope), Field::Found { value, .. } if value != Value::Null)
            {
                let name = &part.name;
                return refuse(format!(
                    "the ordering field {name:?} is null, and the writer fails when it has to \
                     compare a null"
                ));
            }
        }
        Ok(())
    }

    pub(super) fn version(
        &self,
        row: &impl Fields,
        envelope: &impl Fields,
        is_delete: bool,
    ) -> Version {
        // A delete's stand-in says nothing of its age.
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
        match self.place {
            Place::Row(slot) => row.get(slot),
            Place::Envelope(slot) => envelope.get(slot),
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
