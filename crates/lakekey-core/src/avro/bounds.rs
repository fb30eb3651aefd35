//! Finds values that Avro can encode but that are out of range for their logical type.
//!
//! A plan only records that a datum has such a value. Naming its column takes a second walk.

use super::schema::{Annotation, Schema, Type, TypeId};
use super::wire::{self, Fault, LONG_BYTES};
use crate::java::number::Decimal;

/// The most digits that a table's decimal has.
pub(crate) const MAX_PRECISION: u32 = 38;
/// Spark counts microseconds in a long.
const MAX_MILLIS: u64 = i64::MAX as u64 / 1000;
/// Keeps the search within the stack.
const MAX_DEPTH: usize = 200;

/// The range of a logical type.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Bound {
    Millis,
    /// A decimal in `bytes`.
    Digits(u8),
    FixedDigits {
        precision: u8,
        size: u32,
    },
}

impl Bound {
    pub(super) fn of(kind: &Type) -> Option<Self> {
        let narrow = |precision| (precision <= MAX_PRECISION).then_some(precision as u8);
        match *kind {
            Type::Long(Annotation::Timestamp {
                per_second: 1000, ..
            }) => Some(Self::Millis),
            Type::Bytes(Annotation::Decimal { precision, .. }) => {
                narrow(precision).map(Self::Digits)
            }
            Type::Fixed {
                annotation: Annotation::Decimal { precision, .. },
                size,
                ..
            } => Some(Self::FixedDigits {
                precision: narrow(precision)?,
                size: size as u32,
            }),
            _ => None,
        }
    }

    /// Skips a value, and tells whether it is within the bound.
    #[inline]
    pub(super) fn check(self, bytes: &[u8]) -> Result<(bool, &[u8]), Fault> {
        let (precision, (unscaled, rest)) = match self {
            Self::Millis => {
                let rest = wire::skip_number::<LONG_BYTES>(bytes)?;
                // Seven bytes reach past the year 10,000, and stay far within the bound.
                return Ok((bytes.len() - rest.len() <= 7 || fits_in_micros(bytes), rest));
            }
            Self::Digits(precision) => (precision, wire::sized(bytes)?),
            Self::FixedDigits { precision, size } => {
                (precision, wire::fixed(bytes, size as usize)?)
            }
        };
        // A byte holds under 2.5 digits, so the length settles most values.
        let is_short = !unscaled.is_empty() && unscaled.len() * 5 <= usize::from(precision) * 2;
        Ok((is_short || fits_precision(unscaled, precision), rest))
    }

    /// Describes the value at the start of `bytes`, in words that follow the column's name.
    fn problem(self, bytes: &[u8]) -> String {
        match (self, wire::long(bytes).map_or(0, |(number, _)| number)) {
            (Self::Millis, millis) => format!(
                "is {millis} ms, which overflows Spark's microseconds, as PostgreSQL's infinity does"
            ),
            (Self::Digits(_), 0) => "is a decimal of no bytes".into(),
            (Self::Digits(precision) | Self::FixedDigits { precision, .. }, _) => {
                format!("has more than the {precision} digits of its type")
            }
        }
    }
}

#[cold]
fn fits_in_micros(bytes: &[u8]) -> bool {
    wire::long(bytes).is_ok_and(|(millis, _)| millis.unsigned_abs() <= MAX_MILLIS)
}

#[inline(never)]
fn fits_precision(unscaled: &[u8], precision: u8) -> bool {
    Decimal::new(unscaled, 0).is_some_and(|decimal| decimal.fits(precision.into()))
}

impl Schema {
    /// Whether some value of this schema can be out of bounds.
    pub(crate) fn has_bounds(&self) -> bool {
        self.types.iter().any(|kind| Bound::of(kind).is_some())
    }

    /// Describes the first value that is out of bounds in a well-formed datum. With `under`, only
    /// values inside that top-level field are checked.
    #[cold]
    pub(crate) fn find_out_of_bounds(&self, datum: &[u8], under: Option<&str>) -> Option<String> {
        let mut search = BoundsSearch {
            schema: self,
            under,
            steps: Vec::new(),
        };
        match search.value(self.root(), datum, 0) {
            Err(Stop::Found(problem)) => {
                let name = search.steps[usize::from(under.is_some())..].join(".");
                Some(format!("column {name:?} {problem}"))
            }
            _ => None,
        }
    }
}

struct BoundsSearch<'a> {
    schema: &'a Schema,
    under: Option<&'a str>,
    /// The names of the fields that lead to the current value.
    steps: Vec<&'a str>,
}

/// Why the search ended before the end of the datum.
enum Stop {
    /// A value is out of bounds, for the reason given.
    Found(String),
    Unreadable,
}

impl From<Fault> for Stop {
    fn from(_: Fault) -> Self {
        Self::Unreadable
    }
}

/// The bytes after a value.
type Rest<'d> = Result<&'d [u8], Stop>;

impl BoundsSearch<'_> {
    fn value<'d>(&mut self, id: TypeId, bytes: &'d [u8], depth: usize) -> Rest<'d> {
        let schema = self.schema;
        let is_in_scope = self
            .under
            .is_none_or(|name| self.steps.first() == Some(&name));
        if schema.is_zero_sized(id) {
            return Ok(bytes);
        } else if depth > MAX_DEPTH && is_in_scope {
            return Err(Stop::Found(format!(
                "is nested more than {MAX_DEPTH} levels deep"
            )));
        } else if depth > MAX_DEPTH {
            return Err(Stop::Unreadable);
        } else if let Some(bound) = Bound::of(&schema[id]) {
            return match bound.check(bytes)? {
                (false, _) if is_in_scope => Err(Stop::Found(bound.problem(bytes))),
                (_, rest) => Ok(rest),
            };
        }
        let fixed = |size| Ok(wire::fixed(bytes, size)?.1);
        match &schema[id] {
            Type::Null => Ok(bytes),
            Type::Boolean => fixed(1),
            Type::Float => fixed(4),
            Type::Double => fixed(8),
            Type::Fixed { size, .. } => fixed(*size),
            Type::Int(_) | Type::Long(_) | Type::Enum { .. } => Ok(wire::long(bytes)?.1),
            Type::String | Type::Bytes(_) => Ok(wire::skip_sized(bytes)?),
            Type::Union(branches) => {
                let (index, rest) = wire::int(bytes)?;
                self.value(
                    *branches.get(index as usize).ok_or(Fault::Branch)?,
                    rest,
                    depth + 1,
                )
            }
            Type::Array(item) => self.blocks(*item, false, bytes, depth),
            Type::Map(value) => self.blocks(*value, true, bytes, depth),
            Type::Record { fields, .. } => fields.iter().try_fold(bytes, |bytes, field| {
                self.steps.push(&field.name);
                let rest = self.value(field.type_id, bytes, depth + 1)?;
                self.steps.pop();
                Ok(rest)
            }),
        }
    }

    fn blocks<'d>(
        &mut self,
        id: TypeId,
        has_keys: bool,
        bytes: &'d [u8],
        depth: usize,
    ) -> Rest<'d> {
        let takes_bytes = has_keys || !self.schema.is_zero_sized(id);
        let (mut count, mut rest) = wire::block_count(bytes)?;
        while count > 0 {
            for _ in (0..count).take_while(|_| takes_bytes) {
                if has_keys {
                    rest = wire::skip_sized(rest)?;
                }
                rest = self.value(id, rest, depth + 1)?;
            }
            (count, rest) = wire::block_count(rest)?;
        }
        Ok(rest)
    }
}
