//! `lakekey run`: the enricher and its HTTP endpoint.

use std::net::SocketAddr;
use std::sync::Arc;

use lakekey_core::hudi::Extensions;
use tokio::runtime::Handle;

use crate::cli::args::ConfigsArg;
use crate::cli::pipelines::{self, log_for_each};
use crate::config::{ConfigFile, fleet};
use crate::error::Error;
use crate::pipeline::{Mode, PipelineHandle, SharedClients};
use crate::runtime;
use crate::telemetry::http;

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
    let fleet::Files {
        pipelines: files,
        shared,
    } = fleet::files(&args.configs.config)?;
    let mut configs = Vec::new();
    for file in &files {
        let config = ConfigFile::outline(file, extensions)?.pipeline();
        let mut config = config.map_err(|error| match files.len() {
            1 => error,
            _ => error.reword(|text| format!("{}: {text}", file.display())),
        })?;
        config.workers = args.workers.map_or(config.workers, usize::from);
        configs.push((file.as_path(), config));
    }
    let listen = fleet::check_apart(&configs)?;
    let mode = if args.until_end {
        Mode::UntilEnd
    } else {
        Mode::Follow
    };
    let handles = configs
        .into_iter()
        .map(|(_, config)| PipelineHandle::new(config, mode));
    let handles: Arc<[_]> = handles.collect();
    for file in &shared {
        log_for_each(&handles, || match file.could_run {
            true => tracing::warn!("{}", file.remark),
            false => tracing::info!("{}", file.remark),
        });
    }

    let runtime = runtime::new()?;
    let mut clients = SharedClients::new(runtime.handle());
    if handles.len() > 1 {
        // Each pipeline has a few dozen sockets and pipes open.
        let _ = rlimit::increase_nofile_limit(u64::MAX);
        let workers = handles.iter().map(|handle| handle.config.workers).sum();
        clients = clients.with_budget((args.memory_budget as usize) << 20, workers);
    }
    serve_http(&handles, listen, runtime.handle())?;
    pipelines::run_all(&handles, clients)
}

/// A taken port is an error only if the user chose it, so that a second instance starts anyway.
fn serve_http(
    handles: &[PipelineHandle],
    listen: Option<SocketAddr>,
    runtime: &Handle,
) -> Result<(), Error> {
    let address = listen.unwrap_or(http::DEFAULT_ADDRESS);
    match http::serve(
        address,
        handles.iter().map(PipelineHandle::health).collect(),
        runtime,
    ) {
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
