//! Runs a resolution over one datum. Once its buffers have grown, it allocates nothing.

use std::ops::Range;

use super::action::{Action, FieldSource, NumberType, Resolution};
use crate::avro::wire::{self, Fault, MAX_VALUE_DEPTH};

/// Limits the output, since a tiny datum can hold billions of empty records that defaults fill.
const MAX_VALUES: usize = 10_000_000;
const MAX_BYTES: usize = 64 << 20;

/// Working memory, kept between records.
#[derive(Default)]
pub(crate) struct ResolutionScratch {
    out: Vec<u8>,
    /// Where in `out` the fields of the unfinished records lie.
    fields: Vec<Range<usize>>,
    values: usize,
}

/// Why the reader cannot read a datum.
#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum ResolveError<'a> {
    #[error("the Avro data {0}")]
    Damaged(#[from] Fault),
    #[error("the record does not fit the reader schema: {0}")]
    Mismatch(&'a str),
    #[error(
        "under the reader schema the record has over {MAX_VALUES} values or {} MiB",
        MAX_BYTES >> 20
    )]
    TooLarge,
}

type Rest<'d, 'r> = Result<&'d [u8], ResolveError<'r>>;

impl Resolution {
    /// The datum as if it had been written with the reader's schema.
    pub(crate) fn apply<'d>(
        &self,
        datum: &'d [u8],
        scratch: &'d mut ResolutionScratch,
    ) -> Rest<'d, '_> {
        if self.is_identity {
            return Ok(datum);
        }
        scratch.out.clear();
        scratch.fields.clear();
        scratch.values = 0;
        self.run(0, datum, scratch, 0)?;
        Ok(&scratch.out)
    }

    fn run<'d>(
        &self,
        action: usize,
        bytes: &'d [u8],
        scratch: &mut ResolutionScratch,
        depth: usize,
    ) -> Rest<'d, '_> {
        scratch.values += 1;
        if scratch.values > MAX_VALUES || scratch.out.len() > MAX_BYTES {
            return Err(ResolveError::TooLarge);
        } else if depth > MAX_VALUE_DEPTH {
            return Err(Fault::TooDeep.into());
        }
        let out = &mut scratch.out;
        match &self.actions[action] {
            Action::Fixed(size) => Ok(copy(bytes, wire::fixed(bytes, *size)?.1, out)),
            Action::Sized => Ok(copy(bytes, wire::skip_sized(bytes)?, out)),
            Action::Number { from, to } => Ok(convert(*from, *to, bytes, out)?),
            Action::Enum(symbols) => {
                let (index, rest) = wire::int(bytes)?;
                let symbol = symbols.get(index as usize).ok_or(Fault::Symbol)?.as_ref();
                wire::put_long(
                    out,
                    *symbol.map_err(|why| ResolveError::Mismatch(why))? as i64,
                );
                Ok(rest)
            }
            Action::Array(item) => self.blocks(*item, false, bytes, scratch, depth + 1),
            Action::Map(value) => self.blocks(*value, true, bytes, scratch, depth + 1),
            Action::Union {
                branches,
                keeps_index,
            } => {
                let (index, rest) = wire::int(bytes)?;
                let branch = branches.get(index as usize).ok_or(Fault::Branch)?;
                if *keeps_index {
                    wire::put_long(out, index.into());
                }
                self.run(*branch, rest, scratch, depth + 1)
            }
            Action::Branch { index, action } => {
                wire::put_long(out, *index as i64);
                self.run(*action, bytes, scratch, depth)
            }
            Action::Record { reads, sources } => {
                self.record(reads, sources, bytes, scratch, depth + 1)
            }
            Action::Fail(why) => Err(ResolveError::Mismatch(why)),
        }
    }

    fn blocks<'d>(
        &self,
        item: usize,
        has_keys: bool,
        mut bytes: &'d [u8],
        scratch: &mut ResolutionScratch,
        depth: usize,
    ) -> Rest<'d, '_> {
        loop {
            let count;
            (count, bytes) = wire::block_count(bytes)?;
            wire::put_long(&mut scratch.out, count.into());
            if count == 0 {
                return Ok(bytes);
            }
            for _ in 0..count {
                if has_keys {
                    bytes = copy(bytes, wire::skip_sized(bytes)?, &mut scratch.out);
                }
                bytes = self.run(item, bytes, scratch, depth)?;
            }
        }
    }

    /// Reads the fields in the writer's order, and then replaces them with the reader's.
    fn record<'d>(
        &self,
        reads: &[usize],
        sources: &[FieldSource],
        mut bytes: &'d [u8],
        scratch: &mut ResolutionScratch,
        depth: usize,
    ) -> Rest<'d, '_> {
        let start = scratch.out.len();
        let first = scratch.fields.len();
        for &read in reads {
            let at = scratch.out.len();
            bytes = self.run(read, bytes, scratch, depth)?;
            scratch.fields.push(at..scratch.out.len());
        }
        let ResolutionScratch { out, fields, .. } = scratch;
        let end = out.len();
        for source in sources {
            match source {
                FieldSource::Written(number) => {
                    out.extend_from_within(fields[first + number].clone())
                }
                FieldSource::Default(datum) => out.extend_from_slice(datum),
            }
        }
        out.drain(start..end);
        fields.truncate(first);
        Ok(bytes)
    }
}

/// Appends what `bytes` has before `rest`.
fn copy<'d>(bytes: &[u8], rest: &'d [u8], out: &mut Vec<u8>) -> &'d [u8] {
    out.extend_from_slice(&bytes[..bytes.len() - rest.len()]);
    rest
}

fn convert<'d>(
    from: NumberType,
    to: NumberType,
    bytes: &'d [u8],
    out: &mut Vec<u8>,
) -> Result<&'d [u8], Fault> {
    let (whole, rest) = match (from, to) {
        (NumberType::Int, _) => wire::int(bytes).map(|(value, rest)| (value.into(), rest))?,
        (NumberType::Long, _) => wire::long(bytes)?,
        (NumberType::Float, NumberType::Double) => {
            let (value, rest) = bytes.split_first_chunk().ok_or(Fault::CutShort)?;
            out.extend(f64::from(f32::from_le_bytes(*value)).to_le_bytes());
            return Ok(rest);
        }
        (NumberType::Float, _) => return Ok(copy(bytes, wire::fixed(bytes, 4)?.1, out)),
        (NumberType::Double, _) => return Ok(copy(bytes, wire::fixed(bytes, 8)?.1, out)),
    };
    match to {
        NumberType::Int | NumberType::Long => wire::put_long(out, whole),
        NumberType::Float => out.extend((whole as f32).to_le_bytes()),
        NumberType::Double => out.extend((whole as f64).to_le_bytes()),
    }
    Ok(rest)
}
