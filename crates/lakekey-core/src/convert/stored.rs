//! Spells the values of a table's files as Spark's `from_json` reads them.

use num_bigint::BigInt;

use super::converter::Converter;
use super::numbers::BigDecimal;
use super::times;
use crate::avro::schema::Annotation;
use crate::json::Json;

/// `bytes` are the unscaled value, in two's complement.
pub fn stored_decimal(bytes: &[u8], scale: i32) -> Json<'static> {
    let decimal = BigDecimal {
        unscaled: BigInt::from_signed_bytes_be(bytes),
        scale: scale.into(),
    };
    Json::Number(decimal.plain().into())
}

/// A timestamp of `per_second` ticks, or else a date.
pub fn stored_time(count: i64, per_second: Option<i64>) -> Json<'static> {
    let timestamp = |per_second| Annotation::Timestamp {
        per_second,
        local: false,
    };
    match times::text_of(
        count,
        per_second.map_or(Annotation::Date, timestamp),
        Converter::Spark,
    ) {
        Some(text) => Json::String(text.into()),
        None => Json::Number(count.to_string().into()),
    }
}
