//! Reads a delete block, which is one datum of Hudi's `HoodieDeleteRecordList`.

use std::io::{Read, Seek};

use smallvec::SmallVec;

use super::blocks::{Block, int, sized};
use super::error::LogError;
use crate::table::stored::found;
use crate::table::stored::packed::{take_long, take_sized};
use crate::value::{Field, Logical, Value};

/// The branch of the ordering value's union that holds one value for each of several fields.
const ARRAY_WRAPPER: i64 = 12;

pub struct Delete<'a> {
    pub(crate) record_key: &'a [u8],
    pub(crate) ordering: SmallVec<[Field<'a>; 2]>,
}

pub fn read_deletes(
    file: &mut (impl Read + Seek),
    block: &Block,
    mut visit: impl FnMut(&Delete<'_>),
) -> Result<(), LogError> {
    let mut content = block.open(file)?;
    if let 1 | 2 = int(&mut content)? {
        return Err(LogError::Unsupported(
            "its deletes are Java objects, as Hudi wrote them before 0.14".into(),
        ));
    }
    let mut datum = Vec::new();
    sized(&mut content, &mut datum)?;
    let mut bytes = &datum[..];
    let read = for_each_item(&mut bytes, |bytes| {
        visit(&delete(bytes)?);
        Some(())
    });
    match read {
        Some(()) if bytes.is_empty() && content.limit() == 0 => Ok(()),
        _ => Err(LogError::damaged("its deletes cannot be decoded")),
    }
}

/// Walks an Avro array. Every item has at least one byte, so a false count ends with the input.
fn for_each_item<'a>(
    bytes: &mut &'a [u8],
    mut item: impl FnMut(&mut &'a [u8]) -> Option<()>,
) -> Option<()> {
    loop {
        let count = take_long(bytes)?;
        match count {
            0 => return Some(()),
            ..0 => drop(take_long(bytes)?),
            _ => {}
        }
        (0..count.unsigned_abs()).try_for_each(|_| item(bytes))?;
    }
}

fn delete<'a>(bytes: &mut &'a [u8]) -> Option<Delete<'a>> {
    let mut optional_text = || match take_long(bytes)? {
        0 => Some(&[][..]),
        1 => take_sized(bytes),
        _ => None,
    };
    let record_key = optional_text()?;
    let _partition_path = optional_text()?;
    let mut ordering = SmallVec::new();
    match take_long(bytes)? {
        // Its one field is an optional array.
        ARRAY_WRAPPER if take_long(bytes)? == 1 => for_each_item(bytes, |bytes| {
            let branch = take_long(bytes)?;
            ordering.push(wrapped(branch, bytes)?);
            Some(())
        })?,
        ARRAY_WRAPPER => {}
        branch => ordering.push(wrapped(branch, bytes)?),
    }
    Some(Delete {
        record_key,
        ordering,
    })
}

/// The value in one of the records `BooleanWrapper` to `LocalDateWrapper`.
fn wrapped<'a>(branch: i64, bytes: &mut &'a [u8]) -> Option<Field<'a>> {
    let value = match branch {
        0 => Value::Null,
        1 => Value::Boolean(*bytes.split_off_first()? == 1),
        2 | 8 | 12 => Value::Int(take_long(bytes)? as i32),
        3 | 10 | 11 => Value::Long(take_long(bytes)?),
        4 => Value::Float(f32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?)),
        5 => Value::Double(f64::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?)),
        6 | 9 => Value::Bytes(take_sized(bytes)?),
        7 => Value::String(take_sized(bytes)?),
        _ => return None,
    };
    let logical = match branch {
        8 | 12 => Logical::Date,
        9 => Logical::Decimal { scale: 15 },
        11 => Logical::TimestampMicros,
        _ => Logical::None,
    };
    Some(found(value, logical))
}
