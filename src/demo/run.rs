//! Runs the real pipeline on librdkafka's mock cluster and the mock registry.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use rdkafka::mocking::MockCluster;
use tokio::runtime::Handle;

use super::changes::{self, Change};
use super::config::{DEAD_LETTERS, INPUT, OUTPUT, OUTPUT_PARTITIONS, pipeline_config};
use super::feed::Feed;
use super::findings::{Findings, Totals};
use super::registry::MockRegistry;
use crate::error::Error;
use crate::kafka::Side;
use crate::pipeline::{self, Mode, Pipeline, SharedClients};
use crate::telemetry::http;

const SEED: u64 = 1;
const FAULT_SHARE: f64 = 0.02;
/// Sent over a second and not all at once, so that the latency is a stream's and not a backlog's.
const EVENTS: u32 = 2_000;
/// The orders are those of two days in the past, so that their paths, and the partitions that those
/// hash to, are the same whenever the demo runs.
const FIRST_DAY_MS: i64 = 1_747_008_000_000;
const DAYS_MS: i64 = 2 * 86_400_000;
/// Orders a second, after the report.
pub(crate) const FOLLOW_RATE: u32 = 200;
/// Far more than any step needs. It only keeps a broken demo from hanging.
const STEP_TIMEOUT: Duration = Duration::from_secs(60);
const ANY_PORT: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 0);

/// A running demo pipeline, and the producer of its orders.
pub(crate) struct Demo<'a> {
    pipeline: &'a Pipeline,
    runtime: &'a Handle,
    feed: Feed,
}

/// Where a running demo can be reached.
pub(crate) struct Addresses {
    pub brokers: String,
    pub registry: String,
    pub metrics: SocketAddr,
}

impl<'a> Demo<'a> {
    /// Starts the mocks and the pipeline, and stops them when `script` returns. `script` is called
    /// once the pipeline has joined its consumer group.
    pub(crate) fn run(
        runtime: &Handle,
        script: impl FnOnce(Demo<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let no_broker = |error| Error::Failed(format!("cannot start the embedded Kafka: {error}"));
        let kafka = MockCluster::new(1).map_err(no_broker)?;
        let of_orders = [(INPUT, 3), (OUTPUT, OUTPUT_PARTITIONS), (DEAD_LETTERS, 1)];
        let of_changes = changes::TOPICS.map(|topic| (topic, 1));
        for (topic, partitions) in of_orders.into_iter().chain(of_changes) {
            kafka
                .create_topic(topic, partitions as i32, 1)
                .map_err(no_broker)?;
        }
        let registry = MockRegistry::start(ANY_PORT, runtime)?;
        let config = pipeline_config(&kafka.bootstrap_servers(), &registry.url())?;
        let pipeline = Pipeline::new(config, Mode::Follow)?;

        thread::scope(|scope| {
            let enricher =
                scope.spawn(|| pipeline::run(&pipeline, &SharedClients::new(runtime).into()));
            let outcome = Demo::when_ready(&pipeline, runtime).and_then(script);
            pipeline.request_stop();
            // If both fail, the enricher's error is the cause, so it is the one returned.
            enricher
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                .and(outcome)
        })
    }

    fn when_ready(pipeline: &'a Pipeline, runtime: &'a Handle) -> Result<Self, Error> {
        let config = &pipeline.config;
        let demo = Self {
            pipeline,
            runtime,
            feed: Feed::open(
                &config.kafka,
                &config.registry,
                INPUT,
                runtime,
                SEED,
                FAULT_SHARE,
            )?,
        };
        demo.wait_for("the consumer group", || pipeline.health.readiness().is_ok())?;
        Ok(demo)
    }

    /// Sends the fixed set of orders, and reads back what the pipeline made of them. Meanwhile the
    /// change feed runs.
    pub(crate) fn enrich(&mut self) -> Result<(Findings, Vec<Change>), Error> {
        let brokers = self.pipeline.config.kafka.brokers(Side::Input);
        let runtime = self.runtime;
        thread::scope(|scope| {
            let changes = scope.spawn(|| changes::run(&brokers, runtime));
            let findings = self.enrich_orders()?;
            let changes = changes
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            Ok((findings, changes?))
        })
    }

    fn enrich_orders(&mut self) -> Result<Findings, Error> {
        let time = |n| FIRST_DAY_MS + DAYS_MS * i64::from(n) / i64::from(EVENTS + 1);
        self.feed.times_ms = Vec::from_iter((1..=EVENTS).map(time)).into_iter();
        self.send(EVENTS, EVENTS, || false)?;
        Findings::read(self.pipeline, self.runtime)
    }

    /// Sends current orders for two seconds, or until `is_interrupted`.
    pub(crate) fn send_more(&mut self, is_interrupted: impl Fn() -> bool) -> Result<(), Error> {
        self.send(2 * FOLLOW_RATE, FOLLOW_RATE, is_interrupted)
    }

    pub(crate) fn serve_metrics(&self) -> Result<Addresses, Error> {
        let config = &self.pipeline.config;
        Ok(Addresses {
            brokers: config.kafka.brokers(Side::Input),
            registry: config.registry.urls[0].clone(),
            metrics: http::serve(
                ANY_PORT,
                Arc::new(vec![self.pipeline.health.clone()].into()),
                self.runtime,
            )?,
        })
    }

    pub(crate) fn totals(&self) -> Totals {
        Totals::of(&self.pipeline.metrics)
    }

    pub(crate) fn has_stopped(&self) -> bool {
        self.pipeline.stop.is_requested()
    }

    /// Sends `count` orders at `rate` a second, and waits until the pipeline has finished them.
    fn send(
        &mut self,
        count: u32,
        rate: u32,
        is_interrupted: impl Fn() -> bool,
    ) -> Result<(), Error> {
        let is_stopped = || is_interrupted() || self.pipeline.stop.is_requested();
        self.feed
            .write(count.into(), Some(rate.into()), is_stopped)?;
        self.wait_for("the last record", || {
            let totals = self.totals();
            totals.delivered + totals.dead_letters == self.feed.sent
        })
    }

    fn wait_for(&self, what: &str, is_done: impl Fn() -> bool) -> Result<(), Error> {
        let deadline = Instant::now() + STEP_TIMEOUT;
        while !is_done() {
            if !self.pipeline.stop.sleep(Duration::from_millis(10)) || Instant::now() > deadline {
                let cause = self
                    .pipeline
                    .health
                    .outage()
                    .map(|text| format!(": {text}"))
                    .unwrap_or_default();
                return Err(Error::Failed(format!("gave up waiting for {what}{cause}")));
            }
        }
        Ok(())
    }
}
