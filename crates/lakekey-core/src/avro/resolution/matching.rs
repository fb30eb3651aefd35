//! Java's rules for which of a reader's types, fields and branches a writer's are read as.

use std::collections::{HashMap, HashSet};

use super::Number;
use crate::avro::parse::split_name;
use crate::avro::schema::{RecordField, Schema, Type, TypeId};

/// How many records deep a branch is tried, to see whether it suits a record of another name.
const MAX_TRIAL_DEPTH: usize = 4;

/// In every method, `written` is a type of the writer's and `read` one of the reader's.
#[derive(Clone, Copy)]
pub(super) struct Schemas<'a> {
    pub writer: &'a Schema,
    pub reader: &'a Schema,
}

impl<'a> Schemas<'a> {
    /// The name of a writer's type, once the reader's aliases are applied.
    fn name(self, written: TypeId) -> &'a str {
        let name = self.writer[written].name();
        self.reader.aliases.get(name).map_or(name, String::as_str)
    }

    fn share_short_name(self, written: TypeId, read: TypeId) -> bool {
        split_name(self.name(written)).1 == split_name(self.reader[read].name()).1
    }

    /// The names of a record's fields. Aliases count only between records of one full name.
    fn field_names(self, written: TypeId, read: TypeId) -> Vec<&'a str> {
        let mut renamed = HashMap::new();
        if self.name(written) == self.reader[read].name() {
            for field in fields(&self.reader[read]) {
                renamed.extend(field.aliases.iter().map(|alias| (alias, &field.name)));
            }
        }
        let names = fields(&self.writer[written])
            .iter()
            .map(|field| &field.name);
        names
            .map(|name| renamed.get(name).unwrap_or(&name).as_str())
            .collect()
    }

    /// For each field of the reader's record, the number of the writer's, unless it has a default.
    pub(super) fn origins(
        self,
        written: TypeId,
        read: TypeId,
    ) -> Result<Vec<Option<usize>>, String> {
        let mut numbers = HashMap::new();
        for (number, name) in self.field_names(written, read).into_iter().enumerate() {
            if numbers.insert(name, number).is_some() {
                return Err(format!("an alias gives two fields the name {name:?}"));
            }
        }
        let origin = |field: &RecordField| match numbers.get(&*field.name) {
            None if field.default.is_none() => Err(format!(
                "field {:?} was not written, and has no default",
                field.name
            )),
            number => Ok(number.copied()),
        };
        fields(&self.reader[read]).iter().map(origin).collect()
    }

    /// Whether the types match, whatever the types inside them.
    pub(super) fn match_at_top(self, written: TypeId, read: TypeId, depth: usize) -> bool {
        match (&self.writer[written], &self.reader[read]) {
            (Type::Union(_), _) => true,
            (_, Type::Union(_)) => self.branch_for(written, read, depth).is_some(),
            (Type::Record { .. }, Type::Record { .. }) => self.origins(written, read).is_ok(),
            (Type::Enum { .. }, Type::Enum { .. }) => self.share_short_name(written, read),
            (Type::Fixed { size, .. }, Type::Fixed { size: wanted, .. }) => {
                size == wanted && self.share_short_name(written, read)
            }
            (own, wanted) => is_same_kind(own, wanted) || is_promoted(own, wanted),
        }
    }

    /// The branch of the same type and name, else a record that suits, else the first promotion.
    pub(super) fn branch_for(self, written: TypeId, union: TypeId, depth: usize) -> Option<usize> {
        let own = &self.writer[written];
        let branches = || self.reader.choices(&union).iter().copied().enumerate();
        let suiting = || {
            let is_tried = depth < MAX_TRIAL_DEPTH && matches!(own, Type::Record { .. });
            let suits =
                |(_, read): &(_, _)| is_tried && self.fields_match(written, *read, depth + 1);
            branches().filter(suits).reduce(|first, later| {
                match self.share_short_name(written, later.1) {
                    true => later,
                    false => first,
                }
            })
        };
        (branches().find(|(_, read)| self.is_namesake(written, *read)))
            .or_else(suiting)
            .or_else(|| branches().find(|(_, read)| is_promoted(own, &self.reader[*read])))
            .map(|(index, _)| index)
    }

    pub(super) fn is_namesake(self, written: TypeId, read: TypeId) -> bool {
        let wanted = &self.reader[read];
        is_same_kind(&self.writer[written], wanted) && self.name(written) == wanted.name()
    }

    fn fields_match(self, written: TypeId, read: TypeId, depth: usize) -> bool {
        let (own, wanted) = (fields(&self.writer[written]), &self.reader[read]);
        let matches = |(origin, field): (Option<usize>, &RecordField)| {
            origin.is_none_or(|number| self.match_at_top(own[number].type_id, field.type_id, depth))
        };
        matches!(wanted, Type::Record { .. })
            && (self.origins(written, read))
                .is_ok_and(|origins| origins.into_iter().zip(fields(wanted)).all(matches))
    }

    /// Whether the types differ in nothing but namespaces and annotations, all the way down.
    pub(super) fn are_equivalent(self, written: TypeId, read: TypeId) -> bool {
        let (mut to_do, mut seen) = (vec![(written, read)], HashSet::new());
        while let Some((written, read)) = to_do.pop() {
            let (own, wanted) = (&self.writer[written], &self.reader[read]);
            let is_alike = match (own, wanted) {
                (Type::Fixed { size, .. }, Type::Fixed { size: other, .. }) => size == other,
                (Type::Enum { symbols, .. }, Type::Enum { symbols: other, .. }) => symbols == other,
                (Type::Record { .. }, Type::Record { fields, .. }) => {
                    (self.field_names(written, read).into_iter())
                        .eq(fields.iter().map(|f| &*f.name))
                }
                _ => is_same_kind(own, wanted),
            };
            let parts = [own.parts(), wanted.parts()];
            if !is_alike
                || !self.share_short_name(written, read)
                || parts[0].len() != parts[1].len()
            {
                return false;
            }
            let [own, wanted] = parts;
            to_do.extend(
                own.into_iter()
                    .zip(wanted)
                    .filter(|pair| seen.insert(*pair)),
            );
        }
        true
    }
}

pub(super) fn fields(kind: &Type) -> &[RecordField] {
    match kind {
        Type::Record { fields, .. } => fields,
        _ => &[],
    }
}

pub(super) fn number(kind: &Type) -> Option<Number> {
    match kind {
        Type::Int(_) => Some(Number::Int),
        Type::Long(_) => Some(Number::Long),
        Type::Float => Some(Number::Float),
        Type::Double => Some(Number::Double),
        _ => None,
    }
}

fn is_same_kind(own: &Type, wanted: &Type) -> bool {
    std::mem::discriminant(own) == std::mem::discriminant(wanted)
}

fn is_promoted(own: &Type, wanted: &Type) -> bool {
    matches!(
        (own, wanted),
        (Type::String, Type::Bytes(_)) | (Type::Bytes(_), Type::String)
    ) || (number(own).zip(number(wanted))).is_some_and(|(from, to)| from < to)
}
