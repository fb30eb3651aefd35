//! Compiles a pattern's text into tokens.

use super::field::Field;

/// A compiled pattern.
#[derive(Debug, Clone, PartialEq)]
pub struct Pattern {
    pub(super) tokens: Vec<Token>,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Token {
    Literal(String),
    /// A run of `count` times `letter`.
    Letters {
        letter: char,
        count: usize,
        kind: LetterKind,
    },
}

/// What a run of letters prints or parses.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum LetterKind {
    Number(Field),
    TwoDigitYear(Field),
    Name(Field),
    Fraction,
    Offset,
    ZoneId,
    ZoneName,
}

impl LetterKind {
    fn of(letter: char, count: usize) -> Option<Self> {
        Some(match (letter, count) {
            ('G', _) => Self::Name(Field::Era),
            ('C', _) => Self::Number(Field::Century),
            ('y' | 'Y', 2) => Self::TwoDigitYear(Field::Year),
            ('x', 2) => Self::TwoDigitYear(Field::WeekYear),
            ('y', _) => Self::Number(Field::Year),
            ('Y', _) => Self::Number(Field::YearOfEra),
            ('x', _) => Self::Number(Field::WeekYear),
            ('M', ..3) => Self::Number(Field::Month),
            ('M', _) => Self::Name(Field::Month),
            ('w', _) => Self::Number(Field::Week),
            ('D', _) => Self::Number(Field::DayOfYear),
            ('d', _) => Self::Number(Field::Day),
            ('e', _) => Self::Number(Field::Weekday),
            ('E', _) => Self::Name(Field::Weekday),
            ('a', _) => Self::Name(Field::HalfDay),
            ('H', _) => Self::Number(Field::Hour),
            ('k', _) => Self::Number(Field::ClockHour),
            ('K', _) => Self::Number(Field::HourOfHalfDay),
            ('h', _) => Self::Number(Field::ClockHourOfHalfDay),
            ('m', _) => Self::Number(Field::Minute),
            ('s', _) => Self::Number(Field::Second),
            ('S', _) => Self::Fraction,
            ('Z', ..3) => Self::Offset,
            ('Z', _) => Self::ZoneId,
            ('z', _) => Self::ZoneName,
            _ => return None,
        })
    }
}

impl Pattern {
    pub fn compile(pattern: &str) -> Result<Self, String> {
        let mut tokens = Vec::new();
        let mut chars = pattern.chars().peekable();
        let mut quoted = false;
        while let Some(c) = chars.next() {
            if c == '\'' && chars.next_if_eq(&'\'').is_none() {
                quoted = !quoted;
            } else if c.is_ascii_alphabetic() && !quoted {
                let count = 1 + std::iter::from_fn(|| chars.next_if_eq(&c)).count();
                let kind = LetterKind::of(c, count).ok_or_else(|| unknown_letter(c))?;
                tokens.push(Token::Letters {
                    letter: c,
                    count,
                    kind,
                });
            } else if let Some(Token::Literal(text)) = tokens.last_mut() {
                text.push(c);
            } else {
                tokens.push(Token::Literal(c.into()));
            }
        }
        if tokens.is_empty() {
            return Err("the pattern is empty".into());
        }
        Ok(Self { tokens })
    }

    /// Each run of a pattern letter, with its length.
    pub(crate) fn letters(&self) -> impl Iterator<Item = (char, usize)> {
        self.tokens.iter().filter_map(|token| match token {
            Token::Literal(_) => None,
            Token::Letters { letter, count, .. } => Some((*letter, *count)),
        })
    }

    /// Whether the pattern has any of `letters` outside quotes.
    pub(crate) fn uses(&self, letters: &str) -> bool {
        self.letters().any(|(letter, _)| letters.contains(letter))
    }

    /// The pattern's normal form, which is the same for patterns that differ only in quoting or in
    /// redundant letters.
    pub fn canonical(&self) -> String {
        let mut out = String::new();
        for token in &self.tokens {
            match token {
                Token::Literal(text) => {
                    let needs_quotes = text.contains(|c: char| c.is_ascii_alphabetic());
                    let quote = if needs_quotes { "'" } else { "" };
                    out.extend([quote, &text.replace('\'', "''"), quote]);
                }
                &Token::Letters {
                    letter,
                    count,
                    kind,
                } => {
                    let (letter, count) = match (kind, letter) {
                        // Next to another y, the two runs would join.
                        (LetterKind::TwoDigitYear(Field::Year), _) if !self.uses("y") => ('y', 2),
                        (_, 'G' | 'a') => (letter, 1),
                        (_, 'E' | 'z') => (letter, count.clamp(3, 4)),
                        (_, 'M') => (letter, count.min(4)),
                        (_, 'Z') => (letter, count.min(3)),
                        _ => (letter, count),
                    };
                    out.extend(std::iter::repeat_n(letter, count));
                }
            }
        }
        out
    }
}

fn unknown_letter(letter: char) -> String {
    let advice = match letter {
        'X' | 'O' => "an offset is Z or ZZ".to_owned(),
        'u' => "the year is yyyy".to_owned(),
        'V' => "a zone id is ZZZ".to_owned(),
        _ => format!("to mean the letter itself, write '{letter}'"),
    };
    format!("{letter} is not a letter of Joda-Time's patterns; {advice}")
}
