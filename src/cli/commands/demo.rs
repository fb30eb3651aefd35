//! `lakekey demo`: shows the pipeline at work, with nothing else installed.

use std::io::{Write, stdout};
use std::time::Duration;

use indicatif::ProgressBar;
use tokio::runtime::Handle;

use crate::cli::output::print;
use crate::cli::report::demo as report;
use crate::cli::signals::Interrupt;
use crate::demo::Demo;
use crate::error::Error;
use crate::runtime;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  lakekey demo
  lakekey demo --follow")]
pub(crate) struct Args {
    /// Keep the orders coming and serve the metrics, until interrupted
    #[arg(long)]
    follow: bool,
}

pub(crate) fn execute(args: &Args) -> Result<(), Error> {
    let runtime = runtime::new()?;
    let spinner = ProgressBar::new_spinner().with_message("Joining the consumer group");
    spinner.enable_steady_tick(Duration::from_millis(100));
    Demo::run(runtime.handle(), |mut demo| {
        spinner.set_message("Enriching orders");
        let (findings, changes) = demo.enrich()?;
        spinner.finish_and_clear();
        print(&report::render(&findings, &changes))?;
        match args.follow {
            true => follow(demo, runtime.handle()),
            false => print(&report::next_steps()),
        }
    })
}

fn follow(mut demo: Demo<'_>, runtime: &Handle) -> Result<(), Error> {
    let interrupt = Interrupt::watch(runtime)?;
    print(&report::following(&demo.serve_metrics()?))?;
    while !interrupt.is_set() && !demo.has_stopped() {
        let before = demo.totals();
        demo.send_more(|| interrupt.is_set())?;
        let line = report::progress(&before, &demo.totals());
        // Unlike `print`, this notices a closed pipe, which ends the demo.
        if stdout().write_all(line.as_bytes()).is_err() {
            break;
        }
    }
    Ok(())
}
