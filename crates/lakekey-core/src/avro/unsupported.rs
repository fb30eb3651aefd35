//! Finds the columns whose types a table cannot always store, in time that is linear in the schema.

use std::collections::{HashMap, HashSet};

use super::bounds::MAX_PRECISION;
use super::schema::{Annotation, RecordField, Schema, Type, TypeId, propagate_marks};

/// The most columns that one message names.
const MAX_NAMED: usize = 10;

/// A category of types that some Hudi writer fails on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum UnsupportedType {
    NullableItems,
    EmptyRecord,
    Recursive,
    OnlyNull,
    /// A union that Hudi cannot turn into one type.
    MixedUnion,
    WideDecimal,
    LocalTimestamp,
    /// An array of records with one field, which looks like a level of Parquet's lists.
    ListOfSingles,
    /// A record with two fields whose names differ only in case.
    TwinNames,
}

impl Schema {
    /// The columns of the record at `row` that hold such a type, quoted for a message.
    pub(crate) fn unsupported_columns(
        &self,
        row: &[String],
        category: UnsupportedType,
    ) -> Option<String> {
        let holds = self.containers(category)?;
        let start = self.type_at(row)?;
        let columns = self.columns(row);
        let mut name_counts = HashMap::<_, usize>::new();
        for (steps, _) in &columns {
            *name_counts
                .entry(steps.join(".").to_lowercase())
                .or_default() += 1;
        }
        // A record's fields are columns too, and naming them is more precise.
        let is_leaf = |id: &TypeId| self.fields_in(*id).next().is_none();
        let is_named = |steps: &[String], id: TypeId| match category {
            UnsupportedType::Recursive => holds[id] && steps.len() == 1,
            UnsupportedType::OnlyNull if self.is_only_null(&id) => true,
            UnsupportedType::TwinNames if name_counts[&steps.join(".").to_lowercase()] > 1 => true,
            UnsupportedType::MixedUnion if self.is_in(&self[id], category) => true,
            _ => holds[id] && is_leaf(&id),
        };
        let names = columns
            .iter()
            .filter(|(steps, column)| is_named(steps, column.field.type_id))
            .map(|(steps, _)| format!("{:?}", steps.join(".")));
        let names: Vec<_> = names.take(MAX_NAMED).collect();
        if !holds[start] {
            None
        } else if names.is_empty() {
            Some("the row".into())
        } else {
            Some(names.join(" or "))
        }
    }

    /// A name that Parquet gives to a decimal of the row, and also to a record or another decimal.
    pub(crate) fn decimal_name_clash(&self, row: &[String]) -> Option<&str> {
        let mut pending = vec![self.type_at(row)?];
        let mut seen = HashSet::new();
        // A record is entered as `Annotation::None`.
        let mut annotations = HashMap::new();
        while let Some(id) = pending.pop() {
            pending.extend(
                self[id]
                    .parts()
                    .into_iter()
                    .filter(|part| seen.insert(*part)),
            );
            let named = match &self[id] {
                Type::Record { fields, .. } => fields
                    .iter()
                    .map(|field| (&*field.name, field.type_id))
                    .collect(),
                Type::Array(item) => vec![("array", *item)],
                Type::Map(value) => vec![("value", *value)],
                _ => Vec::new(),
            };
            for (name, id) in named {
                let annotation = match self.non_null_types(&id)[..] {
                    [Type::Record { .. }] => Annotation::None,
                    [Type::Bytes(annotation) | Type::Fixed { annotation, .. }]
                        if *annotation != Annotation::None =>
                    {
                        *annotation
                    }
                    _ => continue,
                };
                if *annotations.entry(name).or_insert(annotation) != annotation {
                    return Some(name);
                }
            }
        }
        None
    }

    fn type_at(&self, row: &[String]) -> Option<TypeId> {
        match row {
            [] => Some(self.root()),
            _ => Some(self.column(row)?.field.type_id),
        }
    }

    /// Marks each type that is in the category or contains such a type. `None` if there is none.
    fn containers(&self, category: UnsupportedType) -> Option<Vec<bool>> {
        if category == UnsupportedType::Recursive {
            let finite = propagate_marks(&self.types, |kind| kind.parts().len());
            if !finite.contains(&false) {
                return None;
            }
            return Some(finite.iter().map(|is_finite| !is_finite).collect());
        }
        if !self.types.iter().any(|kind| self.is_in(kind, category)) {
            return None;
        }
        Some(propagate_marks(&self.types, |kind| {
            usize::from(!self.is_in(kind, category))
        }))
    }

    fn is_in(&self, kind: &Type, category: UnsupportedType) -> bool {
        match (category, kind) {
            (UnsupportedType::NullableItems, Type::Array(item)) => {
                self.null_branch(*item).is_some()
            }
            (UnsupportedType::EmptyRecord, Type::Record { fields, .. }) => fields.is_empty(),
            (UnsupportedType::OnlyNull, Type::Record { .. } | Type::Array(_) | Type::Map(_)) => {
                kind.parts().iter().any(|part| self.is_only_null(part))
            }
            (UnsupportedType::MixedUnion, Type::Union(branches)) => !self.has_common_type(branches),
            (
                UnsupportedType::WideDecimal,
                Type::Bytes(annotation) | Type::Fixed { annotation, .. },
            ) => {
                matches!(*annotation, Annotation::Decimal { precision, .. } if precision > MAX_PRECISION)
            }
            // Spark knows no nanoseconds, and takes them for a plain number.
            (
                UnsupportedType::LocalTimestamp,
                Type::Long(Annotation::Timestamp { per_second, local }),
            ) => *local && *per_second <= 1_000_000,
            (UnsupportedType::ListOfSingles, Type::Array(item)) => {
                matches!(&self[*item], Type::Record { fields, .. } if fields.len() == 1)
            }
            (UnsupportedType::TwinNames, Type::Record { fields, .. }) => {
                has_names_equal_ignoring_case(fields)
            }
            _ => false,
        }
    }

    fn is_only_null(&self, id: &TypeId) -> bool {
        self.non_null_types(id).is_empty()
    }

    /// Spark widens a pair of numbers. Hudi turns any other union's value into its first type.
    fn has_common_type(&self, branches: &[TypeId]) -> bool {
        let kinds = branches.iter().map(|&id| &self[id]);
        let is_number = |kind: &&Type| {
            matches!(
                kind,
                Type::Int(_) | Type::Long(_) | Type::Float | Type::Double
            )
        };
        let non_null_types: Vec<_> = kinds.filter(|kind| !matches!(kind, Type::Null)).collect();
        match non_null_types[..] {
            []
            | [_]
            | [Type::Int(_), Type::Long(_)]
            | [Type::Long(_), Type::Int(_)]
            | [Type::Float, Type::Double]
            | [Type::Double, Type::Float] => true,
            [Type::String, ref others @ ..] => {
                non_null_types.len() == branches.len() && others.iter().all(is_number)
            }
            _ => false,
        }
    }
}

fn has_names_equal_ignoring_case(fields: &[RecordField]) -> bool {
    let mut seen = HashSet::new();
    !fields
        .iter()
        .all(|field| seen.insert(field.name.to_lowercase()))
}
