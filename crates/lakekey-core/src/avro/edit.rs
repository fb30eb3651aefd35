//! Gives some columns of a record new values. The other columns keep their bytes.

use super::blank::ValueWriter;
use super::schema::{Schema, Type, TypeId};
use super::wire;
use crate::value::{Logical, Value};

const MAX_DEPTH: usize = 1000;

/// A dotted name, and what its column is to hold.
pub(crate) type Edit<'a> = (&'a str, NewValue<'a>);

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum NewValue<'a> {
    Scalar(Value<'a>, Logical),
    /// The encoded fields of a record of the column's own type.
    Record(&'a [u8]),
}

impl NewValue<'_> {
    pub(crate) const NULL: Self = Self::Scalar(Value::Null, Logical::None);
}

impl Schema {
    /// Appends the record `original` of the type `record`, with `edits` applied. Without an
    /// original, the other columns are null if they may be, and otherwise zero or empty.
    ///
    /// An edit of a column that the record lacks is ignored. `None` if a column cannot hold its new
    /// value.
    pub(crate) fn edit(
        &self,
        record: TypeId,
        original: Option<&[u8]>,
        edits: &[Edit<'_>],
        out: &mut Vec<u8>,
    ) -> Option<()> {
        let mut rest = original;
        for field in self.fields_in(record) {
            let id = field.type_id;
            let mut old = None;
            if let Some(bytes) = &mut rest {
                old = Some(self.split_value(id, bytes)?);
            }
            let own = edits.iter().find(|(name, _)| *name == field.name);
            let nested: Vec<_> = edits
                .iter()
                .filter_map(|(name, new)| {
                    Some((name.strip_prefix(&field.name)?.strip_prefix('.')?, *new))
                })
                .collect();
            match (own, old) {
                (Some((_, new)), _) => self.put_new(id, *new, out)?,
                _ if !nested.is_empty() => self.edit_nested(id, old, &nested, out)?,
                (None, Some(bytes)) => out.extend_from_slice(bytes),
                (None, None) => ValueWriter::new(self, out).put_zero(id)?,
            }
        }
        Some(())
    }

    /// Null if the type allows it, and otherwise zero or an empty value.
    pub(crate) fn blank(&self, id: TypeId) -> Option<Vec<u8>> {
        let mut datum = Vec::new();
        ValueWriter::new(self, &mut datum).put_zero(id)?;
        Some(datum)
    }

    /// The type and the encoded fields of the record in a top-level column, unless it is null.
    pub(crate) fn record_in<'d>(
        &self,
        mut datum: &'d [u8],
        column: &str,
    ) -> Option<(TypeId, &'d [u8])> {
        for field in self.fields_in(self.root) {
            let value = self.split_value(field.type_id, &mut datum)?;
            if field.name == column {
                return self.open_record(field.type_id, value);
            }
        }
        None
    }

    fn put_new(&self, id: TypeId, new: NewValue<'_>, out: &mut Vec<u8>) -> Option<()> {
        match new {
            NewValue::Scalar(value, logical) => {
                ValueWriter::new(self, out).put_value(id, value, logical)
            }
            NewValue::Record(fields) => {
                self.put_record_branch(id, out)?;
                out.extend_from_slice(fields);
                Some(())
            }
        }
    }

    fn edit_nested(
        &self,
        id: TypeId,
        old: Option<&[u8]>,
        edits: &[Edit<'_>],
        out: &mut Vec<u8>,
    ) -> Option<()> {
        let start = out.len();
        let edited = self.put_record_branch(id, out).and_then(|record| {
            let old = old.and_then(|bytes| self.open_record(id, bytes));
            let fields = old.filter(|(of, _)| *of == record).map(|(_, bytes)| bytes);
            self.edit(record, fields, edits, out)
        });
        if edited.is_some() {
            return edited;
        }
        // A required field reads as null when its parent is null.
        out.truncate(start);
        let are_null = edits.iter().all(|(_, new)| *new == NewValue::NULL);
        are_null.then(|| self.put_new(id, NewValue::NULL, out))?
    }

    /// Selects the record branch if the type is a union, and returns the record's type.
    fn put_record_branch(&self, id: TypeId, out: &mut Vec<u8>) -> Option<TypeId> {
        let choices = self.choices(&id);
        let is_record = |choice: &TypeId| matches!(self[*choice], Type::Record { .. });
        let index = choices.iter().position(is_record)?;
        if matches!(self[id], Type::Union(_)) {
            wire::put_long(out, index as i64);
        }
        Some(choices[index])
    }

    fn open_record<'d>(&self, id: TypeId, value: &'d [u8]) -> Option<(TypeId, &'d [u8])> {
        match &self[id] {
            Type::Record { .. } => Some((id, value)),
            Type::Union(branches) => {
                let (index, rest) = wire::int(value).ok()?;
                self.open_record(*branches.get(index as usize)?, rest)
            }
            _ => None,
        }
    }

    /// Takes one value off the front of `bytes`.
    pub(super) fn split_value<'d>(&self, id: TypeId, bytes: &mut &'d [u8]) -> Option<&'d [u8]> {
        let length = bytes.len() - self.skip(id, bytes, 0)?.len();
        bytes.split_off(..length)
    }

    fn skip<'d>(&self, id: TypeId, bytes: &'d [u8], depth: usize) -> Option<&'d [u8]> {
        let depth = depth + 1;
        match &self[id] {
            _ if depth > MAX_DEPTH => None,
            _ if self.is_zero_sized(id) => Some(bytes),
            Type::Null => Some(bytes),
            Type::Boolean => bytes.get(1..),
            Type::Float => bytes.get(4..),
            Type::Double => bytes.get(8..),
            Type::Fixed { size, .. } => bytes.get(*size..),
            Type::Int(_) | Type::Long(_) | Type::Enum { .. } => Some(wire::long(bytes).ok()?.1),
            Type::String | Type::Bytes(_) => wire::skip_sized(bytes).ok(),
            Type::Record { fields, .. } => fields
                .iter()
                .try_fold(bytes, |rest, field| self.skip(field.type_id, rest, depth)),
            Type::Union(branches) => {
                let (index, rest) = wire::int(bytes).ok()?;
                self.skip(*branches.get(index as usize)?, rest, depth)
            }
            Type::Array(item) => self.skip_blocks(*item, false, bytes, depth),
            Type::Map(item) => self.skip_blocks(*item, true, bytes, depth),
        }
    }

    fn skip_blocks<'d>(
        &self,
        item: TypeId,
        has_keys: bool,
        bytes: &'d [u8],
        depth: usize,
    ) -> Option<&'d [u8]> {
        let takes_bytes = has_keys || !self.is_zero_sized(item);
        let (mut count, mut rest) = wire::block_count(bytes).ok()?;
        while count > 0 {
            for _ in (0..count).take_while(|_| takes_bytes) {
                if has_keys {
                    rest = wire::skip_sized(rest).ok()?;
                }
                rest = self.skip(item, rest, depth)?;
            }
            (count, rest) = wire::block_count(rest).ok()?;
        }
        Some(rest)
    }
}
