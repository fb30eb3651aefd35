//! The format of `java.util.Properties`.

const BLANKS: [char; 3] = [' ', '\t', '\x0C'];

/// The text of a file. The format is UTF-8 if the bytes are valid UTF-8 and otherwise ISO 8859-1,
/// as in Java's `PropertyResourceBundle`.
pub fn decode(file: &[u8]) -> String {
    crate::text::decode(file)
        .unwrap_or_else(|latin1| encoding_rs::mem::decode_latin1(latin1.as_bytes()).into_owned())
}

/// The entries of a file, in order and with any duplicates.
pub fn parse(text: &str) -> Result<Vec<(String, String)>, String> {
    let text = text.replace("\r\n", "\n");
    let mut lines = (1..).zip(
        text.split(['\n', '\r'])
            .map(|line| line.trim_start_matches(BLANKS)),
    );
    let mut entries = Vec::new();
    while let Some((number, line)) = lines.next() {
        // A lone backslash continues nothing, so the next line may still be a comment.
        if line.is_empty() || line == "\\" || line.starts_with(['#', '!']) {
            continue;
        }
        let mut joined = line.to_owned();
        let mut last = line;
        while (last.len() - last.trim_end_matches('\\').len()) % 2 == 1 {
            joined.pop();
            last = lines.next().map_or("", |(_, line)| line);
            joined.push_str(last);
        }
        let (key, value) = split_entry(&joined);
        let entry = unescape(key).zip(unescape(value));
        entries.push(entry.ok_or_else(|| {
            format!("line {number}: \\u needs four hex digits; for a backslash itself, write \\\\")
        })?);
    }
    Ok(entries)
}

fn split_entry(line: &str) -> (&str, &str) {
    let mut escaped = false;
    let end = line.find(|c| {
        let ends_key = !escaped && (c == '=' || c == ':' || BLANKS.contains(&c));
        escaped = !escaped && c == '\\';
        ends_key
    });
    let (key, rest) = line.split_at(end.unwrap_or(line.len()));
    let rest = rest.trim_start_matches(BLANKS);
    (
        key,
        rest.strip_prefix(['=', ':'])
            .unwrap_or(rest)
            .trim_start_matches(BLANKS),
    )
}

fn unescape(text: &str) -> Option<String> {
    // Collects UTF-16 units, since a character above U+FFFF is written as two escapes.
    let mut units = Vec::with_capacity(text.len());
    let mut chars = text.chars();
    while let Some(mut c) = chars.next() {
        if c == '\\' {
            c = match chars.next()? {
                'u' => {
                    let unit =
                        (0..4).try_fold(0, |n, _| Some(n * 16 + chars.next()?.to_digit(16)?));
                    units.push(unit? as u16);
                    continue;
                }
                't' => '\t',
                'n' => '\n',
                'r' => '\r',
                'f' => '\x0C',
                other => other,
            };
        }
        units.extend_from_slice(c.encode_utf16(&mut [0; 2]));
    }
    Some(String::from_utf16_lossy(&units))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn separators_comments_and_continuations_are_javas() {
        let text =
            "# no \\\na=1\r\n ! no\rb : 2 \nc 3\nd\ne==\\\n   # x\\\\\nf\\ g\\:=\\u00e9\\t\\q\\";
        let expected = [
            ("a", "1"),
            ("b", "2 "),
            ("c", "3"),
            ("d", ""),
            ("e", "=# x\\"),
            ("f g:", "é\tq"),
        ];
        assert_eq!(
            parse(text).unwrap(),
            expected.map(|(k, v)| (k.to_owned(), v.to_owned()))
        );
    }

    #[test]
    fn every_usual_encoding_gives_the_same_text() {
        let encodings: [&[u8]; 4] = [
            b"k=\xC3\xA9",
            b"\xEF\xBB\xBFk=\xC3\xA9",
            b"k=\xE9",
            b"\xFF\xFEk\0=\0\xE9\0",
        ];
        for bytes in encodings {
            assert_eq!(decode(bytes), "k=é");
        }
    }

    #[test]
    fn a_broken_escape_names_its_line() {
        assert!(
            parse("a=1\npath=C:\\users")
                .unwrap_err()
                .starts_with("line 2:")
        );
    }

    /// Writes `text` with a random choice of escapes and line breaks.
    fn write(out: &mut String, text: &str, random: &mut fastrand::Rng) {
        for c in text.chars() {
            if random.u8(..8) == 0 {
                out.push_str(random.choice(["\\\n", "\\\r\n  ", "\\\r\t"]).unwrap());
            }
            if c.is_alphanumeric() && random.bool() {
                out.push(c);
            } else if " =:#!\\".contains(c) && random.bool() {
                out.extend(['\\', c]);
            } else {
                for unit in c.encode_utf16(&mut [0; 2]) {
                    out.push_str(&format!("\\u{unit:04x}"));
                }
            }
        }
    }

    #[test]
    fn entries_survive_any_way_of_writing_them() {
        let alphabet: Vec<char> = "abtnu =:#!\\\t\n\ré😀".chars().collect();
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..3000 {
            let mut word = |least| -> String {
                (0..random.usize(least..6))
                    .map(|_| *random.choice(&alphabet).unwrap())
                    .collect()
            };
            let entries = vec![(word(1), word(0)), (word(1), word(0))];
            let mut file = String::new();
            for (key, value) in &entries {
                write(&mut file, key, &mut random);
                file.push_str(random.choice(["=", ":", " ", " = ", "\t:"]).unwrap());
                write(&mut file, value, &mut random);
                file.push_str(random.choice(["\n", "\r\n", "\r", "\n\n# note\n"]).unwrap());
            }
            assert_eq!(parse(&file).unwrap(), entries, "{file:?}");
        }
    }
}
