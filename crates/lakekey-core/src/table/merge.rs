//! Which version of a row wins.

use std::cmp::Ordering;

use num_bigint::BigInt;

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
