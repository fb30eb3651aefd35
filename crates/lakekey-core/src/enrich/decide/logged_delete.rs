//! Checks that a delete's decimal ordering value fits the fixed decimal type in which a
//! merge-on-read table logs it.

use std::sync::Arc;

use num_bigint::BigInt;

use crate::avro::schema::{Annotation, Type};
use crate::avro::{MAX_PRECISION, Plan, Schema, Scratch};
use crate::value::{Field, Fields, Value, steps_of};

/// The log's decimal type has this many digits on each side of the point.
const DIGITS: u32 = 15;

/// An ordering field whose type allows decimals that do not fit in the log.
pub(crate) struct WideOrdering {
    name: String,
    scale: u32,
    /// The field in the row, and then in an envelope's `before`.
    plan: Plan,
}

impl WideOrdering {
    pub(crate) fn new(schema: &Arc<Schema>, row: &[String], name: &str) -> Option<Self> {
        let steps = steps_of(name);
        let paths = [row, &["before".into()]].map(|start| [start, &steps].concat());
        let (Type::Bytes(annotation) | Type::Fixed { annotation, .. }) =
            schema.column(&paths[0])?.types().first()?
        else {
            return None;
        };
        let Annotation::Decimal { precision, scale } = *annotation else {
            return None;
        };
        (precision <= MAX_PRECISION && scale.max(precision - scale) > DIGITS).then(|| Self {
            name: name.into(),
            scale,
            plan: Plan::compile(schema, &paths),
        })
    }

    /// Why the writer would fail on this delete, if it would.
    pub(crate) fn objection(&self, datum: &[u8], is_before: bool) -> Option<String> {
        let mut scratch = Scratch::default();
        let record = self.plan.read(datum, &mut scratch).ok()?;
        let Field::Found {
            value: Value::Bytes(unscaled) | Value::Fixed(unscaled),
            ..
        } = record.get(is_before.into())
        else {
            return None;
        };
        let power = |exponent| BigInt::from(10).pow(exponent);
        let shifted = BigInt::from_signed_bytes_be(unscaled) * power(DIGITS);
        let is_exact = &shifted % power(self.scale) == BigInt::ZERO;
        let fits = is_exact && shifted.magnitude() < power(2 * DIGITS + self.scale).magnitude();
        (!fits).then(|| {
            format!(
                "the ordering field {:?} has over {DIGITS} digits on one side of its point, which \
                 a merge-on-read table cannot write in a delete",
                self.name
            )
        })
    }
}
