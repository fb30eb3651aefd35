//! Runs a plan over one datum, without allocating.
//!
//! The time is bounded by the datum's length: a plan has no step for a value of no bytes, so each
//! item of a block uses up input, and a false count runs into the end of it.

use std::fmt;

use super::placeholder::{UNAVAILABLE, is_placeholder, is_short_and_ordinary};
use super::plan::{FieldOrigin, Plan, Step, ValueKind};
use super::schema::Type;
use super::wire::{self, Fault, INT_BYTES, LONG_BYTES, MAX_VALUE_DEPTH};
use crate::value::{ColumnType, Field, Fields, Value};

/// Working memory, kept between records.
#[derive(Default)]
pub struct Scratch {
    marks: Vec<Mark>,
}

/// How many bytes of the datum were left at the first and at the last null item of any array.
type NullItems = Option<[usize; 2]>;

#[derive(Clone, Copy, Default)]
struct Mark {
    outcome: u32,
    /// How many bytes of the datum were left at the start of the value.
    remaining: usize,
    /// For a record, how many bytes were left at its end.
    remaining_after: usize,
}

/// The requested fields of a datum that has been walked to its end.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    plan: &'a Plan,
    datum: &'a [u8],
    marks: &'a [Mark],
    null_items: NullItems,
    has_out_of_bounds: bool,
    may_have_placeholder: bool,
    trailing: usize,
}

/// Why a datum does not fit its schema.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DecodeError {
    pub(super) fault: Fault,
    at: usize,
    length: usize,
    field: Option<String>,
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "the Avro data {} at byte {} of {}",
            self.fault, self.at, self.length
        )?;
        match &self.field {
            // One step can skip several fields, and is named after the first.
            Some(field) => write!(f, ", in or after field {field:?}"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for DecodeError {}

impl Plan {
    /// Walks the whole datum, so that a record which Hudi's writer could not decode is refused even
    /// if the requested fields come before the damage. Bytes after the datum are ignored, as in
    /// Java.
    #[inline]
    pub fn read<'a>(
        &'a self,
        datum: &'a [u8],
        scratch: &'a mut Scratch,
    ) -> Result<Row<'a>, DecodeError> {
        if scratch.marks.len() < self.slots {
            scratch.marks.resize(self.slots, Mark::default());
        }
        let mut walk = Walk {
            plan: self,
            marks: &mut scratch.marks,
            null_items: None,
            has_out_of_bounds: false,
            may_have_placeholder: false,
            failure: None,
        };
        match walk.run(0, 1, datum, 0) {
            Some(rest) => Ok(Row {
                plan: self,
                datum,
                null_items: walk.null_items,
                has_out_of_bounds: walk.has_out_of_bounds,
                may_have_placeholder: walk.may_have_placeholder,
                marks: &scratch.marks,
                trailing: rest.len(),
            }),
            None => Err(walk.into_error(datum.len())),
        }
    }
}

struct Walk<'a> {
    plan: &'a Plan,
    marks: &'a mut [Mark],
    null_items: NullItems,
    has_out_of_bounds: bool,
    may_have_placeholder: bool,
    /// Kept apart from the results of `run`, so that those fit in registers.
    failure: Option<Failure>,
}

struct Failure {
    fault: Fault,
    remaining: usize,
    origin: FieldOrigin,
}

impl Walk<'_> {
    /// Runs a routine `times` times and returns the bytes that are left.
    fn run<'d>(
        &mut self,
        routine: u32,
        times: u32,
        mut bytes: &'d [u8],
        depth: usize,
    ) -> Option<&'d [u8]> {
        let span = &self.plan.routines[routine as usize];
        let start = span.start as usize;
        let end = span.end as usize;
        let all = &self.plan.steps[start..end];
        if all.is_empty() {
            return Some(bytes);
        }
        if depth > MAX_VALUE_DEPTH {
            return self.fail(Fault::TooDeep, bytes, start);
        }
        for _ in 0..times {
            let mut steps = all.iter();
            while let Some(step) = steps.next() {
                match self.step(step, &mut steps, bytes, depth) {
                    Ok(rest) => bytes = rest,
                    Err(fault) => {
                        return self.fail(fault, bytes, end - steps.len() - 1);
                    }
                }
            }
        }
        Some(bytes)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn step<'d>(
        &mut self,
        step: &Step,
        following: &mut std::slice::Iter<'_, Step>,
        bytes: &'d [u8],
        depth: usize,
    ) -> Result<&'d [u8], Fault> {
        // A nested routine that fails has already recorded its fault, and `fail` keeps the first.
        const ALREADY_RECORDED: Fault = Fault::CutShort;

        match *step {
            Step::Int => wire::skip_number::<INT_BYTES>(bytes),
            Step::Long => wire::skip_number::<LONG_BYTES>(bytes),
            Step::Sized(count) => {
                (1..count).try_fold(self.sized(bytes)?, |rest, _| self.sized(rest))
            }
            Step::Fixed(size) => Ok(wire::fixed(bytes, size as usize)?.1),
            Step::Enum { symbols } => match wire::int(bytes)? {
                (index, rest) if (index as u32) < symbols => Ok(rest),
                _ => Err(Fault::Symbol),
            },
            Step::Bounded(bound) => {
                let (fits, rest) = bound.check(bytes)?;
                if !fits {
                    self.has_out_of_bounds = true;
                }
                Ok(rest)
            }
            Step::Optional { null, steps } => {
                let (index, rest) = wire::int(bytes)?;
                if index == i32::from(null) {
                    *following = following.as_slice()[steps as usize..].iter();
                } else if index as u32 > 1 {
                    return Err(Fault::Branch);
                }
                Ok(rest)
            }
            Step::Union(union) => {
                let (index, rest) = wire::int(bytes)?;
                let routine = self.plan.unions[union as usize].get(index as usize);
                self.run(*routine.ok_or(Fault::Branch)?, 1, rest, depth + 1)
                    .ok_or(ALREADY_RECORDED)
            }
            Step::Blocks(item) => {
                let (mut count, mut rest) = wire::block_count(bytes)?;
                if count as usize == UNAVAILABLE.len() {
                    self.may_have_placeholder = true;
                }
                while count > 0 {
                    rest = self
                        .run(item, count, rest, depth + 1)
                        .ok_or(ALREADY_RECORDED)?;
                    (count, rest) = wire::block_count(rest)?;
                }
                Ok(rest)
            }
            Step::Call(routine) => self
                .run(routine, 1, bytes, depth + 1)
                .ok_or(ALREADY_RECORDED),
            Step::NullItem(branch) => {
                if wire::int(bytes)?.0 as u32 == branch {
                    self.null_items.get_or_insert([bytes.len(); 2])[1] = bytes.len();
                }
                Ok(bytes)
            }
            Step::Mark { slot, outcome } => {
                let mark = &mut self.marks[slot as usize];
                mark.outcome = outcome;
                mark.remaining = bytes.len();
                Ok(bytes)
            }
            Step::End(slot) => {
                self.marks[slot as usize].remaining_after = bytes.len();
                Ok(bytes)
            }
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn sized<'d>(&mut self, bytes: &'d [u8]) -> Result<&'d [u8], Fault> {
        if let [length, rest @ ..] = bytes
            && is_short_and_ordinary(*length, rest)
            && let Some(rest) = rest.get(usize::from(length >> 1)..)
        {
            return Ok(rest);
        }
        self.sized_slow_path(bytes)
    }

    #[cold]
    fn sized_slow_path<'d>(&mut self, bytes: &'d [u8]) -> Result<&'d [u8], Fault> {
        let (value, rest) = wire::sized(bytes)?;
        self.may_have_placeholder |= is_placeholder(value);
        Ok(rest)
    }

    #[cold]
    #[inline(never)]
    fn fail<'d>(&mut self, fault: Fault, bytes: &[u8], step: usize) -> Option<&'d [u8]> {
        let failure = self.failure.get_or_insert(Failure {
            fault,
            remaining: bytes.len(),
            origin: None,
        });
        // The item of an array has no name of its own, so it takes that of the field around it.
        failure.origin = failure.origin.or(self.plan.origins[step]);
        None
    }

    #[cold]
    fn into_error(self, length: usize) -> DecodeError {
        let Failure {
            fault,
            remaining,
            origin,
        } = self.failure.expect("a failed walk notes why");
        let field = origin.and_then(|(record, number)| match &self.plan.schema[record] {
            Type::Record { fields, .. } => Some(fields[number].name.chars().take(200).collect()),
            _ => None,
        });
        DecodeError {
            fault,
            at: length - remaining,
            length,
            field,
        }
    }
}

impl Row<'_> {
    /// How many bytes the datum takes, which tells where the next one starts in a file.
    pub fn size(&self) -> usize {
        self.datum.len() - self.trailing
    }

    /// Where the value in a slot starts. A null that is optional starts at its union's index.
    pub(crate) fn start(&self, slot: usize) -> usize {
        self.datum.len() - self.marks[slot].remaining
    }

    /// Where the record in a slot ends.
    pub(crate) fn end(&self, slot: usize) -> usize {
        self.datum.len() - self.marks[slot].remaining_after
    }

    /// Whether a value is too large for its type, if the plan checks bounds.
    pub(crate) fn has_out_of_bounds(&self) -> bool {
        self.has_out_of_bounds
    }

    /// False if Debezium's placeholder is nowhere in the datum.
    pub(crate) fn may_have_placeholder(&self) -> bool {
        self.may_have_placeholder
    }

    pub(crate) fn has_null_item(&self) -> bool {
        self.null_items.is_some()
    }

    /// Whether an array has a null item, ignoring the side of the datum that holds the slot
    /// `other`. This separates the two rows of a change event.
    pub(crate) fn has_null_item_apart_from(&self, slot: usize, other: usize) -> bool {
        let Some([first, last]) = self.null_items else {
            return false;
        };
        let own = self.marks[slot].remaining;
        let other = self.marks[other].remaining;
        if own > other {
            first > other
        } else {
            last <= own
        }
    }
}

impl Fields for Row<'_> {
    fn column_type(&self, slot: usize) -> ColumnType {
        self.plan.column_type(slot)
    }

    #[inline]
    fn get(&self, slot: usize) -> Field<'_> {
        let Mark {
            outcome, remaining, ..
        } = self.marks[slot];
        let (_, outcome) = self.plan.outcomes[outcome as usize];
        outcome.to_field(|kind| {
            let bytes = &self.datum[self.datum.len() - remaining..];
            decode(self.plan, kind, bytes).expect("the walk passed over this value")
        })
    }
}

#[inline]
fn decode<'a>(plan: &'a Plan, kind: ValueKind, bytes: &'a [u8]) -> Option<Value<'a>> {
    Some(match kind {
        ValueKind::Null => Value::Null,
        // Java reads any other byte as false.
        ValueKind::Boolean => Value::Boolean(*bytes.first()? == 1),
        ValueKind::Int => Value::Int(wire::int(bytes).ok()?.0),
        ValueKind::Long => Value::Long(wire::long(bytes).ok()?.0),
        ValueKind::Float => Value::Float(f32::from_le_bytes(*bytes.first_chunk()?)),
        ValueKind::Double => Value::Double(f64::from_le_bytes(*bytes.first_chunk()?)),
        ValueKind::String => Value::String(wire::sized(bytes).ok()?.0),
        ValueKind::Bytes => Value::Bytes(wire::sized(bytes).ok()?.0),
        ValueKind::Fixed(size) => Value::Fixed(bytes.get(..size as usize)?),
        ValueKind::Enum(id) => Value::Enum(plan.symbol(id, wire::int(bytes).ok()?.0 as usize)?),
        ValueKind::Record => Value::Record,
        ValueKind::Array => Value::Array,
        ValueKind::Map => Value::Map,
    })
}
