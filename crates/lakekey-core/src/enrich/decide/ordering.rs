//! The values by which the writer orders the versions of a row.

use smallvec::SmallVec;

use crate::avro::Schema;
use crate::enrich::read::projection::Projection;
use crate::enrich::rejection::{Reason, Rejection};
use crate::enrich::rules::Rules;
use crate::enrich::track::columns;
use crate::hudi::{Derivation, Finding};
use crate::table::Keys;
use crate::table::merge::Version;
use crate::value::{Field, Fields, Value, steps_of};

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
    pub is_complete: bool,
}

struct Part {
    name: String,
    /// The dotted name within the row or the envelope.
    source: String,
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
            let mut part = |source: &str, slot, refuses_null| {
                parts.push(Part {
                    name: name.clone(),
                    source: source.into(),
                    slot,
                    refuses_null,
                });
            };
            match field.derivation {
                Derivation::Always => is_complete = false,
                _ if schema.column(&[row, &steps_of(name)].concat()).is_some() => {
                    part(
                        name,
                        Slot::Row(projection.add_to_row(steps_of(name))),
                        !merge.takes_null,
                    );
                }
                _ if is_in_envelope(name) => {
                    part(
                        name,
                        Slot::Envelope(projection.add_to_envelope(steps_of(name))),
                        !merge.takes_null,
                    );
                }
                Derivation::IfAbsent(origins @ [_, ..])
                    if origins.iter().all(|o| is_in_envelope(o)) =>
                {
                    for origin in origins {
                        part(
                            origin,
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
    #[inline(always)]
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

    /// Appends the ordering values, as a key's state keeps them.
    #[inline]
    pub(crate) fn put(&self, row: &impl Fields, envelope: &impl Fields, out: &mut Vec<u8>) {
        for part in &self.parts {
            columns::put(out, &part.source, part.get(row, envelope));
        }
    }

    /// The dotted name of each ordering value, and whether it is a column of the row.
    pub(crate) fn sources(&self) -> impl Iterator<Item = (&str, bool)> {
        let parts = self.parts.iter();
        parts.map(|part| (&*part.source, matches!(part.slot, Slot::Row(_))))
    }

    pub(crate) fn has_null(&self, row: &impl Fields, envelope: &impl Fields) -> bool {
        let mut values = self.parts.iter().map(|p| p.get(row, envelope).value());
        values.any(|value| value.is_none_or(|value| value == Value::Null))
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
        let value = |part: &Part| match Some(part.get(row, envelope)).filter(is_known)? {
            Field::Found { value, logical, .. } => columns::scalar(value, logical),
            _ => None,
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
