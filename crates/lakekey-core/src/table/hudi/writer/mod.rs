//! The programs that write Hudi tables. Each hands the key generator its own idea of a row.

mod flink;
mod flink_setup;
mod route;
mod spark;
mod sql;
pub mod streamer_file;
mod unfollowed;
mod view;

use serde::Deserialize;

pub(super) use flink_setup::PARTITION_FORMAT;
pub(super) use route::Route;
pub(super) use view::View;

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

impl Writer {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Avro => "avro",
            Self::Streamer => "streamer",
            Self::Spark => "spark",
            Self::Flink => "flink",
        }
    }
}
