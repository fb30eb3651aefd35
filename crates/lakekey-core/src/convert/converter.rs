//! The programs that give JSON its types. They disagree on numbers, decimals and times.

use crate::java::zone::Zone;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Converter {
    /// Hudi's `MercifulJsonConverter` before 1.0, which ignores logical types.
    HudiUntyped,
    /// That of 1.0.0 and 1.0.1, which reads decimals and ISO times.
    HudiTyped,
    /// That of later releases, which also keeps a number's digits and tries decimals as base64.
    HudiExact,
    /// Spark's `from_json`.
    Spark,
    /// Kafka Connect's `JsonConverter`, which Debezium writes with.
    Connect,
    /// Takes each value for what it says. A job that reads keyed rows can do the same.
    Plain,
}

impl Converter {
    pub(crate) fn is_hudi(self) -> bool {
        matches!(self, Self::HudiUntyped | Self::HudiTyped | Self::HudiExact)
    }

    /// The subject of a sentence about what it does.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::HudiUntyped => "the JSON converter of Hudi 0.x",
            Self::HudiTyped | Self::HudiExact => "Hudi's JSON converter",
            Self::Spark => "Spark's from_json",
            Self::Connect | Self::Plain => "the writer",
        }
    }
}

/// A converter in the JVM that runs it.
#[derive(Clone)]
pub(crate) struct Dialect {
    pub converter: Converter,
    /// The zone in which Spark reads a time that has no offset.
    pub zone: Zone,
}
