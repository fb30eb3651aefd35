//! Reads the numbers, names, offsets and zones of a date string.

use super::field::Field;
use crate::java::gregorian::{HOUR_MS, MINUTE_MS, SECOND_MS};
use crate::java::zone::Zone;

/// The only names that `z` reads.
const ZONE_NAMES: &[(&str, &str)] = &[
    ("UTC", "UTC"),
    ("UT", "UTC"),
    ("GMT", "UTC"),
    ("EST", "America/New_York"),
    ("EDT", "America/New_York"),
    ("CST", "America/Chicago"),
    ("CDT", "America/Chicago"),
    ("MST", "America/Denver"),
    ("MDT", "America/Denver"),
    ("PST", "America/Los_Angeles"),
    ("PDT", "America/Los_Angeles"),
];

/// How the value of a field is written.
#[derive(Debug, Clone, Copy)]
pub(super) enum ValueFormat {
    Number { max_digits: usize, signed: bool },
    TwoDigitYear { earliest: i64, any_width: bool },
    Name(Field),
    Fraction { max_digits: usize },
}

impl ValueFormat {
    pub(super) fn number(field: Field, count: usize, before_number: bool) -> Self {
        let natural = match field {
            Field::Year | Field::YearOfEra | Field::WeekYear if !before_number => 9,
            Field::Year | Field::YearOfEra | Field::WeekYear | Field::Century | Field::Weekday => 1,
            Field::DayOfYear => 3,
            _ => 2,
        };
        let signed = matches!(field, Field::Year | Field::WeekYear | Field::Century);
        Self::Number {
            max_digits: count.max(natural),
            signed,
        }
    }
}

/// The text still to be read. After a method returns `None`, the position is unspecified.
pub(super) struct Cursor<'a>(pub &'a [u8]);

impl Cursor<'_> {
    #[inline]
    fn take(&mut self, wanted: &[u8]) -> Option<u8> {
        let (&byte, rest) = self
            .0
            .split_first()
            .filter(|(byte, _)| wanted.contains(byte))?;
        self.0 = rest;
        Some(byte)
    }

    fn at_digit(&self) -> bool {
        self.0.first().is_some_and(u8::is_ascii_digit)
    }

    /// One to `max` digits, and how many there were.
    #[inline(always)]
    fn digits(&mut self, max: usize) -> Option<(i64, usize)> {
        let mut value = 0i64;
        let mut count = 0;
        while let Some(digit @ b'0'..=b'9') = self.0.get(count).filter(|_| count < max) {
            // Capped far above any int, so that it cannot overflow.
            value = value.min(1 << 58) * 10 + i64::from(digit - b'0');
            count += 1;
        }
        self.0 = &self.0[count..];
        (count > 0).then_some((value, count))
    }

    fn two_digits(&mut self, below: i64) -> Option<i64> {
        let (value, count) = self.digits(2)?;
        (count == 2 && value < below).then_some(value)
    }

    fn sign(&mut self) -> Option<i64> {
        self.take(b"+-")
            .map(|sign| if sign == b'-' { -1 } else { 1 })
    }

    #[inline]
    pub(super) fn literal(&mut self, literal: &str) -> Option<()> {
        if let (&[wanted], [byte, rest @ ..]) = (literal.as_bytes(), self.0)
            && wanted == *byte
        {
            self.0 = rest;
            return Some(());
        }
        self.literal_in_any_case(literal)
    }

    #[inline(never)]
    fn literal_in_any_case(&mut self, literal: &str) -> Option<()> {
        for wanted in literal.chars() {
            let head = &self.0[..self.0.len().min(4)];
            let found = head.utf8_chunks().next()?.valid().chars().next()?;
            if fold_case(found) != fold_case(wanted) {
                return None;
            }
            self.0 = &self.0[found.len_utf8()..];
        }
        Some(())
    }

    #[inline(always)]
    pub(super) fn value(&mut self, format: ValueFormat) -> Option<i64> {
        match format {
            ValueFormat::Number { max_digits, signed } => {
                let sign = if signed && max_digits > 1 {
                    self.sign()
                } else {
                    None
                };
                Some(sign.unwrap_or(1) * self.digits(max_digits)?.0)
            }
            ValueFormat::TwoDigitYear {
                earliest,
                any_width,
            } => {
                let year = if any_width {
                    // Joda skips any number of plus signs here, and then accepts a minus.
                    let mut sign = self.sign();
                    while sign == Some(1)
                        && let Some(next) = self.sign()
                    {
                        sign = Some(next);
                    }
                    match (sign, self.digits(usize::MAX)?) {
                        (None, (year, 2)) => year,
                        (sign, (year, _)) => return Some(sign.unwrap_or(1) * year),
                    }
                } else {
                    self.two_digits(100)?
                };
                Some(earliest + (year - earliest).rem_euclid(100))
            }
            ValueFormat::Name(field) => self.name(field),
            ValueFormat::Fraction { max_digits } => {
                let (value, count) = self.digits(max_digits.min(3))?;
                // Digits below a millisecond are read and dropped.
                self.digits(max_digits - count);
                Some(value * [100, 10, 1][count - 1])
            }
        }
    }

    /// The longest name that the text starts with: as written, in upper case or in lower case.
    #[inline(never)]
    fn name(&mut self, field: Field) -> Option<i64> {
        let (first, names) = field.names();
        let common_era: &[&str] = if field == Field::Era {
            &["BCE", "CE"]
        } else {
            &[]
        };
        let (value, length) = ((first..).zip(names).chain((0..).zip(common_era)))
            .flat_map(|(value, &name)| [(value, name), (value, name.get(..3).unwrap_or(name))])
            .filter(|(_, name)| {
                self.0.get(..name.len()).is_some_and(|text| {
                    text.eq_ignore_ascii_case(name.as_bytes())
                        && (text == name.as_bytes()
                            || text.iter().all(u8::is_ascii_lowercase)
                            || text.iter().all(u8::is_ascii_uppercase))
                })
            })
            .map(|(value, name)| (value, name.len()))
            .max_by_key(|(_, length)| *length)?;
        self.0 = &self.0[length..];
        Some(value)
    }

    /// `Z`, or a sign and `hh[mm[ss[SSS]]]`, with all its separators or none.
    pub(super) fn offset(&mut self) -> Option<i64> {
        if self.take(b"Zz").is_some() {
            return Some(0);
        }
        let sign = self.sign()?;
        let mut offset = self.two_digits(24)? * HOUR_MS;
        let separated = self.0.first() == Some(&b':');
        let more = |text: &mut Self, separators: &[u8]| {
            if separated {
                text.take(separators).is_some()
            } else {
                text.at_digit()
            }
        };
        if more(self, b":") {
            offset += self.two_digits(60)? * MINUTE_MS;
            if more(self, b":") {
                offset += self.two_digits(60)? * SECOND_MS;
                if more(self, b".,") {
                    offset += self.value(ValueFormat::Fraction { max_digits: 3 })?;
                }
            }
        }
        Some(sign * offset)
    }

    #[cold]
    pub(super) fn zone_id(&mut self) -> Option<Zone> {
        const LONGEST_ID: usize = 32;
        let (zone, length) = (1..=self.0.len().min(LONGEST_ID))
            .rev()
            .find_map(|length| {
                let id = std::str::from_utf8(&self.0[..length]).ok()?;
                Some((Zone::from_joda_id(id)?, length))
            })?;
        self.0 = &self.0[length..];
        Some(zone)
    }

    pub(super) fn zone_name(&mut self) -> Option<Zone> {
        let (name, id) = ZONE_NAMES
            .iter()
            .find(|(name, _)| self.0.starts_with(name.as_bytes()))?;
        self.0 = &self.0[name.len()..];
        Zone::from_joda_id(id)
    }
}

/// Java's comparison without case: to upper case, then to lower, one character for one.
fn fold_case(c: char) -> char {
    let mut upper = c.to_uppercase();
    let upper = if upper.len() == 1 {
        upper.next().unwrap_or(c)
    } else {
        c
    };
    upper.to_lowercase().next().unwrap_or(upper)
}
