//! Loads the benchmark's records into Kafka, and checks what a contender made of them.

mod delay;
mod json;
mod murmur2;
mod workload;

use std::error::Error;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use clap::Parser;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::{BorrowedMessage, Headers};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Message, Offset, Timestamp, TopicPartitionList};
use serde_json::{Value, json};

use workload::{Generator, NEW_TENANTS, OLD_TENANTS, Order, Workload, country_code, put_long};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const PATIENCE: Duration = Duration::from_secs(60);
/// The magic byte and the schema id.
const PREFIX_BYTES: usize = 5;

/// Each command but `delay` prints one JSON value.
#[derive(Parser)]
enum Command {
    /// Print a workload's Avro schema.
    Schema { workload: Workload },
    /// Write the records.
    Load {
        #[command(flatten)]
        batch: Batch,
        /// Records a second. Without it, as fast as the broker takes them.
        #[arg(long)]
        rate: Option<u64>,
    },
    /// Fail unless the topic holds each record once and unchanged, with both headers.
    Verify {
        #[command(flatten)]
        batch: Batch,
        /// Also require the right header values and the right partition.
        #[arg(long)]
        enriched: bool,
        /// Expect each record as a keyed row.
        #[arg(long)]
        keyed: bool,
        /// The topic, of one partition, that must hold the bad records.
        #[arg(long)]
        dead_letters: Option<String>,
    },
    /// Stand in front of a broker, and print the address at which it seems far away.
    Delay {
        broker: SocketAddr,
        round_trip_ms: u64,
    },
    /// Compare each record's append time on the topic with that on the input.
    Latency {
        #[command(flatten)]
        batch: Batch,
        #[arg(long)]
        input: String,
        /// How many of the first records to leave out.
        #[arg(long)]
        warm_up: usize,
    },
}

#[derive(clap::Args)]
struct Batch {
    #[arg(long)]
    broker: String,
    #[arg(long)]
    topic: String,
    #[arg(long)]
    partitions: u32,
    #[arg(long)]
    workload: Workload,
    #[arg(long)]
    schema_id: u32,
    #[arg(long)]
    records: usize,
}

fn main() -> Result<()> {
    let answer = match Command::parse() {
        Command::Schema { workload } => workload.schema(),
        Command::Load { batch, rate } => load(&batch, rate)?,
        Command::Verify {
            batch,
            enriched,
            keyed,
            dead_letters,
        } => verify(&batch, enriched, keyed, dead_letters)?,
        Command::Delay {
            broker,
            round_trip_ms,
        } => return Ok(delay::serve(broker, Duration::from_millis(round_trip_ms))?),
        Command::Latency {
            batch,
            input,
            warm_up,
        } => latency(&batch, &input, warm_up)?,
    };
    println!("{answer}");
    Ok(())
}

fn load(batch: &Batch, rate: Option<u64>) -> Result<Value> {
    let is_repetitive = batch.workload == Workload::Repetitive;
    let producer: BaseProducer = ClientConfig::new()
        .set("bootstrap.servers", &batch.broker)
        .set("enable.idempotence", "true")
        .set(
            "compression.type",
            if is_repetitive { "zstd" } else { "lz4" },
        )
        .set("linger.ms", if rate.is_some() { "5" } else { "100" })
        .set("batch.size", "262144")
        .set("queue.buffering.max.kbytes", "65536")
        .create()?;
    let mut generator = Generator::new(batch.workload, batch.schema_id);
    let mut key = itoa::Buffer::new();
    let start = Instant::now();
    for number in 0..batch.records as u64 {
        if number % 20 == 0 {
            producer.poll(Duration::ZERO);
            if let Some(rate) = rate {
                let due = Duration::from_secs_f64(number as f64 / rate as f64);
                std::thread::sleep(due.saturating_sub(start.elapsed()));
            }
        }
        let mut record = BaseRecord::to(&batch.topic)
            .partition(partition_of(batch, number) as i32)
            .key(key.format(number))
            .payload(&generator.order(number).value);
        while let Err((error, unsent)) = producer.send(record) {
            if error != KafkaError::MessageProduction(RDKafkaErrorCode::QueueFull) {
                return Err(error.into());
            }
            producer.poll(Duration::from_millis(1));
            record = unsent;
        }
    }
    let seconds = start.elapsed().as_secs_f64();
    producer.flush(PATIENCE)?;
    Ok(json!({"seconds": seconds}))
}

/// The topics that hold the output. Each tenant has one, named after `batch.topic`.
fn outputs(batch: &Batch) -> Vec<(String, u32)> {
    let of_tenant = |n| format!("{}.{}", batch.topic, country_code(n).escape_ascii());
    match batch.workload {
        Workload::Tenants => (0..OLD_TENANTS + NEW_TENANTS)
            .map(|n| (of_tenant(n), batch.partitions))
            .collect(),
        _ => vec![(batch.topic.clone(), batch.partitions)],
    }
}

/// The input partition of a record.
fn partition_of(batch: &Batch, number: u64) -> usize {
    let spread = match batch.workload {
        Workload::Changes => crc32fast::hash(number.to_string().as_bytes()).into(),
        _ => number,
    };
    (spread % u64::from(batch.partitions)) as usize
}

fn verify(
    batch: &Batch,
    enriched: bool,
    keyed: bool,
    dead_letters: Option<String>,
) -> Result<Value> {
    let mut generator = Generator::new(batch.workload, batch.schema_id);
    let mut counts = vec![0; batch.partitions as usize];
    let offsets = Vec::from_iter((0..batch.records as u64).map(|number| {
        let count = &mut counts[partition_of(batch, number)];
        std::mem::replace(count, *count + 1)
    }));
    let mut bytes = 0;
    let mut appends = Vec::new();
    let mut topics = outputs(batch);
    topics.extend(dead_letters.clone().map(|topic| (topic, 1)));
    read(batch, &topics, |number, message| {
        bytes += message.payload_len();
        if let Timestamp::LogAppendTime(time) = message.timestamp() {
            appends.push(time);
        }
        let order = generator.order(number as u64);
        let is_in_place = match batch.workload {
            Workload::Tenants => message.topic().ends_with(&order.partition_path[..2]),
            _ => order.is_bad == (dead_letters.as_deref() == Some(message.topic())),
        };
        if !is_in_place {
            return Err(format!("record {number} is in {}", message.topic()).into());
        }
        let value = message.payload().unwrap_or_default();
        let is_intact = match keyed {
            true => value.get(PREFIX_BYTES..) == Some(&keyed_row(order, offsets[number])),
            false => value == order.value,
        };
        if !is_intact {
            return Err(format!("record {number} has a changed value").into());
        }
        match flaw(message, order, enriched.then_some(batch.partitions)) {
            Some(flaw) if !order.is_bad => Err(format!("record {number} has {flaw}").into()),
            _ => Ok(()),
        }
    })?;
    appends.sort_unstable();
    Ok(json!({
        "first_append_ms": appends.first(),
        "last_append_ms": appends.last(),
        "longest_pause_ms": appends.windows(2).map(|pair| pair[1] - pair[0]).max(),
        "value_bytes": bytes,
    }))
}

fn keyed_row(order: &Order, offset: i64) -> Vec<u8> {
    let mut datum = Vec::new();
    for text in [&order.record_key, &order.partition_path] {
        put_long(&mut datum, text.len() as i64);
        datum.extend(text.bytes());
    }
    put_long(&mut datum, offset);
    datum.push(0);
    datum.extend(&order.value[PREFIX_BYTES..]);
    datum
}

fn flaw(message: &BorrowedMessage, order: &Order, routed_over: Option<u32>) -> Option<String> {
    for (name, expected) in [
        ("_hoodie_record_key", &order.record_key),
        ("_hoodie_partition_path", &order.partition_path),
    ] {
        let header = message
            .headers()
            .and_then(|headers| headers.iter().find(|header| header.key == name));
        let Some(found) = header.and_then(|header| header.value) else {
            return Some(format!("no {name}"));
        };
        if routed_over.is_some() && found != expected.as_bytes() {
            let found = String::from_utf8_lossy(found);
            return Some(format!("{name} {found:?} instead of {expected:?}"));
        }
    }
    let expected = murmur2::partition(&order.partition_path, routed_over?);
    let found = message.partition();
    (found != expected).then(|| format!("partition {found} instead of {expected}"))
}

fn latency(batch: &Batch, input: &str, warm_up: usize) -> Result<Value> {
    let sent = read(batch, &[(input.into(), batch.partitions)], |_, _| Ok(()))?;
    let written = read(batch, &outputs(batch), |_, _| Ok(()))?;
    let pairs = written.iter().zip(&sent).skip(warm_up);
    let mut delays: Vec<i64> = pairs.map(|(written, sent)| written - sent).collect();
    delays.sort_unstable();
    let last = delays.len().checked_sub(1).ok_or("only warm-up records")?;
    let at = |percent: usize| delays[(last * percent).div_ceil(100)];
    Ok(json!({"p50_ms": at(50), "p99_ms": at(99), "max_ms": at(100)}))
}

/// Reads topics to their end and returns each record's timestamp, by record number.
/// A missing or repeated number is an error.
fn read(
    batch: &Batch,
    topics: &[(String, u32)],
    mut visit: impl FnMut(usize, &BorrowedMessage) -> Result<()>,
) -> Result<Vec<i64>> {
    let consumer: BaseConsumer = ClientConfig::new()
        .set("bootstrap.servers", &batch.broker)
        .set("group.id", "bench-reader")
        .set("enable.auto.commit", "false")
        .set("enable.partition.eof", "true")
        .set("isolation.level", "read_committed")
        .set("fetch.queue.backoff.ms", "5")
        .set("fetch.wait.max.ms", "20")
        .create()?;
    let mut assignment = TopicPartitionList::new();
    for (topic, partitions) in topics {
        for partition in 0..*partitions as i32 {
            assignment.add_partition_offset(topic, partition, Offset::Beginning)?;
        }
    }
    consumer.assign(&assignment)?;

    let mut times = vec![None; batch.records];
    // A late transaction marker makes a partition report its end again, so count the records too.
    let mut unfinished = assignment.count();
    let mut missing = batch.records;
    while unfinished > 0 || missing > 0 {
        let silence = || format!("{missing} of {} records are missing", batch.records);
        let message = match consumer.poll(PATIENCE).ok_or_else(silence)? {
            Err(KafkaError::PartitionEOF(_)) => {
                unfinished = unfinished.saturating_sub(1);
                continue;
            }
            other => other?,
        };
        let number: usize = str::from_utf8(message.key().ok_or("no key")?)?.parse()?;
        let time = message.timestamp().to_millis().ok_or("no timestamp")?;
        let slot = times.get_mut(number).ok_or("a record that was not sent")?;
        if slot.replace(time).is_some() {
            return Err(format!("record {number} is there twice").into());
        }
        missing -= 1;
        visit(number, &message)?;
    }
    Ok(times.into_iter().flatten().collect())
}
