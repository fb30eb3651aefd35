//! Java's rules for matching a writer's types, fields and branches with a reader's.

use std::collections::{HashMap, HashSet};

use super::action::NumberType;
use crate::avro::names::split_name;
use crate::avro::schema::{RecordField, Schema, Type, TypeId};

/// How many levels of records are compared when a branch has another name than the record.
const MAX_TRIAL_DEPTH: usize = 4;

/// In every method, `written` is a type of the writer schema and `read` of the reader schema.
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

    /// The names of a writer's fields. Aliases apply only if both records have the same full name.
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

    /// For each of the reader's fields, the index of the writer's, or `None` if the default
    /// applies.
    pub(super) fn writer_positions(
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
        let position = |field: &RecordField| match numbers.get(&*field.name) {
            None if field.default.is_none() => Err(format!(
                "field {:?} was not written, and has no default",
                field.name
            )),
            number => Ok(number.copied()),
        };
        fields(&self.reader[read]).iter().map(position).collect()
    }

    /// Whether the types match, ignoring the types nested in them.
    pub(super) fn match_at_top(self, written: TypeId, read: TypeId, depth: usize) -> bool {
        match (&self.writer[written], &self.reader[read]) {
            (Type::Union(_), _) => true,
            (_, Type::Union(_)) => self.branch_for(written, read, depth).is_some(),
            (Type::Record { .. }, Type::Record { .. }) => {
                self.writer_positions(written, read).is_ok()
            }
            (Type::Enum { .. }, Type::Enum { .. }) => self.share_short_name(written, read),
            (
                Type::Fixed { size, .. },
                Type::Fixed {
                    size: reader_size, ..
                },
            ) => size == reader_size && self.share_short_name(written, read),
            (writer_type, reader_type) => {
                is_same_kind(writer_type, reader_type) || is_promoted(writer_type, reader_type)
            }
        }
    }

    /// Chooses the reader's branch: the one with the same type and name, or else a compatible
    /// record, or else the first promotion.
    pub(super) fn branch_for(self, written: TypeId, union: TypeId, depth: usize) -> Option<usize> {
        let writer_type = &self.writer[written];
        let branches = || self.reader.choices(&union).iter().copied().enumerate();
        branches()
            .find(|(_, read)| self.has_same_name(written, *read))
            .or_else(|| self.compatible_record(written, union, depth))
            .or_else(|| branches().find(|(_, read)| is_promoted(writer_type, &self.reader[*read])))
            .map(|(index, _)| index)
    }

    /// Of the branches whose fields match a record's: the last with its short name, or the first.
    fn compatible_record(
        self,
        written: TypeId,
        union: TypeId,
        depth: usize,
    ) -> Option<(usize, TypeId)> {
        if depth >= MAX_TRIAL_DEPTH || !matches!(self.writer[written], Type::Record { .. }) {
            return None;
        }
        let mut found = None;
        for (index, &read) in self.reader.choices(&union).iter().enumerate() {
            if self.fields_match(written, read, depth + 1)
                && (found.is_none() || self.share_short_name(written, read))
            {
                found = Some((index, read));
            }
        }
        found
    }

    pub(super) fn has_same_name(self, written: TypeId, read: TypeId) -> bool {
        let reader_type = &self.reader[read];
        is_same_kind(&self.writer[written], reader_type) && self.name(written) == reader_type.name()
    }

    fn fields_match(self, written: TypeId, read: TypeId, depth: usize) -> bool {
        let writer_fields = fields(&self.writer[written]);
        let reader_type = &self.reader[read];
        let matches = |(position, field): (Option<usize>, &RecordField)| {
            position.is_none_or(|number| {
                self.match_at_top(writer_fields[number].type_id, field.type_id, depth)
            })
        };
        matches!(reader_type, Type::Record { .. })
            && self
                .writer_positions(written, read)
                .is_ok_and(|writer_positions| {
                    writer_positions
                        .into_iter()
                        .zip(fields(reader_type))
                        .all(matches)
                })
    }

    /// Whether the types differ in nothing but namespaces and annotations, all the way down.
    pub(super) fn are_equivalent(self, written: TypeId, read: TypeId) -> bool {
        let mut pending = vec![(written, read)];
        let mut seen = HashSet::new();
        while let Some((written, read)) = pending.pop() {
            let writer_type = &self.writer[written];
            let reader_type = &self.reader[read];
            let is_alike = match (writer_type, reader_type) {
                (Type::Fixed { size, .. }, Type::Fixed { size: other, .. }) => size == other,
                (Type::Enum { symbols, .. }, Type::Enum { symbols: other, .. }) => symbols == other,
                (Type::Record { .. }, Type::Record { fields, .. }) => self
                    .field_names(written, read)
                    .into_iter()
                    .eq(fields.iter().map(|f| &*f.name)),
                _ => is_same_kind(writer_type, reader_type),
            };
            let writer_parts = writer_type.parts();
            let reader_parts = reader_type.parts();
            if !is_alike
                || !self.share_short_name(written, read)
                || writer_parts.len() != reader_parts.len()
            {
                return false;
            }
            pending.extend(
                writer_parts
                    .into_iter()
                    .zip(reader_parts)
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

pub(super) fn number(kind: &Type) -> Option<NumberType> {
    match kind {
        Type::Int(_) => Some(NumberType::Int),
        Type::Long(_) => Some(NumberType::Long),
        Type::Float => Some(NumberType::Float),
        Type::Double => Some(NumberType::Double),
        _ => None,
    }
}

fn is_same_kind(writer_type: &Type, reader_type: &Type) -> bool {
    std::mem::discriminant(writer_type) == std::mem::discriminant(reader_type)
}

fn is_promoted(writer_type: &Type, reader_type: &Type) -> bool {
    matches!(
        (writer_type, reader_type),
        (Type::String, Type::Bytes(_)) | (Type::Bytes(_), Type::String)
    ) || number(writer_type)
        .zip(number(reader_type))
        .is_some_and(|(from, to)| from < to)
}
