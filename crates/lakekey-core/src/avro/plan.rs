//! The steps that walk a datum of one schema.
//!
//! Every step passes over bytes, except those that note something: [`Step::Mark`] notes where a
//! wanted field lies and what the schema says of it there. Values are decoded only when they are asked for.

use std::sync::Arc;

use super::schema::{Schema, Type, TypeId};
use crate::value::{ColumnType, Field, Logical, Shape, Value};

/// The walk of one schema for one list of dotted names.
pub struct Plan {
    pub(super) schema: Arc<Schema>,
    /// The first one walks the root.
    pub(super) routines: Vec<Routine>,
    /// For each union, the routine of each branch.
    pub(super) unions: Vec<Box<[u32]>>,
    /// What a mark can stand for, each with its slot.
    pub(super) outcomes: Vec<(usize, Outcome)>,
    pub(super) slots: usize,
    pub(super) column_types: Vec<ColumnType>,
}

#[derive(Default)]
pub(super) struct Routine {
    pub(crate) steps: Vec<Step>,
    /// The field that each step belongs to, for error messages.
    pub(crate) origins: Vec<Origin>,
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
        type_id: TypeId,
        logical: Logical,
        shape: Shape,
    },
    Absent {
        depth: usize,
    },
    NullParent,
    NotARecord,
}

impl Plan {
    pub(crate) fn column_type(&self, slot: usize) -> ColumnType {
        self.column_types[slot]
    }

    /// A stand-in for each thing other than null that the schema allows in a slot. A field that
    /// can only be null gives that null.
    pub fn declared(&self, slot: usize) -> Vec<Field<'_>> {
        const MAX_KINDS: usize = 64;

        let mut all = Vec::new();
        for (_, outcome) in self.outcomes.iter().filter(|(owner, _)| *owner == slot) {
            let field = outcome.to_field(|type_id| stand_in(&self.schema[type_id]));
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
}

impl Outcome {
    #[inline]
    pub(super) fn to_field<'a>(self, value: impl FnOnce(TypeId) -> Value<'a>) -> Field<'a> {
        match self {
            Self::Found {
                type_id,
                logical,
                shape,
            } => Field::Found {
                value: value(type_id),
                logical,
                shape,
            },
            Self::Absent { depth } => Field::Absent { depth },
            Self::NullParent => Field::NullParent,
            Self::NotARecord => Field::NotARecord,
        }
    }
}

fn stand_in(kind: &Type) -> Value<'_> {
    match kind {
        Type::Null | Type::Union(_) => Value::Null,
        Type::Boolean => Value::Boolean(true),
        Type::Int(_) => Value::Int(1),
        Type::Long(_) => Value::Long(1),
        Type::Float => Value::Float(1.0),
        Type::Double => Value::Double(1.0),
        Type::String => Value::String(b"1"),
        Type::Bytes(_) => Value::Bytes(&[1]),
        Type::Fixed { .. } => Value::Fixed(&[1]),
        Type::Enum { symbols, .. } => Value::Enum(symbols.first().map_or("", String::as_str)),
        Type::Record { .. } => Value::Record,
        Type::Array(_) => Value::Array,
        Type::Map(_) => Value::Map,
    }
}
