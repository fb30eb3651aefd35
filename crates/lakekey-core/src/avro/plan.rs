//! The steps that walk a datum of one schema.
//!
//! Every step passes over bytes, except those that note something: [`Step::Mark`] notes where a
//! wanted field lies and what the schema says of it there. Values are decoded only when they are asked for.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::schema::{Schema, Type, TypeId};
use crate::value::{ColumnType, Field, Logical, Shape, Value};

/// The walk of one schema for one list of dotted names.
///
/// Among thousands of schemas, a record finds its plan gone from the processor's cache. So the
/// steps lie side by side, and a walk follows as few pointers as it can.
pub struct Plan {
    pub(super) schema: Arc<Schema>,
    pub(super) steps: Vec<Step>,
    /// The field that each step belongs to, for error messages.
    pub(super) origins: Vec<Origin>,
    /// Where each routine lies among the steps. The first one walks the root.
    pub(super) routines: SmallVec<[Range<u32>; 4]>,
    /// For each union, the routine of each branch.
    pub(super) unions: Vec<Box<[u32]>>,
    /// What a mark can stand for, each with its slot.
    pub(super) outcomes: Vec<(usize, Outcome)>,
    pub(super) slots: usize,
    pub(super) column_types: Vec<ColumnType>,
}

/// A record type and the number of one of its fields.
pub(super) type Origin = Option<(TypeId, usize)>;

#[derive(Debug, Clone, Copy)]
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
    /// A union of null and one other type, whose walk is the next `steps` steps.
    Optional {
        null: u8,
        steps: u32,
    },
    Union(u32),
    /// An array or a map, and the routine for one item.
    Blocks(u32),
    Call(u32),
    /// Notes an array's item if it takes this branch, which is null. It passes over nothing.
    NullItem(u32),
    Mark {
        slot: u32,
        outcome: u32,
    },
    /// Notes where the record in this slot ends.
    End(u32),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Outcome {
    Found {
        kind: Kind,
        logical: Logical,
        shape: Shape,
    },
    Absent {
        depth: usize,
    },
    NullParent,
    NotARecord,
}

/// The type of a wanted value. Only an enum's symbols have to be looked up in the schema.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Kind {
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

impl Kind {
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

    /// A stand-in for each thing other than null that the schema allows in a slot. A field that
    /// can only be null gives that null.
    pub fn declared(&self, slot: usize) -> Vec<Field<'_>> {
        const MAX_KINDS: usize = 64;

        let mut all = Vec::new();
        for (_, outcome) in (self.outcomes.iter()).filter(|(owner, _)| *owner == slot) {
            let field = outcome.to_field(|kind| self.stand_in(kind));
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

    fn stand_in(&self, kind: Kind) -> Value<'_> {
        match kind {
            Kind::Null => Value::Null,
            Kind::Boolean => Value::Boolean(true),
            Kind::Int => Value::Int(1),
            Kind::Long => Value::Long(1),
            Kind::Float => Value::Float(1.0),
            Kind::Double => Value::Double(1.0),
            Kind::String => Value::String(b"1"),
            Kind::Bytes => Value::Bytes(&[1]),
            Kind::Fixed(_) => Value::Fixed(&[1]),
            Kind::Enum(id) => Value::Enum(self.symbol(id, 0).unwrap_or_default()),
            Kind::Record => Value::Record,
            Kind::Array => Value::Array,
            Kind::Map => Value::Map,
        }
    }
}

impl Outcome {
    #[inline]
    pub(super) fn to_field<'a>(self, value: impl FnOnce(Kind) -> Value<'a>) -> Field<'a> {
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
