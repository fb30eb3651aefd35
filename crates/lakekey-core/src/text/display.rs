//! Formats text for terminals and logs: escaping, spelling suggestions, numbers and tables.

use std::io::Write;

use tabwriter::TabWriter;
use thousands::Separable;

/// Whether a terminal would act on the character, or a line would break or change direction.
pub fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Makes text from a record safe for a log or a terminal, keeping at most `limit` characters.
pub fn printable(text: &str, limit: usize) -> String {
    // Every dead letter's message passes here. `fold` has no early exit, so it is vectorised.
    let is_plain = || {
        text.bytes()
            .fold(true, |all, byte| all & matches!(byte, b' '..=b'~'))
    };
    if text.len() <= limit && is_plain() {
        return text.to_owned();
    }
    let mut shown = String::new();
    for (count, c) in text.chars().enumerate() {
        if count == limit {
            shown.push('…');
            break;
        }
        if is_unprintable(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// The candidate that `name` is most likely a misspelling of, if any is close.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let lower = name.to_lowercase();
    // Jaro-Winkler similarity underrates a single typo in a short name, so edits count too.
    edit_distances(name, candidates)
        .map(|(edits, candidate)| {
            let similarity = strsim::jaro_winkler(&lower, &candidate.to_lowercase());
            (edits, similarity, candidate)
        })
        .filter(|(edits, similarity, _)| *similarity >= 0.8 || *edits == 1 && name.len() > 2)
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .map(|(.., candidate)| candidate)
}

/// Pairs each candidate with its edit distance from `name`, ignoring case.
pub(crate) fn edit_distances<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> impl Iterator<Item = (usize, &'a str)> {
    let name = name.to_lowercase();
    candidates.into_iter().map(move |candidate| {
        let count = strsim::damerau_levenshtein(&name, &candidate.to_lowercase());
        (count, candidate)
    })
}

/// `1234567` as `1,234,567`.
pub fn grouped(number: u64) -> String {
    number.separate_with_commas()
}

/// Such as `1 key` or `1,200 keys`.
pub fn counted(count: u64, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        grouped(count),
        if count == 1 { "" } else { "s" }
    )
}

/// A share of 1 as a percentage that never rounds to zero.
pub fn percent(share: f64) -> String {
    if share > 0.0 && share < 0.001 {
        "<0.1%".to_owned()
    } else {
        format!("{:.1}%", share * 100.0)
    }
}

/// Indented, left-aligned columns under a heading row. Cells are made printable.
pub fn table<const N: usize, S: AsRef<str>>(
    heading: [&str; N],
    rows: impl IntoIterator<Item = [S; N]>,
) -> String {
    let rows = rows
        .into_iter()
        .map(|row| row.map(|cell| printable(cell.as_ref(), 400)).join("\t"));
    let mut aligned = Vec::new();
    let mut columns = TabWriter::new(&mut aligned).minwidth(0);
    // Writing to memory cannot fail.
    for row in std::iter::once(heading.join("\t")).chain(rows) {
        let _ = writeln!(columns, "  {row}");
    }
    let _ = columns.flush();
    String::from_utf8_lossy(&aligned)
        .lines()
        .flat_map(|line| [line.trim_end_matches(' '), "\n"])
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_what_could_drive_a_terminal_or_forge_a_log_line() {
        assert_eq!(
            printable("a\n\u{1b}[2J\u{202e}é", 20),
            "a\\n\\u{1b}[2J\\u{202e}é"
        );
        assert_eq!(printable("abcdef", 3), "abc…");
        assert_eq!(printable("a ~", 3), "a ~");
        assert_eq!(printable("a\u{7f}", 3), "a\\u{7f}");
    }

    #[test]
    fn suggests_only_a_close_name() {
        assert_eq!(nearest("topcs", ["group", "topics"]), Some("topics"));
        assert_eq!(nearest("colour", ["unwrap", "topics"]), None);
    }

    #[test]
    fn groups_digits_by_three() {
        assert_eq!(
            [0, 999, 1000, 1234567].map(grouped),
            ["0", "999", "1,000", "1,234,567"]
        );
    }

    #[test]
    fn aligns_columns() {
        assert_eq!(table(["a", "b"], [["long", ""]]), "  a     b\n  long\n");
        assert_eq!(
            table(["a", "b", "c"], [["", "é\t", "x"]]),
            "  a  b    c\n     é\\t  x\n"
        );
        assert_eq!(table(["a"], [["b"], ["c"]]), "  a\n  b\n  c\n");
    }
}
