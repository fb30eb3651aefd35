//! Maps a field's Avro type to the type of a table's column, which cannot be a union.

use super::schema::{Annotation, Schema, Type};
use crate::value::{ColumnType, Logical};

impl Schema {
    pub fn column_type(&self, steps: &[String]) -> ColumnType {
        let mut id = &self.root;
        for step in steps {
            // Spark calls the branches of a union member0, member1 and so on.
            let may_have_field = self.fields_in(*id).next().is_some() || step.starts_with("member");
            if may_have_field && self.non_null_types(id).len() > 1 {
                return ColumnType::UnderMixed;
            }
            match self.fields_in(*id).find(|field| field.name == *step) {
                Some(field) => id = &field.type_id,
                None => return ColumnType::Absent,
            }
        }
        match self.non_null_types(id)[..] {
            [] => ColumnType::Plain(Logical::None),
            [kind] => column_type_of(kind),
            [Type::Int(_), Type::Long(_)]
            | [Type::Long(_), Type::Int(_)]
            | [Type::Float, Type::Double]
            | [Type::Double, Type::Float] => ColumnType::Widening,
            ref several if has_ambiguous_branches(several) => ColumnType::Clashing,
            _ => ColumnType::Mixed,
        }
    }
}

fn has_ambiguous_branches(branches: &[&Type]) -> bool {
    let repeats = |is_kind: fn(&Type) -> bool| branches.iter().filter(|b| is_kind(b)).count() > 1;
    repeats(|kind| matches!(kind, Type::String | Type::Enum { .. }))
        || repeats(|kind| {
            matches!(kind, Type::Bytes(_) | Type::Fixed { .. }) && kind.logical() == Logical::None
        })
}

fn column_type_of(kind: &Type) -> ColumnType {
    match *kind {
        Type::Bytes(Annotation::Decimal { precision, .. })
        | Type::Fixed {
            annotation: Annotation::Decimal { precision, .. },
            ..
        } => ColumnType::Decimal { precision },
        Type::Long(annotation)
            if annotation != Annotation::None && kind.logical() == Logical::None =>
        {
            ColumnType::OtherTime
        }
        _ => ColumnType::Plain(kind.logical()),
    }
}
