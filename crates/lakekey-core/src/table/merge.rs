//! Which version of a row wins.

use std::cmp::Ordering;

use num_bigint::BigInt;

use crate::value::{Field, Logical, Value};

/// The ordering values of one version of a row.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Version {
    /// `None` if the values are unknown. The order of arrival then decides.
    pub(crate) ordering: Option<Vec<Scalar>>,
}

#[derive(Debug, Clone, PartialEq, PartialOrd)]
pub(crate) enum Scalar {
    Whole(BigInt),
    Real(f64),
    Text(Vec<u8>),
}

/// Which of two versions of a row the table keeps.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum MergeRule {
    /// The greater ordering value wins. On a tie, the later version wins.
    EventTime,
    /// The later version wins, except within one commit, where the greater ordering value does.
    Precombine,
    /// The later version wins.
    CommitTime,
    /// The table keeps both versions.
    Append,
}

impl MergeRule {
    /// Whether `written` beats `incoming` (`Greater`) or loses to it (`Less`) by ordering values.
    /// `Equal` means that the order of arrival decides.
    ///
    /// Under `Precombine` it is unknown whether the two share a commit. So `written` wins with a
    /// greater value, but a smaller value leaves the result to the order of arrival.
    pub(crate) fn compare(self, written: &Version, incoming: &Version) -> Ordering {
        let (Some(written), Some(incoming)) = (&written.ordering, &incoming.ordering) else {
            return Ordering::Equal;
        };
        match (self, written.partial_cmp(incoming)) {
            (Self::EventTime, Some(order)) => order,
            (Self::Precombine, Some(Ordering::Greater)) => Ordering::Greater,
            _ => Ordering::Equal,
        }
    }
}

/// Compares two lists of ordering values, which may have been stored in different types. `None` if
/// a value is null, or the two are of different kinds.
pub(crate) fn compare_fields<'a, 'b>(
    left: impl IntoIterator<Item = Field<'a>>,
    right: impl IntoIterator<Item = Field<'b>>,
) -> Option<Ordering> {
    let mut orders = left.into_iter().zip(right).map(|(a, b)| compare(a, b));
    let decisive = orders.find(|order| *order != Some(Ordering::Equal));
    decisive.unwrap_or(Some(Ordering::Equal))
}

fn compare(left: Field<'_>, right: Field<'_>) -> Option<Ordering> {
    /// No type of Spark's or Flink's has more digits.
    const MAX_SCALE: u32 = 38;

    match (Comparable::of(left)?, Comparable::of(right)?) {
        // A delete block holds a timestamp as a bare number, in the column's own unit.
        (Comparable::Whole(a, None), Comparable::Whole(b, _))
        | (Comparable::Whole(a, _), Comparable::Whole(b, None)) => Some(a.cmp(&b)),
        (Comparable::Whole(a, Some(a_micros)), Comparable::Whole(b, Some(b_micros))) => {
            Some((i128::from(a) * a_micros).cmp(&(i128::from(b) * b_micros)))
        }
        (Comparable::Real(a), Comparable::Real(b)) => Some(a.total_cmp(&b)),
        (Comparable::Text(a), Comparable::Text(b)) => Some(a.cmp(b)),
        (Comparable::Decimal(a, a_scale), Comparable::Decimal(b, b_scale)) => {
            let widen = |digits, by: u32| {
                BigInt::from_signed_bytes_be(digits) * BigInt::from(10).pow(by.min(MAX_SCALE))
            };
            let a = widen(a, b_scale.saturating_sub(a_scale));
            Some(a.cmp(&widen(b, a_scale.saturating_sub(b_scale))))
        }
        _ => None,
    }
}

enum Comparable<'a> {
    /// For a timestamp, also the microseconds in its unit.
    Whole(i64, Option<i128>),
    Real(f64),
    Text(&'a [u8]),
    /// The unscaled number and the scale.
    Decimal(&'a [u8], u32),
}

impl<'a> Comparable<'a> {
    fn of(field: Field<'a>) -> Option<Self> {
        let Field::Found { value, logical, .. } = field else {
            return None;
        };
        let micros = match logical {
            Logical::TimestampMillis | Logical::LocalTimestampMillis => Some(1000),
            Logical::TimestampMicros | Logical::LocalTimestampMicros => Some(1),
            _ => None,
        };
        Some(match (value, logical) {
            (Value::Boolean(flag), _) => Self::Whole(flag.into(), None),
            (Value::Int(number), _) => Self::Whole(number.into(), None),
            (Value::Long(number), _) => Self::Whole(number, micros),
            (Value::Float(number), _) => Self::Real(number.into()),
            (Value::Double(number), _) => Self::Real(number),
            (Value::Bytes(bytes) | Value::Fixed(bytes), Logical::Decimal { scale }) => {
                Self::Decimal(bytes, scale)
            }
            (Value::String(bytes) | Value::Bytes(bytes) | Value::Fixed(bytes), _) => {
                Self::Text(bytes)
            }
            (Value::Enum(symbol), _) => Self::Text(symbol.as_bytes()),
            (Value::Null | Value::Record | Value::Array | Value::Map, _) => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use std::cmp::Ordering::{Equal, Greater, Less};

    use super::*;

    fn version(values: &[i64]) -> Version {
        let scalars = values.iter().map(|&value| Scalar::Whole(value.into()));
        Version {
            ordering: Some(scalars.collect()),
        }
    }

    #[test]
    fn each_rule_says_when_ordering_values_decide() {
        for (rule, expected) in [
            (MergeRule::EventTime, [Less, Equal, Greater]),
            (MergeRule::Precombine, [Equal, Equal, Greater]),
            (MergeRule::CommitTime, [Equal; 3]),
            (MergeRule::Append, [Equal; 3]),
        ] {
            let found = [1, 2, 3].map(|value| rule.compare(&version(&[value]), &version(&[2])));
            assert_eq!(found, expected, "{rule:?}");
        }
    }

    #[test]
    fn a_later_field_only_breaks_a_tie() {
        let compare = |values| MergeRule::EventTime.compare(&version(values), &version(&[2, 5]));
        assert_eq!(compare(&[1, 9]), Less);
        assert_eq!(compare(&[2, 6]), Greater);
    }

    #[test]
    fn arrival_decides_where_a_value_is_unknown_or_nan() {
        let real = |value| Version {
            ordering: Some(vec![Scalar::Real(value)]),
        };
        for unordered in [Version::default(), real(f64::NAN)] {
            assert_eq!(MergeRule::EventTime.compare(&unordered, &real(1.0)), Equal);
            assert_eq!(MergeRule::EventTime.compare(&real(1.0), &unordered), Equal);
        }
    }
}
