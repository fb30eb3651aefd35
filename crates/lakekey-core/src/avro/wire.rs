//! Avro's binary primitives, read as Java's `BinaryDecoder` reads them.
//!
//! Each reader takes the remaining bytes and returns those after the value. Inlining is forced only
//! in optimised builds, because in debug builds it enlarges the stack frames of the recursive walk.

/// What is wrong with the bytes of a datum.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Fault {
    #[error("is cut short")]
    CutShort,
    #[error("has a number with too many bytes")]
    LongNumber,
    #[error("has a negative length")]
    NegativeLength,
    #[error("has a union branch that its schema lacks")]
    Branch,
    #[error("has an enum symbol that its schema lacks")]
    Symbol,
    #[error("has an impossible count of items")]
    Count,
    #[error("is nested more than {MAX_VALUE_DEPTH} levels deep")]
    TooDeep,
}

/// Keeps the walk of a recursive type within the stack.
pub(crate) const MAX_VALUE_DEPTH: usize = 500;

pub(crate) const INT_BYTES: usize = 5;
pub(crate) const LONG_BYTES: usize = 10;

type Read<'a, T> = Result<(T, &'a [u8]), Fault>;

#[cfg_attr(not(debug_assertions), inline(always))]
fn varint<const MAX: usize>(bytes: &[u8]) -> Read<'_, u64> {
    match bytes {
        [byte @ ..0x80, rest @ ..] => Ok((u64::from(*byte), rest)),
        _ => {
            let mut bits = 0;
            for index in 0..MAX {
                let byte = *bytes.get(index).ok_or(Fault::CutShort)?;
                bits |= u64::from(byte & 0x7f) << (7 * index);
                if byte < 0x80 {
                    return Ok((bits, &bytes[index + 1..]));
                }
            }
            Err(Fault::LongNumber)
        }
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn int(bytes: &[u8]) -> Read<'_, i32> {
    let (bits, rest) = varint::<INT_BYTES>(bytes)?;
    // Java drops what does not fit in 32 bits.
    let bits = bits as u32;
    Ok(((bits >> 1) as i32 ^ -((bits & 1) as i32), rest))
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn long(bytes: &[u8]) -> Read<'_, i64> {
    let (bits, rest) = varint::<LONG_BYTES>(bytes)?;
    Ok(((bits >> 1) as i64 ^ -((bits & 1) as i64), rest))
}

/// Skips a number of at most `MAX` bytes. Finding its end within one 64-bit word avoids a branch on
/// its length, which varies too much from record to record to be predicted.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn skip_number<const MAX: usize>(bytes: &[u8]) -> Result<&[u8], Fault> {
    if let Some(word) = bytes.first_chunk::<8>() {
        let ends = !u64::from_le_bytes(*word) & 0x8080_8080_8080_8080;
        let last = ends.trailing_zeros() as usize / 8;
        if last < MAX.min(8) {
            return Ok(&bytes[last + 1..]);
        }
    }
    Ok(varint::<MAX>(bytes)?.1)
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn fixed(bytes: &[u8], size: usize) -> Read<'_, &[u8]> {
    bytes.split_at_checked(size).ok_or(Fault::CutShort)
}

/// A `string` or `bytes`: a length, then that many bytes.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn sized(bytes: &[u8]) -> Read<'_, &[u8]> {
    let (bits, rest) = varint::<LONG_BYTES>(bytes)?;
    if bits & 1 == 1 {
        return Err(Fault::NegativeLength);
    }
    fixed(rest, usize::try_from(bits >> 1).unwrap_or(usize::MAX))
}

/// Skips a `string` or `bytes`. Most are under 64 bytes, which a test of the first byte shows.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn skip_sized(bytes: &[u8]) -> Result<&[u8], Fault> {
    if let [length, rest @ ..] = bytes
        && length & 0x81 == 0
        && let Some(rest) = rest.get(usize::from(length >> 1)..)
    {
        return Ok(rest);
    }
    skip_long_sized(bytes)
}

#[cold]
fn skip_long_sized(bytes: &[u8]) -> Result<&[u8], Fault> {
    Ok(sized(bytes)?.1)
}

/// The number of items in the next block of an array or a map; 0 ends it.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn block_count(bytes: &[u8]) -> Read<'_, u32> {
    let (count, mut rest) = long(bytes)?;
    if count < 0 {
        // The block's size in bytes follows. Java ignores it and reads the items.
        rest = long(rest)?.1;
    }
    match i32::try_from(count) {
        Ok(count) => Ok((count.unsigned_abs(), rest)),
        Err(_) => Err(Fault::Count),
    }
}

/// Appends an `int` or a `long`, which are written alike.
pub fn put_long(out: &mut Vec<u8>, value: i64) {
    let mut bits = ((value << 1) ^ (value >> 63)) as u64;
    while bits >= 0x80 {
        out.push(bits as u8 | 0x80);
        bits >>= 7;
    }
    out.push(bits as u8);
}

/// Appends a `string` or `bytes`.
pub fn put_sized(out: &mut Vec<u8>, bytes: &[u8]) {
    put_long(out, bytes.len() as i64);
    out.extend_from_slice(bytes);
}
