//! Printing an instant.

use super::field::{Field, LocalTime};
use super::pattern::{LetterKind, Pattern, Token};
use crate::java::gregorian::DAY_MS;
use crate::java::number::{push_padded, push_zeros};
use crate::java::zone::{Zone, push_offset};

impl Pattern {
    /// Whether [`Pattern::print`] gives Joda's text in this zone. The names of regions (`z`) come
    /// from the JVM's locale data, which differs from one JDK to the next.
    pub(crate) fn can_print_in(&self, zone: &Zone) -> bool {
        zone.is_nameless() || !self.uses("z")
    }

    pub fn print(&self, out: &mut String, instant_ms: i64, zone: &Zone) {
        let offset = zone.offset_ms(instant_ms);
        let Some(local_ms) = instant_ms.checked_add(offset) else {
            return self.print(out, instant_ms, &Zone::utc());
        };
        let at = LocalTime::new(local_ms.div_euclid(DAY_MS), local_ms.rem_euclid(DAY_MS));
        for token in &self.tokens {
            match token {
                Token::Literal(text) => match text.as_bytes() {
                    // Spares a call to memcpy for the usual separator.
                    &[byte] => out.push(char::from(byte & 0x7F)),
                    _ => out.push_str(text),
                },
                &Token::Letters { count, kind, .. } => match kind {
                    // Nearly every path uses only these. The rest are out of line to keep this loop
                    // small.
                    LetterKind::Number(Field::Year) => push_padded(out, at.date.year, count),
                    LetterKind::Number(Field::Month) => push_padded(out, at.date.month, count),
                    LetterKind::Number(Field::Day) => push_padded(out, at.date.day, count),
                    _ => push_letters(out, kind, count, &at, zone, offset),
                },
            }
        }
    }
}

#[inline(never)]
fn push_letters(
    out: &mut String,
    kind: LetterKind,
    count: usize,
    at: &LocalTime,
    zone: &Zone,
    offset: i64,
) {
    match kind {
        LetterKind::Number(field) => push_padded(out, field.get(at), count),
        LetterKind::TwoDigitYear(field) => push_padded(out, field.get(at).abs() % 100, 2),
        LetterKind::Name(field) => {
            let (first, names) = field.names();
            let name = names[(field.get(at) - first) as usize];
            out.push_str(if count < 4 {
                name.get(..3).unwrap_or(name)
            } else {
                name
            });
        }
        LetterKind::Fraction => push_fraction(out, Field::Milli.get(at), count),
        LetterKind::Offset => push_offset(out, offset, if count == 2 { ":" } else { "" }),
        LetterKind::ZoneName if zone.is_nameless() && offset == 0 => {
            out.push_str(if count < 4 {
                "UTC"
            } else {
                "Coordinated Universal Time"
            });
        }
        LetterKind::ZoneId | LetterKind::ZoneName => zone.push_id(out),
    }
}

fn push_fraction(out: &mut String, millis: i64, count: usize) {
    if count < 3 {
        return push_padded(out, millis / 10i64.pow(3 - count as u32), count);
    }
    push_padded(out, millis, 3);
    // Joda scales a fraction within a long, which has room for 15 digits.
    push_zeros(out, if millis == 0 { count } else { count.min(15) } - 3);
}
