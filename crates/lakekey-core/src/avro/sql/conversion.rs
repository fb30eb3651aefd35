//! How one value of a source's type becomes one of an SQL type.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::fmt::temporal::Pieces;
use num_bigint::BigInt;

use crate::avro::schema::{Annotation, Type};
use crate::avro::wire;
use crate::json::Json;

/// The most digits that Spark and Hudi store.
const PRECISION: u32 = 38;
/// The scale of a decimal that declares none.
const FREE_SCALE: u32 = 18;
const MICROS: i64 = 1_000_000;
/// How Debezium writes PostgreSQL's `-infinity` and `infinity`, in any unit.
const INFINITIES: [i64; 2] = [-9_223_372_036_832_400_000, 9_223_372_036_825_200_000];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Conversion {
    Days,
    DateText,
    Ticks {
        per_second: i64,
        is_local: bool,
    },
    TimestampText,
    /// Spark has no such type, so it stays a number, of microseconds.
    TimeOfDay {
        per_second: i64,
    },
    /// `size` is set for a `fixed`.
    Decimal {
        scale: u32,
        size: Option<usize>,
    },
    /// Debezium's record of a scale and a value.
    VariableDecimal,
}

/// Why a value was not converted.
pub(super) enum Failure {
    Malformed,
    /// The value was read, and the SQL type cannot hold it.
    Unfit(String),
}

impl Conversion {
    /// `None` if the type stays as it is.
    pub(super) fn of(kind: &Type, connect_name: &str) -> Option<Self> {
        let name = ["io.debezium.time.", "org.apache.kafka.connect.data."]
            .iter()
            .find_map(|prefix| connect_name.strip_prefix(prefix));
        let ticks = |per_second, is_local| Self::Ticks {
            per_second,
            is_local,
        };
        Some(match (kind, name.unwrap_or_default()) {
            (Type::Int(Annotation::Date), _) | (Type::Int(_), "Date") => Self::Days,
            (Type::Long(Annotation::Timestamp { per_second, local }), _) => {
                ticks(*per_second, *local)
            }
            (Type::Long(_), "Timestamp") => ticks(1_000, false),
            (Type::Long(_), "MicroTimestamp") => ticks(MICROS, false),
            (Type::Long(_), "NanoTimestamp") => ticks(1_000 * MICROS, false),
            (
                Type::Int(Annotation::Time { per_second })
                | Type::Long(Annotation::Time { per_second }),
                _,
            ) => Self::TimeOfDay {
                per_second: *per_second,
            },
            (Type::Int(_), "Time") => Self::TimeOfDay { per_second: 1_000 },
            (Type::Long(_), "MicroTime") => Self::TimeOfDay { per_second: MICROS },
            (Type::Long(_), "NanoTime") => Self::TimeOfDay {
                per_second: 1_000 * MICROS,
            },
            (Type::String, "IsoDate") => Self::DateText,
            (Type::String, "ZonedTimestamp" | "IsoTimestamp") => Self::TimestampText,
            (Type::Bytes(Annotation::Decimal { scale, .. }), _) => Self::Decimal {
                scale: *scale,
                size: None,
            },
            (
                Type::Fixed {
                    size,
                    annotation: Annotation::Decimal { scale, .. },
                    ..
                },
                _,
            ) => Self::Decimal {
                scale: *scale,
                size: Some(*size),
            },
            (Type::Record { name, fields }, _)
                if name == "io.debezium.data.VariableScaleDecimal" && fields.len() == 2 =>
            {
                Self::VariableDecimal
            }
            _ => return None,
        })
    }

    fn scale(self) -> u32 {
        match self {
            Self::Decimal { scale, .. } if scale <= PRECISION => scale,
            _ => FREE_SCALE,
        }
    }

    pub(super) fn target(self) -> Type {
        let timestamp = |local| {
            Type::Long(Annotation::Timestamp {
                per_second: MICROS,
                local,
            })
        };
        match self {
            Self::Days | Self::DateText => Type::Int(Annotation::Date),
            Self::Ticks { is_local, .. } => timestamp(is_local),
            Self::TimestampText => timestamp(false),
            Self::TimeOfDay { .. } => Type::Long(Annotation::None),
            Self::Decimal { .. } | Self::VariableDecimal => Type::Bytes(Annotation::Decimal {
                precision: PRECISION,
                scale: self.scale(),
            }),
        }
    }

    /// [`Self::target`], as a schema spells it.
    pub(super) fn target_json(self) -> Json<'static> {
        let logical = |kind, name| format!(r#"{{"type":"{kind}","logicalType":"{name}"}}"#);
        let text = match self {
            Self::Days | Self::DateText => logical("int", "date"),
            Self::Ticks { is_local: true, .. } => logical("long", "local-timestamp-micros"),
            Self::Ticks { .. } | Self::TimestampText => logical("long", "timestamp-micros"),
            Self::TimeOfDay { .. } => r#""long""#.into(),
            Self::Decimal { .. } | Self::VariableDecimal => format!(
                r#"{{"type":"bytes","logicalType":"decimal","precision":{PRECISION},"scale":{}}}"#,
                self.scale()
            ),
        };
        Json::parse(&text).expect("it is JSON").to_static()
    }

    /// Takes a value off the front of `bytes`, and appends its new form. `has_optional_fields` says
    /// that a record's fields are unions, as they are for JSON.
    pub(super) fn apply(
        self,
        bytes: &mut &[u8],
        has_optional_fields: bool,
        out: &mut Vec<u8>,
    ) -> Result<(), Failure> {
        let number = match self {
            Self::Days => long(bytes)?,
            Self::Ticks { per_second, .. } | Self::TimeOfDay { per_second } => {
                let count = long(bytes)?;
                in_micros(count, per_second).ok_or_else(|| {
                    Failure::Unfit(format!("{count} is out of a timestamp's range"))
                })?
            }
            Self::DateText | Self::TimestampText => {
                let text = String::from_utf8_lossy(sized(bytes)?);
                let (count, what) = match self {
                    Self::DateText => (days_of(&text), "date"),
                    _ => (micros_of(&text), "time with an offset"),
                };
                count.ok_or_else(|| Failure::Unfit(format!("{text:.60?} is no ISO 8601 {what}")))?
            }
            Self::Decimal { scale, size } => {
                let digits = match size {
                    Some(size) => bytes.split_off(..size).ok_or(Failure::Malformed)?,
                    None => sized(bytes)?,
                };
                return put_decimal(digits, scale.into(), self.scale(), out);
            }
            Self::VariableDecimal => {
                let present = |bytes: &mut &[u8]| match has_optional_fields && long(bytes)? != 1 {
                    true => Err(Failure::Malformed),
                    false => Ok(()),
                };
                present(bytes)?;
                let scale = long(bytes)?;
                present(bytes)?;
                return put_decimal(sized(bytes)?, scale, self.scale(), out);
            }
        };
        wire::put_long(out, number);
        Ok(())
    }
}

pub(super) fn long(bytes: &mut &[u8]) -> Result<i64, Failure> {
    let number;
    (number, *bytes) = wire::long(bytes).map_err(|_| Failure::Malformed)?;
    Ok(number)
}

fn sized<'a>(bytes: &mut &'a [u8]) -> Result<&'a [u8], Failure> {
    let value;
    (value, *bytes) = wire::sized(bytes).map_err(|_| Failure::Malformed)?;
    Ok(value)
}

fn in_micros(count: i64, per_second: i64) -> Option<i64> {
    match per_second {
        _ if INFINITIES.contains(&count) => Some(count),
        ..=MICROS => count.checked_mul(MICROS / per_second),
        _ => Some(count.div_euclid(per_second / MICROS)),
    }
}

fn days_of(text: &str) -> Option<i64> {
    let date: Date = text.trim_end_matches('Z').parse().ok()?;
    Some(date.duration_since(Date::constant(1970, 1, 1)).as_hours() / 24)
}

/// `Timestamp` ends a day before the year 9999 does, which databases use for "no end".
fn micros_of(text: &str) -> Option<i64> {
    match text {
        "-infinity" => return Some(INFINITIES[0]),
        "infinity" => return Some(INFINITIES[1]),
        _ => {}
    }
    let pieces = Pieces::parse(text).ok()?;
    let epoch = Timestamp::UNIX_EPOCH
        .to_zoned(jiff::tz::TimeZone::UTC)
        .datetime();
    let local = pieces
        .date()
        .to_datetime(pieces.time()?)
        .duration_since(epoch);
    let offset = i64::from(pieces.to_numeric_offset()?.seconds());
    Some(i64::try_from(local.as_nanos().div_euclid(1000)).ok()? - offset * MICROS)
}

fn put_decimal(digits: &[u8], from: i64, to: u32, out: &mut Vec<u8>) -> Result<(), Failure> {
    /// Keeps a claimed scale from being multiplied out.
    const MAX_SHIFT: u64 = 20_000;

    let shift = i64::from(to).saturating_sub(from);
    // Fifteen bytes hold fewer than 38 digits.
    if shift == 0 && (1..=15).contains(&digits.len()) {
        wire::put_sized(out, digits);
        return Ok(());
    }
    let unfit = || {
        Failure::Unfit(format!(
            "decimal({PRECISION}, {to}) cannot hold all its digits"
        ))
    };
    if shift.unsigned_abs() > MAX_SHIFT || digits.len() as u64 > MAX_SHIFT {
        return Err(unfit());
    }
    let value = BigInt::from_signed_bytes_be(digits);
    let power = BigInt::from(10).pow(shift.unsigned_abs() as u32);
    let value = match shift {
        0.. => value * power,
        _ if &value % &power == BigInt::ZERO => value / power,
        _ => return Err(unfit()),
    };
    let value = i128::try_from(&value)
        .ok()
        .filter(|n| n.unsigned_abs() < 10u128.pow(PRECISION));
    wire::put_sized(
        out,
        &BigInt::from(value.ok_or_else(unfit)?).to_signed_bytes_be(),
    );
    Ok(())
}
