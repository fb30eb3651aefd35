//! `java.lang.String`, where it differs from Rust's `str`.

/// `String.trim`: removes everything up to U+0020, and no other white space.
pub(crate) fn trim(text: &str) -> &str {
    text.trim_matches(|c| c <= ' ')
}

/// `String.split` on one character: trailing empty pieces vanish, but an empty text is one piece.
pub(crate) fn split(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let kept = text.trim_end_matches(separator);
    let only_separators = kept.is_empty() && !text.is_empty();
    kept.split(separator).skip(usize::from(only_separators))
}

/// `Boolean.parseBoolean`, which reads anything it does not know as false.
pub(crate) fn is_true(text: &str) -> bool {
    text.eq_ignore_ascii_case("true")
}

/// `String.hashCode`, which runs over UTF-16 code units.
pub(crate) fn hash(text: &str) -> i32 {
    text.encode_utf16().fold(0, |hash: i32, unit| {
        hash.wrapping_mul(31).wrapping_add(i32::from(unit))
    })
}

/// Appends `new String(bytes, UTF_8)`.
#[inline(always)]
pub(crate) fn push_utf8(out: &mut String, bytes: &[u8]) {
    // Most keys are short ASCII, for which a loop beats the calls that validate and copy.
    if bytes.len() <= 16 && bytes.is_ascii() {
        return out.extend(bytes.iter().map(|byte| char::from(byte & 0x7F)));
    }
    match std::str::from_utf8(bytes) {
        Ok(text) => out.push_str(text),
        Err(_) => push_malformed_utf8(out, bytes),
    }
}

#[cold]
fn push_malformed_utf8(out: &mut String, mut bytes: &[u8]) {
    while let Some(chunk) = bytes.utf8_chunks().next() {
        out.push_str(chunk.valid());
        bytes = &bytes[chunk.valid().len()..];
        // Java replaces an encoded surrogate with one U+FFFD, where Rust replaces each byte.
        let invalid_bytes = match bytes {
            [] => return,
            [0xED, 0xA0..=0xBF, 0x80..=0xBF, ..] => 3,
            [0xED, 0xA0..=0xBF, ..] => 2,
            _ => chunk.invalid().len(),
        };
        out.push(char::REPLACEMENT_CHARACTER);
        bytes = &bytes[invalid_bytes..];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn split_drops_only_trailing_empty_pieces() {
        let pieces = |text| split(text, ',').collect::<Vec<_>>();
        assert_eq!(pieces(",a,,b,,"), ["", "a", "", "b"]);
        assert_eq!(pieces(""), [""]);
        assert!(pieces(",,").is_empty());
    }

    #[test]
    fn trim_keeps_a_no_break_space() {
        assert_eq!(trim("\u{1} a\u{a0}\t"), "a\u{a0}");
    }

    #[test]
    fn an_encoded_surrogate_is_one_replacement_character() {
        let mut out = String::new();
        push_utf8(&mut out, b"a\xED\xA0\x80b\xFF\xE2\x82");
        assert_eq!(out, "a\u{fffd}b\u{fffd}\u{fffd}");
    }
}
