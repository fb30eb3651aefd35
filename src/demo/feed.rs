//! Writes sample orders to a configuration's input topic, for `sample` and `demo`.

use std::time::{Duration, Instant};

use lakekey_core::enrich::OutputRecord;
use tokio::runtime::Handle;

use super::orders::{ORDER_SCHEMA, Orders};
use crate::error::Error;
use crate::kafka::{self, Admin, Appender, Delivery, KafkaError, Producer, Side};
use crate::registry::{self, Registry};
use crate::time;

/// How long the brokers may go without acknowledging anything.
const STALL: Duration = Duration::from_secs(30);
const TICK: Duration = Duration::from_millis(50);
/// Far below any broker's limit, so that the topic's own limit need not be looked up.
const BATCH_BYTES: usize = 64 * 1024;

/// A producer of sample orders whose schema is registered.
pub(crate) struct Feed {
    appender: Appender,
    partitions: u32,
    orders: Orders,
    /// The times of the next orders. When they run out, orders follow the clock.
    pub times_ms: std::vec::IntoIter<i64>,
    pub sent: u64,
    pub faulty: u64,
}

impl Feed {
    pub(crate) fn open(
        kafka: &kafka::KafkaSettings,
        registry: &registry::RegistrySettings,
        name: &str,
        runtime: &Handle,
        seed: u64,
        fault_share: f64,
    ) -> Result<Self, Error> {
        let partitions = Admin::connect(kafka, Side::Input, runtime)?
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
            .retain(|property, _| is_connection_property(property));
        let delivery = Delivery {
            may_repeat: false,
            transactional_id: None,
            max_batch_bytes: BATCH_BYTES,
            partitions: Some(1),
        };
        let producer = Producer::new(&settings, delivery)?;
        Ok(Self {
            appender: Appender::new(producer, name, STALL),
            partitions,
            orders: Orders::new(
                seed,
                registry.framing.frame(schema_id, false).prefix(),
                fault_share,
            ),
            times_ms: Default::default(),
            sent: 0,
            faulty: 0,
        })
    }

    /// Writes `count` events at `rate` a second, or fewer once `is_stopped`, and waits until all
    /// are acknowledged.
    pub(crate) fn write(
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
                let wait = Duration::from_secs_f64(early).min(TICK);
                self.appender.poll(wait).map_err(not_written)?;
            } else {
                self.send()?;
                written += 1;
            }
        }
        self.appender.flush(None).map_err(not_written)
    }

    fn send(&mut self) -> Result<(), Error> {
        let now_ms = time::now_ms();
        let event = self
            .orders
            .next(self.times_ms.next().unwrap_or(now_ms), now_ms);
        let record = OutputRecord {
            partition: crc32fast::hash(event.key.as_bytes()) % self.partitions,
            key: Some(event.key.as_bytes()),
            value: Some(&event.value),
            // Bad times stay in the payload: brokers refuse or soon expire odd timestamps.
            timestamp_ms: None,
            ..OutputRecord::default()
        };
        self.appender.send(&record).map_err(not_written)?;
        self.sent += 1;
        self.faulty += u64::from(event.fault.is_some());
        self.appender.poll(Duration::ZERO).map_err(not_written)
    }
}

fn not_written(cause: KafkaError) -> Error {
    Error::Failed(format!("a sample event was not written: {cause}"))
}

fn is_connection_property(property: &str) -> bool {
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
