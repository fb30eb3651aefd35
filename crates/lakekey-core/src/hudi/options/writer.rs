//! The programs that write Hudi tables.

use serde::Deserialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Writer {
    /// No writer is configured. Like [`Self::Avro`], but fields on which writers differ are
    /// refused.
    #[default]
    #[serde(skip)]
    Unnamed,
    /// Any program that passes Avro records to the key generator unchanged.
    Avro,
    Streamer,
    Spark,
    Flink,
}

impl Writer {
    /// Whether no particular program is named.
    pub fn is_generic(self) -> bool {
        matches!(self, Self::Unnamed | Self::Avro)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Unnamed | Self::Avro => "avro",
            Self::Streamer => "streamer",
            Self::Spark => "spark",
            Self::Flink => "flink",
        }
    }
}
