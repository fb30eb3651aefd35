//! The type that a table gives a field, which unlike Avro's has no room for unions.

use super::schema::{Annotation, Schema, Type, TypeId};
use crate::value::{ColumnType, Logical};

impl Schema {
    pub fn column_type(&self, steps: &[String]) -> ColumnType {
        let mut id = &self.root;
        for step in steps {
            // Spark calls the branches of a union member0, member1 and so on.
            let may_lead_on = self.fields_under(id).next().is_some() || step.starts_with("member");
            if may_lead_on && self.besides_null(id).len() > 1 {
                return ColumnType::UnderMixed;
            }
            match self.fields_under(id).find(|field| field.name == *step) {
                Some(field) => id = &field.type_id,
                None => return ColumnType::Absent,
            }
        }
        match self.besides_null(id)[..] {
            [] => ColumnType::Plain(Logical::None),
            [kind] => of_one(kind),
            [Type::Int(_), Type::Long(_)]
            | [Type::Long(_), Type::Int(_)]
            | [Type::Float, Type::Double]
            | [Type::Double, Type::Float] => ColumnType::Widening,
            ref several if clash(several) => ColumnType::Clashing,
            _ => ColumnType::Mixed,
        }
    }

    fn besides_null(&self, id: &TypeId) -> Vec<&Type> {
        let choices = self.choices(id).iter().map(|&choice| &self[choice]);
        choices.filter(|kind| !matches!(kind, Type::Null)).collect()
    }
}

fn clash(branches: &[&Type]) -> bool {
    let repeats = |is_kind: fn(&Type) -> bool| branches.iter().filter(|b| is_kind(b)).count() > 1;
    repeats(|kind| matches!(kind, Type::String | Type::Enum { .. }))
        || repeats(|kind| {
            matches!(kind, Type::Bytes(_) | Type::Fixed { .. }) && kind.logical() == Logical::None
        })
}

fn of_one(kind: &Type) -> ColumnType {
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
