//! The programs that write Hudi tables. Each hands the key generator its own idea of a row.

use serde::Deserialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Writer {
    /// Whatever gives the generator each Avro record as it stands.
    #[default]
    Avro,
    Streamer,
    Spark,
    Flink,
}
