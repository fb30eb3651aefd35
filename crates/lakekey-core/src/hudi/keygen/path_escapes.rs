//! Rewrites the last value of a partition path in place.

use crate::hudi::options::release::SlashDates;

/// Escapes `path[start..]` as Hive does, which differs from URL encoding.
pub(crate) fn escape(path: &mut String, start: usize) {
    const HEX: &[u8; 16] = b"0123456789ABCDEF";
    rewrite(
        path,
        start,
        |byte| matches!(byte, ..0x20 | 0x7F | b'"' | b'#' | b'%' | b'\'' | b'*' | b'/' | b':' | b'=' | b'?' | b'['..=b'^' | b'{'),
        |path, byte| {
            path.extend(
                [
                    b'%',
                    HEX[usize::from(byte >> 4)],
                    HEX[usize::from(byte & 15)],
                ]
                .map(char::from),
            )
        },
    );
}

pub(super) fn dashes_to_slashes(path: &mut String, start: usize, slashes: SlashDates) {
    if slashes == SlashDates::Always
        || path[start..]
            .split('-')
            .all(|level| !matches!(level, "" | "." | ".."))
    {
        rewrite(path, start, |byte| byte == b'-', |path, _| path.push('/'));
    }
}

/// Replaces some ASCII bytes of `path[start..]`. The result is built at the end of the string, so
/// that no other buffer is allocated.
#[inline]
fn rewrite(
    path: &mut String,
    start: usize,
    is_replaced: impl Fn(u8) -> bool,
    replace: impl Fn(&mut String, u8),
) {
    let end = path.len();
    let mut copied = start;
    for i in start..end {
        let byte = path.as_bytes()[i];
        if is_replaced(byte) {
            path.extend_from_within(copied..i);
            replace(path, byte);
            copied = i + 1;
        }
    }
    if copied > start {
        path.extend_from_within(copied..end);
        path.drain(start..end);
    }
}
