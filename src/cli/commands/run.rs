//! `lakekey run`: the enricher and its HTTP endpoint.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use lakekey_core::hudi::Extensions;
use tokio::runtime::Handle;

use crate::cli::args::ConfigsArg;
use crate::cli::pipelines::{self, Pipelines, log_for_each};
use crate::cli::watch::FileWatch;
use crate::config::fleet;
use crate::error::Error;
use crate::pipeline::{Mode, PipelineHandle, SharedClients};
use crate::runtime;
use crate::telemetry::health::Roster;
use crate::telemetry::http;

/// How often a run looks for new files in its folders.
const WATCH_PERIOD: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
#[command(after_help = "Examples:
  lakekey run -c orders.toml
  lakekey run -c orders.toml --until-end --workers 2
  lakekey run -c /etc/lakekey/tables")]
pub(crate) struct Args {
    #[command(flatten)]
    configs: ConfigsArg,
    /// Stop, committed, at the end offsets that the input has now
    #[arg(long)]
    until_end: bool,
    /// Consumer and producer pairs to run, in place of each file's `workers`
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    workers: Option<u16>,
    /// The memory for records that several pipelines share
    #[arg(
        long,
        value_name = "MIB",
        env = "LAKEKEY_MEMORY_BUDGET",
        default_value = "256"
    )]
    #[arg(value_parser = clap::value_parser!(u32).range(16..=1 << 20))]
    memory_budget: u32,
}

pub(crate) fn execute(args: &Args, extensions: &Extensions) -> Result<(), Error> {
    let paths = &args.configs.config;
    let files = fleet::files(paths)?;
    let mut watch = FileWatch {
        extensions,
        mode: if args.until_end {
            Mode::UntilEnd
        } else {
            Mode::Follow
        },
        workers: args.workers.map(usize::from),
        roster: Roster::default(),
        started: Vec::new(),
        refused: BTreeMap::new(),
    };
    let handles = watch.take_up(&files.pipelines);
    if handles.is_empty() {
        return pipelines::conclude(&watch.failures(), files.pipelines.len());
    }
    let listen = watch.check_apart()?;
    for file in &files.shared {
        log_for_each(&handles, || match file.could_run {
            true => tracing::warn!("{}", file.remark),
            false => tracing::info!("{}", file.remark),
        });
    }

    let runtime = runtime::new()?;
    let mut clients = SharedClients::new(runtime.handle());
    let may_grow = !args.until_end && paths.iter().any(|path| path.is_dir());
    let are_several = may_grow || files.pipelines.len() > 1;
    if are_several {
        // Each pipeline has a few dozen sockets and pipes open.
        let _ = rlimit::increase_nofile_limit(u64::MAX);
        clients = clients.with_budget((args.memory_budget as usize) << 20);
    }
    serve_http(&handles, watch.roster.clone(), listen, runtime.handle())?;
    let mut pipelines = Pipelines::new(clients, are_several)?;
    pipelines.start(&handles);
    let mut looked_at = Instant::now();
    while may_grow && pipelines.are_running() {
        thread::sleep(Duration::from_millis(100));
        if looked_at.elapsed() > WATCH_PERIOD {
            looked_at = Instant::now();
            // A folder may be unreadable for a moment, while it is replaced.
            if let Ok(files) = fleet::files(paths) {
                pipelines.start(&watch.take_up(&files.pipelines));
            }
        }
    }
    pipelines.finish(watch.failures())
}

/// A taken port is an error only if the user chose it, so that a second instance starts anyway.
fn serve_http(
    handles: &[Arc<PipelineHandle>],
    roster: Roster,
    listen: Option<SocketAddr>,
    runtime: &Handle,
) -> Result<(), Error> {
    let address = listen.unwrap_or(http::DEFAULT_ADDRESS);
    match http::serve(address, roster, runtime) {
        Ok(bound) => log_for_each(handles, || {
            tracing::info!("serving /metrics, /healthz and /readyz at http://{bound}");
        }),
        Err(error) => {
            let message = format!("cannot listen on {address}: {error}; set another [http] listen");
            if listen.is_some() {
                return Err(Error::Failed(message));
            }
            log_for_each(handles, || tracing::warn!("{message}"));
        }
    }
    Ok(())
}
