//! The arguments that `audit --source` and `repair` share.

use std::time::Duration;

use tokio::runtime::Handle;

use crate::cli::progress;
use crate::config::{self, ConfigFile};
use crate::inspect::audit::SourceAudit;

#[derive(clap::Args)]
pub(super) struct ComparisonArgs {
    /// Take a record key to name one row in the whole table, as for a change feed, although the
    /// index is per partition
    #[arg(long)]
    unique_keys: bool,
    /// How far behind its input the writer may be
    #[arg(long, value_name = "DURATION", default_value = "15m", value_parser = config::duration)]
    lag: Duration,
}

impl ComparisonArgs {
    pub(super) fn audit<'a>(&self, config: &'a ConfigFile, runtime: &'a Handle) -> SourceAudit<'a> {
        SourceAudit {
            config,
            has_unique_keys: self.unique_keys,
            lag: self.lag,
            progress: progress::counting,
            runtime,
        }
    }
}
