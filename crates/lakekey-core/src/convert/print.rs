//! Reads an Avro datum as JSON, in the spelling that a converter reads back.

use std::borrow::Cow;
use std::ops::Range;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use num_bigint::BigInt;

use super::converter::Converter;
use super::numbers::BigDecimal;
use super::times;
use super::types::JsonTypes;
use crate::avro::schema::{Annotation, Type, TypeId};
use crate::avro::{Schema, wire};
use crate::java::number::MAX_DECIMAL_BYTES;
use crate::json::Json;

const MAX_DEPTH: usize = 300;
/// An array of nulls takes no bytes for its items, so a few bytes can claim billions.
const MAX_VALUES: usize = 4_000_000;

pub(crate) struct Printer<'a> {
    schema: &'a Schema,
    /// `None` spells values as a file of records may: bytes as Avro's own JSON has them.
    converter: Option<Converter>,
    /// If set, a required member that is null is given a blank value.
    types: Option<&'a JsonTypes>,
    values: usize,
}

/// The type and the place of the field that `steps` lead to, with the index of its union.
pub(crate) fn locate(
    schema: &Schema,
    datum: &[u8],
    steps: &[String],
) -> Option<(TypeId, Range<usize>)> {
    let mut printer = Printer::new(schema, None);
    let mut id = schema.root();
    let mut rest = datum;
    for step in steps {
        id = branch(schema, id, &mut rest)?;
        let mut fields = schema.fields_in(id);
        id = loop {
            let field = fields.next()?;
            if field.name == *step {
                break field.type_id;
            }
            printer.value(field.type_id, &mut rest, 0)?;
        };
    }
    let start = datum.len() - rest.len();
    printer.value(id, &mut rest, 0)?;
    Some((id, start..datum.len() - rest.len()))
}

/// The type that the next value has, which for a union is the branch that it names.
fn branch(schema: &Schema, id: TypeId, bytes: &mut &[u8]) -> Option<TypeId> {
    match &schema[id] {
        Type::Union(branches) => branches.get(take(bytes, wire::int)? as usize).copied(),
        _ => Some(id),
    }
}

fn take<'d, T, E>(
    bytes: &mut &'d [u8],
    read: impl FnOnce(&'d [u8]) -> Result<(T, &'d [u8]), E>,
) -> Option<T> {
    let (value, rest) = read(bytes).ok()?;
    *bytes = rest;
    Some(value)
}

impl<'a> Printer<'a> {
    pub(crate) fn new(schema: &'a Schema, converter: Option<Converter>) -> Self {
        Self {
            schema,
            converter,
            types: None,
            values: 0,
        }
    }

    pub(crate) fn with_required_members(self, types: Option<&'a JsonTypes>) -> Self {
        Self { types, ..self }
    }

    /// What stands for the null in a record's field.
    fn blank(&self, record: TypeId, field: usize, depth: usize) -> Option<Json<'a>> {
        let member = self
            .types
            .and_then(|types| types.records.get(record)?.list.get(field));
        let Some(member) = member.filter(|member| member.is_required) else {
            return Some(Json::Null);
        };
        let datum = self.schema.blank(member.kind)?;
        let mut printer = Printer { ..*self };
        Some(
            printer
                .value(member.kind, &mut &datum[..], depth)?
                .to_static(),
        )
    }

    /// `None` if the bytes are no value of that type, or one of an unreasonable size.
    pub(crate) fn print(mut self, id: TypeId, mut bytes: &'a [u8]) -> Option<Json<'a>> {
        self.value(id, &mut bytes, 0)
    }

    fn value(&mut self, id: TypeId, bytes: &mut &'a [u8], depth: usize) -> Option<Json<'a>> {
        self.values += 1;
        if depth > MAX_DEPTH || self.values > MAX_VALUES {
            return None;
        }
        let schema = self.schema;
        let mut fixed = |size| take(bytes, |bytes| wire::fixed(bytes, size));
        Some(match &schema[id] {
            Type::Null => Json::Null,
            Type::Boolean => Json::Boolean(fixed(1)? == [1]),
            Type::Float => real(format!(
                "{:?}",
                f32::from_le_bytes(*fixed(4)?.first_chunk()?)
            )),
            Type::Double => real(format!(
                "{:?}",
                f64::from_le_bytes(*fixed(8)?.first_chunk()?)
            )),
            Type::Fixed {
                size, annotation, ..
            } => self.binary(fixed(*size)?, *annotation, true),
            Type::Bytes(annotation) => self.binary(take(bytes, wire::sized)?, *annotation, false),
            Type::Int(annotation) => self.integer(take(bytes, wire::int)?.into(), *annotation),
            Type::Long(annotation) => self.integer(take(bytes, wire::long)?, *annotation),
            Type::String => Json::String(String::from_utf8_lossy(take(bytes, wire::sized)?)),
            Type::Enum { symbols, .. } => {
                Json::String(symbols.get(take(bytes, wire::int)? as usize)?.into())
            }
            Type::Union(_) => self.value(branch(schema, id, bytes)?, bytes, depth)?,
            Type::Record { fields, .. } => {
                let mut members = Vec::new();
                for (index, field) in fields.iter().enumerate() {
                    let value = match self.value(field.type_id, bytes, depth + 1)? {
                        Json::Null => self.blank(id, index, depth + 1)?,
                        value => value,
                    };
                    members.push((Cow::from(&field.name), value));
                }
                Json::Object(members)
            }
            Type::Array(item) => {
                Json::Array(blocks(bytes, |bytes| self.value(*item, bytes, depth + 1))?)
            }
            Type::Map(item) => Json::Object(blocks(bytes, |bytes| {
                let name = String::from_utf8_lossy(take(bytes, wire::sized)?);
                Some((name, self.value(*item, bytes, depth + 1)?))
            })?),
        })
    }

    fn integer(&self, number: i64, annotation: Annotation) -> Json<'a> {
        match self
            .converter
            .and_then(|converter| times::text_of(number, annotation, converter))
        {
            Some(text) => Json::String(text.into()),
            None => Json::Number(number.to_string().into()),
        }
    }

    fn binary(&self, bytes: &'a [u8], annotation: Annotation, is_fixed: bool) -> Json<'a> {
        if let Annotation::Decimal { scale, .. } = annotation
            && !matches!(
                self.converter,
                Some(Converter::HudiUntyped | Converter::Connect)
            )
            && (1..=MAX_DECIMAL_BYTES).contains(&bytes.len())
            && scale as usize <= MAX_DECIMAL_BYTES
        {
            let unscaled = BigInt::from_signed_bytes_be(bytes);
            let digits = BigDecimal {
                unscaled,
                scale: scale.into(),
            }
            .plain()
            .into();
            return match self.converter {
                Some(Converter::HudiTyped) => Json::String(digits),
                _ => Json::Number(digits),
            };
        }
        match self.converter {
            None => Json::String(bytes.iter().copied().map(char::from).collect()),
            Some(converter) if !converter.is_hudi() => {
                Json::String(BASE64_STANDARD.encode(bytes).into())
            }
            Some(_) if is_fixed => Json::Array(
                bytes
                    .iter()
                    .map(|byte| Json::Number(byte.to_string().into()))
                    .collect(),
            ),
            Some(_) => Json::String(String::from_utf8_lossy(bytes)),
        }
    }
}

/// JSON has no numbers that are not finite, so those are quoted, as Jackson writes them.
fn real(text: String) -> Json<'static> {
    match &*text {
        "NaN" | "inf" | "-inf" => Json::String(text.replace("inf", "Infinity").into()),
        _ => Json::Number(text.into()),
    }
}

fn blocks<'d, T>(
    bytes: &mut &'d [u8],
    mut item: impl FnMut(&mut &'d [u8]) -> Option<T>,
) -> Option<Vec<T>> {
    let mut items = Vec::new();
    while let count @ 1.. = take(bytes, wire::block_count)? {
        for _ in 0..count {
            items.push(item(bytes)?);
        }
    }
    Some(items)
}
