//! Writes sample orders to a configuration's input topic, for `sample` and `demo`.

use std::time::{Duration, Instant};

use lakekey_core::enrich::OutputRecord;
use tokio::runtime::Handle;

use crate::cli::sample::{ORDER_SCHEMA, Orders};
use crate::error::Error;
use crate::kafka::{
    self, Cluster, Delivery, DeliveryError, Produce, Producer, SendError, Side, TopicHandle,
};
use crate::registry::{self, Registry};
use crate::time;

/// How long the brokers may go without acknowledging anything.
const STALL: Duration = Duration::from_secs(30);
const TICK: Duration = Duration::from_millis(50);
/// Far below any broker's limit, so that the topic's need not be asked for.
const BATCH_BYTES: usize = 64 * 1024;

/// A producer of sample orders whose schema is registered.
pub(super) struct Feed {
    producer: Producer,
    topic: TopicHandle,
    partitions: u32,
    orders: Orders,
    unacknowledged: u64,
    last_progress: Instant,
    /// The times of the next orders. When they run out, orders follow the clock.
    pub times_ms: std::vec::IntoIter<i64>,
    pub sent: u64,
    pub faulty: u64,
}

impl Feed {
    pub(super) fn open(
        kafka: &kafka::Settings,
        registry: &registry::Settings,
        name: &str,
        runtime: &Handle,
        seed: u64,
        fault_share: f64,
    ) -> Result<Self, Error> {
        let partitions = Cluster::connect(kafka, Side::Input, runtime)?
            .partitions(name, kafka::REQUEST_TIMEOUT)?
            .ok_or_else(|| Error::Failed(format!("the topic {name} does not exist; create it")))?;
        let schema_id = Registry::new(registry, runtime.clone())
            .map_err(Error::Usage)?
            .register(
                &registry::value_subject(registry.framing, name),
                ORDER_SCHEMA,
            )
            .map_err(Error::Failed)?;

        // The input may be on another cluster than the output, or take other credentials.
        let mut settings = kafka.clone();
        settings.producer = settings.consumer.clone();
        settings
            .producer
            .retain(|property, _| is_about_connecting(property));
        let delivery = Delivery {
            transactional_id: None,
            max_batch_bytes: BATCH_BYTES,
            partitions: Some(1),
        };
        let mut producer = Producer::new(&settings, delivery)?;
        Ok(Self {
            topic: producer.open(name)?,
            producer,
            partitions,
            orders: Orders::new(
                seed,
                registry.framing.frame(schema_id, false).prefix(),
                fault_share,
            ),
            unacknowledged: 0,
            last_progress: Instant::now(),
            times_ms: Default::default(),
            sent: 0,
            faulty: 0,
        })
    }

    /// Writes `count` events at `rate` a second, or fewer once `is_stopped`, and waits until all
    /// are acknowledged.
    pub(super) fn write(
        &mut self,
        count: u64,
        rate: Option<f64>,
        is_stopped: impl Fn() -> bool,
    ) -> Result<(), Error> {
        let started = Instant::now();
        let mut written = 0;
        while written < count && !is_stopped() {
            let early = rate.map_or(0.0, |rate| {
                written as f64 / rate - started.elapsed().as_secs_f64()
            });
            if early > 0.0 {
                self.serve(Duration::from_secs_f64(early.min(TICK.as_secs_f64())))?;
            } else {
                self.send()?;
                written += 1;
            }
        }
        while self.unacknowledged > 0 {
            self.serve(TICK)?;
        }
        Ok(())
    }

    fn send(&mut self) -> Result<(), Error> {
        let now_ms = time::now_ms();
        let event = (self.orders).next(self.times_ms.next().unwrap_or(now_ms), now_ms);
        loop {
            let record = OutputRecord {
                partition: crc32fast::hash(event.key.as_bytes()) % self.partitions,
                key: Some(event.key.as_bytes()),
                value: Some(&event.value),
                // Bad times stay in the payload: brokers refuse or soon expire odd timestamps.
                timestamp_ms: None,
                ..OutputRecord::default()
            };
            match self.producer.send(self.topic, &record, None, 0) {
                Ok(()) => break,
                Err(SendError::QueueFull) => self.serve(TICK)?,
                Err(SendError::Failed(error)) => return Err(self.explain(error)),
            }
        }
        if self.unacknowledged == 0 {
            self.last_progress = Instant::now();
        }
        self.unacknowledged += 1;
        self.sent += 1;
        self.faulty += u64::from(event.fault.is_some());
        self.serve(Duration::ZERO)
    }

    fn serve(&mut self, wait: Duration) -> Result<(), Error> {
        let (mut reports, mut first_failure) = (0, None);
        self.producer.poll(wait, |_, report| {
            reports += 1;
            first_failure = first_failure.take().or(report.err());
        });
        if let Some(failure) = first_failure {
            return Err(self.explain(failure.error));
        }
        self.unacknowledged -= reports;
        if reports > 0 {
            self.last_progress = Instant::now();
        } else if self.unacknowledged > 0 && self.last_progress.elapsed() > STALL {
            let cause = self
                .producer
                .recent_error()
                .map(|t| format!(": {t}"))
                .unwrap_or_default();
            let seconds = STALL.as_secs();
            return Err(Error::Failed(format!(
                "Kafka acknowledged nothing for {seconds} s{cause}"
            )));
        }
        Ok(())
    }

    fn explain(&self, error: DeliveryError) -> Error {
        let cause = match (&error, self.producer.fatal_error()) {
            (DeliveryError::Purged, Some(fatal)) => fatal.to_string(),
            _ => error.to_string(),
        };
        Error::Failed(format!("a sample event was not written: {cause}"))
    }
}

fn is_about_connecting(property: &str) -> bool {
    [
        "bootstrap.",
        "metadata.broker.",
        "security.",
        "sasl.",
        "ssl.",
        "https.",
        "enable.ssl.",
    ]
    .iter()
    .any(|prefix| property.starts_with(prefix))
}
