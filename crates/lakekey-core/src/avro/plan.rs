//! The steps that walk a datum of one schema.
//!
//! Most steps skip bytes. [`Step::Mark`] records where a requested field starts and what type it
//! has there. Values are decoded only when they are asked for.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::bounds::Bound;
use super::schema::{Schema, Type, TypeId};
use crate::value::{ColumnType, Field, Logical, Shape, Value};

/// The walk of one schema for one list of dotted names.
///
/// With thousands of schemas, a plan is rarely in the CPU cache when a record needs it. The steps
/// are therefore contiguous, and a walk follows as few pointers as it can.
pub struct Plan {
    pub(super) schema: Arc<Schema>,
    pub(super) steps: Vec<Step>,
    /// The field that each step belongs to, for error messages.
    pub(super) origins: Vec<FieldOrigin>,
    /// The range of steps of each routine. The first routine walks the root.
    pub(super) routines: SmallVec<[Range<u32>; 4]>,
    /// For each union, the routine of each branch.
    pub(super) unions: Vec<Box<[u32]>>,
    /// The possible results of the marks, each with its slot.
    pub(super) outcomes: Vec<(usize, SlotOutcome)>,
    pub(super) slots: usize,
    pub(super) column_types: Vec<ColumnType>,
}

/// A record type and the index of one of its fields.
pub(super) type FieldOrigin = Option<(TypeId, usize)>;

/// `repr(u8)` gives the tag its own byte, which is faster to read than one packed into a `Bound`.
#[derive(Debug, Clone, Copy)]
#[repr(u8)]
pub(super) enum Step {
    Int,
    Long,
    /// This many values of `string` or `bytes`.
    Sized(u32),
    /// One or more values of fixed width.
    Fixed(u32),
    Enum {
        symbols: u32,
    },
    /// Skips a value, and records whether it is out of bounds.
    Bounded(Bound),
    /// A union of null and one other type, whose walk is the next `steps` steps.
    Optional {
        null: u8,
        steps: u32,
    },
    Union(u32),
    /// An array or a map, and the routine for one item.
    Blocks(u32),
    Call(u32),
    /// Records the position of an array's item if it takes this branch, which is null. It consumes
    /// no bytes.
    NullItem(u32),
    Mark {
        slot: u32,
        outcome: u32,
    },
    /// Records where the record in this slot ends.
    End(u32),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum SlotOutcome {
    Found {
        kind: ValueKind,
        logical: Logical,
        shape: Shape,
    },
    Absent {
        depth: usize,
    },
    NullParent,
    NotARecord,
}

/// The type of a requested value. Only an enum's symbols have to be looked up in the schema.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum ValueKind {
    Null,
    Boolean,
    Int,
    Long,
    Float,
    Double,
    String,
    Bytes,
    Fixed(u32),
    Enum(TypeId),
    Record,
    Array,
    Map,
}

impl ValueKind {
    pub(super) fn of(schema: &Schema, id: TypeId) -> Self {
        match &schema[id] {
            Type::Null | Type::Union(_) => Self::Null,
            Type::Boolean => Self::Boolean,
            Type::Int(_) => Self::Int,
            Type::Long(_) => Self::Long,
            Type::Float => Self::Float,
            Type::Double => Self::Double,
            Type::String => Self::String,
            Type::Bytes(_) => Self::Bytes,
            Type::Fixed { size, .. } => Self::Fixed(*size as u32),
            Type::Enum { .. } => Self::Enum(id),
            Type::Record { .. } => Self::Record,
            Type::Array(_) => Self::Array,
            Type::Map(_) => Self::Map,
        }
    }
}

impl Plan {
    pub(crate) fn column_type(&self, slot: usize) -> ColumnType {
        self.column_types[slot]
    }

    pub(super) fn symbol(&self, enumeration: TypeId, index: usize) -> Option<&str> {
        match &self.schema[enumeration] {
            Type::Enum { symbols, .. } => symbols.get(index).map(String::as_str),
            _ => None,
        }
    }

    /// A sample value for each type other than null that the schema allows in a slot. A field that
    /// can only be null gives a null.
    pub fn declared(&self, slot: usize) -> Vec<Field<'_>> {
        const MAX_KINDS: usize = 64;

        let mut all = Vec::new();
        for (_, outcome) in self.outcomes.iter().filter(|(owner, _)| *owner == slot) {
            let field = outcome.to_field(|kind| self.sample_value(kind));
            if all.len() < MAX_KINDS && !all.contains(&field) {
                all.push(field);
            }
        }
        let is_null = |field: &Field<'_>| {
            matches!(
                field,
                Field::NullParent
                    | Field::Found {
                        value: Value::Null,
                        ..
                    }
            )
        };
        if !all.iter().all(is_null) {
            all.retain(|field| !is_null(field));
        }
        all
    }

    fn sample_value(&self, kind: ValueKind) -> Value<'_> {
        match kind {
            ValueKind::Null => Value::Null,
            ValueKind::Boolean => Value::Boolean(true),
            ValueKind::Int => Value::Int(1),
            ValueKind::Long => Value::Long(1),
            ValueKind::Float => Value::Float(1.0),
            ValueKind::Double => Value::Double(1.0),
            ValueKind::String => Value::String(b"1"),
            ValueKind::Bytes => Value::Bytes(&[1]),
            ValueKind::Fixed(_) => Value::Fixed(&[1]),
            ValueKind::Enum(id) => Value::Enum(self.symbol(id, 0).unwrap_or_default()),
            ValueKind::Record => Value::Record,
            ValueKind::Array => Value::Array,
            ValueKind::Map => Value::Map,
        }
    }
}

impl SlotOutcome {
    #[inline]
    pub(super) fn to_field<'a>(self, value: impl FnOnce(ValueKind) -> Value<'a>) -> Field<'a> {
        match self {
            Self::Found {
                kind,
                logical,
                shape,
            } => Field::Found {
                value: value(kind),
                logical,
                shape,
            },
            Self::Absent { depth } => Field::Absent { depth },
            Self::NullParent => Field::NullParent,
            Self::NotARecord => Field::NotARecord,
        }
    }
}
