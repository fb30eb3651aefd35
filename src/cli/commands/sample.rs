//! `lakekey sample`: made-up orders for a test cluster.

use lakekey_core::framing::Framing;
use lakekey_core::hudi::Extensions;
use lakekey_core::text::grouped;

use crate::cli::args::ConfigArg;
use crate::cli::output::print;
use crate::cli::signals::Interrupt;
use crate::demo::Feed;
use crate::error::Error;
use crate::runtime;

/// Keeps a run without `--count` from filling the broker's disk.
const DEFAULT_RATE: f64 = 100.0;

const AFTER_HELP: &str = "\
Registers an order schema under TOPIC-value and writes to the first input topic, so never point it
at real data. Orders have the fields id, country, created_at, updated_at, status, customer, items
and total_cents; times are in milliseconds.

Examples:
  lakekey sample -c orders.toml --rate 500
  lakekey sample -c orders.toml --count 10000 --faults 5% --seed 1";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    #[command(flatten)]
    config: ConfigArg,
    /// Stop after this many events [default: go on until interrupted]
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    /// Events a second [default: 100, or unlimited with --count]
    #[arg(long, value_name = "N", value_parser = parse_rate)]
    rate: Option<f64>,
    /// The share of events with a bad time, a null key or a broken encoding
    #[arg(long, value_name = "SHARE", default_value = "2%", value_parser = parse_share)]
    faults: f64,
    /// Fixes everything but the times, which follow the clock [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

pub(crate) fn execute(args: &Args, extensions: &Extensions) -> Result<(), Error> {
    let source = args.config.load(extensions)?.source()?;
    if source.registry.framing == Framing::Json {
        return Err(Error::Usage(
            "the sample orders are Avro, and [input] format is \"json\"".into(),
        ));
    }
    let topic = &source.topics[0];
    let runtime = runtime::new()?;
    let seed = args.seed.unwrap_or_else(|| fastrand::u32(..).into());
    let mut feed = Feed::open(
        &source.kafka,
        &source.registry,
        topic,
        runtime.handle(),
        seed,
        args.faults,
    )?;
    let stop = Interrupt::watch(runtime.handle())?;

    tracing::info!(topic, seed, "writing sample orders");
    let rate = args.rate.or(args.count.is_none().then_some(DEFAULT_RATE));
    feed.write(args.count.unwrap_or(u64::MAX), rate, || stop.is_set())?;
    let sent = grouped(feed.sent);
    let faulty = grouped(feed.faulty);
    print(&format!(
        "Wrote {sent} events to {topic}, {faulty} of them faulty.\n"
    ))
}

fn parse_rate(text: &str) -> Result<f64, &'static str> {
    let rate = text
        .parse()
        .ok()
        .filter(|rate: &f64| rate.is_finite() && *rate > 0.0);
    rate.ok_or("give a number above 0")
}

fn parse_share(text: &str) -> Result<f64, &'static str> {
    let share = match text.strip_suffix('%') {
        Some(percent) => percent.parse().map(|percent: f64| percent / 100.0),
        None => text.parse(),
    };
    let share = share.ok().filter(|share| (0.0..=1.0).contains(share));
    share.ok_or("give a percentage such as 2%, or a fraction from 0 to 1")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_is_a_percentage_or_a_fraction() {
        assert_eq!(
            ["5%", "0.05", "0", "100%"].map(parse_share),
            [0.05, 0.05, 0.0, 1.0].map(Ok)
        );
        assert!(
            ["5", "101%", "-1%", "NaN", "%"]
                .iter()
                .all(|text| parse_share(text).is_err())
        );
    }

    #[test]
    fn a_rate_is_positive_and_finite() {
        assert_eq!(parse_rate("0.5"), Ok(0.5));
        assert!(
            ["0", "-3", "inf", "NaN", "fast"]
                .iter()
                .all(|text| parse_rate(text).is_err())
        );
    }
}
