//! Parsing text. As in Joda, the text is first matched, and only then are the values checked.

use super::cursor::{Cursor, ValueFormat};
use super::field::{Field, LocalTime};
use super::pattern::{LetterKind, Pattern, Token};
use crate::java::gregorian::{DAY_MS, Date, HOUR_MS, MINUTE_MS, SECOND_MS, week};
use crate::java::zone::Zone;

/// Lets the parsed values live in an array on the stack.
const MAX_FIELDS: usize = 24;
/// The fields of the usual patterns, whose values need no arithmetic to combine.
const PLAIN_FIELDS: [Field; 7] = [
    Field::Year,
    Field::Month,
    Field::Day,
    Field::Hour,
    Field::Minute,
    Field::Second,
    Field::Milli,
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ParseError {
    /// The text does not have the pattern's form. Only then is the next pattern of a list tried.
    NoMatch,
    /// A value is out of range, as in 30 February.
    OutOfRange,
    /// The zone skipped this time when its clocks went forward.
    Gap,
}

#[derive(Debug, Clone)]
pub struct Parsed {
    pub instant_ms: i64,
    /// The offset that the text gives, or else the zone that it names.
    pub(crate) zone: Option<Zone>,
}

#[derive(Debug, Clone)]
pub struct Parser {
    steps: Vec<Step>,
    /// Each field with the slot of its value, in the order in which they apply.
    fields: Vec<(Field, usize)>,
    /// Whether the slots are those of [`PLAIN_FIELDS`].
    plain: bool,
}

#[derive(Debug, Clone)]
enum Step {
    Literal(String),
    Value { slot: usize, format: ValueFormat },
    Offset,
    ZoneId,
    ZoneName,
}

impl Parser {
    /// `today`, in days since 1970, decides the century of a two-digit year.
    pub fn new(pattern: &Pattern, today: i64) -> Result<Self, String> {
        let mut steps = Vec::new();
        let mut fields = Vec::new();
        for (i, token) in pattern.tokens.iter().enumerate() {
            let (count, kind) = match token {
                Token::Literal(text) => {
                    steps.push(Step::Literal(text.clone()));
                    continue;
                }
                Token::Letters { count, kind, .. } => (*count, *kind),
            };
            let before_number = matches!(
                pattern.tokens.get(i + 1),
                Some(Token::Letters {
                    kind: LetterKind::Number(_)
                        | LetterKind::TwoDigitYear(_)
                        | LetterKind::Fraction,
                    ..
                })
            );
            let mut value = |field, format| {
                fields.push((field, fields.len()));
                Step::Value {
                    slot: fields.len() - 1,
                    format,
                }
            };
            steps.push(match kind {
                LetterKind::Number(field) => {
                    value(field, ValueFormat::number(field, count, before_number))
                }
                LetterKind::TwoDigitYear(field) => {
                    // Around New Year, today's week can belong to the other year.
                    let this_year = match field {
                        Field::WeekYear => week(today).0,
                        _ => Date::from_days(today).year,
                    };
                    let earliest = this_year - 80;
                    value(
                        field,
                        ValueFormat::TwoDigitYear {
                            earliest,
                            any_width: !before_number,
                        },
                    )
                }
                LetterKind::Name(field) => value(field, ValueFormat::Name(field)),
                LetterKind::Fraction => value(
                    Field::Milli,
                    ValueFormat::Fraction {
                        max_digits: count.min(18),
                    },
                ),
                LetterKind::Offset => Step::Offset,
                LetterKind::ZoneId => Step::ZoneId,
                LetterKind::ZoneName if count < 4 => Step::ZoneName,
                LetterKind::ZoneName => {
                    return Err("Joda-Time cannot parse long zone names (zzzz)".into());
                }
            });
        }
        if fields.len() > MAX_FIELDS {
            return Err(format!("the pattern has more than {MAX_FIELDS} fields"));
        }
        let plain = assign_plain_slots(&fields, &mut steps);
        fields.sort_by_key(|(field, _)| field.rank());
        Ok(Self {
            steps,
            fields,
            plain,
        })
    }

    /// Reads all of `text`, in `zone` unless it has an offset or a zone of its own.
    pub fn parse(&self, text: &[u8], zone: &Zone) -> Result<Parsed, ParseError> {
        let mut text = Cursor(text);
        let mut values = [0; MAX_FIELDS];
        // In a plain pattern, the month and the day default to 1.
        values[1..3].fill(1);
        let mut offset = None;
        let mut named = None;
        for step in &self.steps {
            let matched = match step {
                Step::Literal(literal) => text.literal(literal),
                Step::Value { slot, format } => {
                    values[*slot] = text.value(*format).ok_or(ParseError::NoMatch)?;
                    // Java reads each number into an int, and throws at once if it cannot.
                    i32::try_from(values[*slot]).map_err(|_| ParseError::OutOfRange)?;
                    continue;
                }
                Step::Offset => text.offset().map(|ms| offset = Some(ms)),
                Step::ZoneId => text.zone_id().map(|zone| named = Some(zone)),
                Step::ZoneName => text.zone_name().map(|zone| named = Some(zone)),
            };
            matched.ok_or(ParseError::NoMatch)?;
        }
        if !text.0.is_empty() {
            return Err(ParseError::NoMatch);
        }
        let local = if self.plain {
            combine_plain(&values)
        } else {
            self.combine(&values)
        };
        let local_ms = local
            .and_then(|(days, time)| days.checked_mul(DAY_MS)?.checked_add(time))
            .ok_or(ParseError::OutOfRange)?;
        let own = offset.map(Zone::fixed).or(named);
        let instant_ms = own
            .as_ref()
            .unwrap_or(zone)
            .instant_ms(local_ms)
            .ok_or(ParseError::Gap)?;
        Ok(Parsed {
            instant_ms,
            zone: own,
        })
    }

    /// Sets the fields from the largest down, then once more so that the smaller cannot undo the
    /// larger. That is how Joda settles fields that overlap, such as a date and a weekday.
    #[inline(never)]
    fn combine(&self, values: &[i64]) -> Option<(i64, i64)> {
        let lacks_year = self.fields.first().is_some_and(|(field, _)| {
            (Field::Month.rank()..=Field::Weekday.rank()).contains(&field.rank())
        });
        let fields = lacks_year.then_some((Field::Year, 2000)).into_iter().chain(
            self.fields
                .iter()
                .map(|&(field, slot)| (field, values[slot])),
        );
        let mut at = LocalTime::new(0, 0);
        for (field, value) in fields.clone() {
            at = field.floor(field.set(at, value)?);
        }
        for (field, value) in fields {
            at = field.set(at, value)?;
        }
        if let Some((last, _)) = self.fields.last() {
            at = last.floor(at);
        }
        Some((at.days, at.time))
    }
}

/// If the pattern has a year and only [`PLAIN_FIELDS`], each at most once, gives every value its
/// field's slot in that list and returns true.
fn assign_plain_slots(fields: &[(Field, usize)], steps: &mut [Step]) -> bool {
    let mut slots = Vec::new();
    for (field, _) in fields {
        match PLAIN_FIELDS.iter().position(|plain| plain == field) {
            Some(slot) if !slots.contains(&slot) => slots.push(slot),
            _ => return false,
        }
    }
    if !fields.iter().any(|(field, _)| *field == Field::Year) {
        return false;
    }
    for step in steps {
        if let Step::Value { slot, .. } = step {
            *slot = slots[*slot];
        }
    }
    true
}

fn combine_plain(values: &[i64]) -> Option<(i64, i64)> {
    let &[year, month, day, hour, minute, second, milli] = values.first_chunk()?;
    let date = Date { year, month, day };
    let valid = (1..=12).contains(&month)
        && (1..=date.month_length()).contains(&day)
        && hour < 24
        && minute < 60
        && second < 60;
    valid.then(|| {
        (
            date.days(),
            hour * HOUR_MS + minute * MINUTE_MS + second * SECOND_MS + milli,
        )
    })
}
