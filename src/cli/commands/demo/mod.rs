//! `lakekey demo`: the real pipeline on librdkafka's embedded cluster and the stand-in registry.

mod findings;
mod report;
mod tables;

use std::io::{Write, stdout};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use rdkafka::mocking::MockCluster;
use tokio::runtime::Handle;

use super::feed::Feed;
use super::interrupt::Interrupt;
use crate::cli::sample;
use crate::config::{ConfigFile, PipelineConfig};
use crate::error::Error;
use crate::kafka::Side;
use crate::pipeline::{self, Commons, Mode, Pipeline};
use crate::telemetry::http;
use findings::{Findings, Totals};

const INPUT: &str = "orders";
const OUTPUT: &str = "orders.keyed";
const DEAD_LETTERS: &str = "orders.dlq";
const OUTPUT_PARTITIONS: usize = 6;

const SEED: u64 = 1;
const FAULT_SHARE: f64 = 0.02;
/// Sent over a second and not all at once, so that the latency is a stream's and not a backlog's.
const EVENTS: u32 = 2_000;
/// The orders are those of two days in the past, so that their paths, and the partitions that those
/// hash to, are the same whenever the demo runs.
const FIRST_DAY_MS: i64 = 1_747_008_000_000;
const DAYS_MS: i64 = 2 * 86_400_000;
const FOLLOW_RATE: u32 = 200;
/// Far more than any step needs. It only keeps a broken demo from hanging.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
const ANY_PORT: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 0);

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
    let runtime = super::runtime()?;
    let no_broker = |error| Error::Failed(format!("cannot start the embedded Kafka: {error}"));
    let kafka = MockCluster::new(1).map_err(no_broker)?;
    for (topic, partitions) in [(INPUT, 3), (OUTPUT, OUTPUT_PARTITIONS), (DEAD_LETTERS, 1)] {
        kafka
            .create_topic(topic, partitions as i32, 1)
            .map_err(no_broker)?;
    }
    let registry = sample::Registry::start(ANY_PORT, runtime.handle())?;
    let pipeline = Pipeline::new(
        config(&kafka.bootstrap_servers(), &registry.url())?,
        Mode::Follow,
    )?;

    thread::scope(|scope| {
        let enricher =
            scope.spawn(|| pipeline::run(&pipeline, &Commons::new(runtime.handle()).into()));
        let shown = show(args, &pipeline, runtime.handle());
        pipeline.request_stop();
        // When both fail, the enricher's error is the cause of the other.
        enricher
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            .and(shown)
    })
}

fn config(brokers: &str, registry: &str) -> Result<PipelineConfig, Error> {
    let text = format!(
        r#"
        kafka."bootstrap.servers" = "{brokers}"
        registry.url = "{registry}"
        output.topic = "{OUTPUT}"
        dead_letter.topic = "{DEAD_LETTERS}"
        # The embedded cluster cannot create topics.
        contract.enabled = false

        [input]
        topics = ["{INPUT}"]
        group = "demo"
        # Unlike a real broker, it lets a fetch wait this long even when a record arrives.
        kafka."fetch.wait.max.ms" = "10"

        [hudi]
        version = "1.2.1"
        jvm_timezone = "UTC"

        [hudi.options]
        "hoodie.datasource.write.keygenerator.class" = "org.apache.hudi.keygen.CustomKeyGenerator"
        "hoodie.datasource.write.recordkey.field" = "id"
        "hoodie.datasource.write.partitionpath.field" = "country:SIMPLE,created_at:TIMESTAMP"
        "hoodie.keygen.timebased.timestamp.type" = "EPOCHMILLISECONDS"
        "hoodie.keygen.timebased.output.dateformat" = "yyyy/MM/dd"
        "hoodie.keygen.timebased.timezone" = "UTC"
        "#
    );
    ConfigFile::parse(&text, Path::new(""))?.pipeline()
}

fn show(args: &Args, pipeline: &Arc<Pipeline>, runtime: &Handle) -> Result<(), Error> {
    // Drawn on a terminal only.
    let spinner = ProgressBar::new_spinner().with_message("Joining the consumer group");
    spinner.enable_steady_tick(Duration::from_millis(100));
    let (kafka, registry) = (&pipeline.config.kafka, &pipeline.config.registry);
    let mut feed = Feed::open(kafka, registry, INPUT, runtime, SEED, FAULT_SHARE)?;
    wait_for(pipeline, "the consumer group", || {
        pipeline.health.readiness().is_ok()
    })?;

    spinner.set_message("Enriching orders");
    let has_failed = || pipeline.stop.is_requested();
    let times = (1..=EVENTS).map(|n| FIRST_DAY_MS + DAYS_MS * i64::from(n) / i64::from(EVENTS + 1));
    feed.times_ms = times.collect::<Vec<_>>().into_iter();
    feed.write(EVENTS.into(), Some(EVENTS.into()), has_failed)?;
    wait_for(pipeline, "the last record", || {
        finished(pipeline) == feed.sent
    })?;
    let findings = Findings::read(pipeline, runtime)?;
    spinner.finish_and_clear();
    super::print(&report::render(&findings))?;

    if args.follow {
        follow(pipeline, runtime, feed)
    } else {
        super::print(&report::next_steps())
    }
}

fn follow(pipeline: &Pipeline, runtime: &Handle, mut feed: Feed) -> Result<(), Error> {
    let interrupt = Interrupt::watch(runtime)?;
    let metrics = http::serve(ANY_PORT, vec![pipeline.health.clone()], runtime)?;
    let brokers = pipeline.config.kafka.brokers(Side::Input);
    super::print(&report::following(
        &brokers,
        &pipeline.config.registry.urls[0],
        metrics,
    ))?;
    let is_over = || interrupt.is_set() || pipeline.stop.is_requested();
    while !is_over() {
        let before = Totals::of(&pipeline.metrics);
        feed.write(
            2 * u64::from(FOLLOW_RATE),
            Some(FOLLOW_RATE.into()),
            is_over,
        )?;
        wait_for(pipeline, "the last record", || {
            finished(pipeline) == feed.sent
        })?;
        let line = report::progress(&before, &Totals::of(&pipeline.metrics));
        // Unlike `print`, this notices when a pipe's reader has gone.
        if stdout().write_all(line.as_bytes()).is_err() {
            break;
        }
    }
    Ok(())
}

fn finished(pipeline: &Pipeline) -> u64 {
    pipeline.metrics.finished("delivered") + pipeline.metrics.finished("dead_lettered")
}

fn wait_for(pipeline: &Pipeline, what: &str, is_done: impl Fn() -> bool) -> Result<(), Error> {
    let deadline = Instant::now() + REQUEST_TIMEOUT;
    while !is_done() {
        if !pipeline.stop.sleep(Duration::from_millis(10)) || Instant::now() > deadline {
            let cause = pipeline
                .health
                .outage()
                .map(|text| format!(": {text}"))
                .unwrap_or_default();
            return Err(Error::Failed(format!("gave up waiting for {what}{cause}")));
        }
    }
    Ok(())
}
