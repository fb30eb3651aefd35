//! An enricher as the libraries' own examples suggest: a value tree and a future per record.

use std::collections::VecDeque;
use std::time::Duration;

use apache_avro::Schema;
use apache_avro::reader::datum::GenericDatumReader;
use apache_avro::types::Value;
use jiff::Timestamp;
use rdkafka::Message;
use rdkafka::consumer::{Consumer, StreamConsumer};
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{DeliveryFuture, FutureProducer, FutureRecord};
use rdkafka::util::AsyncRuntime;
use schema_registry_converter::async_impl::schema_registry::{SrSettings, get_schema_by_id};

use crate::job::{Job, KEY_HEADER, Outcome, PATH_HEADER};
use crate::murmur2;

/// Deliveries are awaited this far behind the sends. Awaiting each one would be unfairly slow.
const IN_FLIGHT: usize = 20_000;

/// What rdkafka's `tokio` feature provides. lakekey itself does not enable it.
struct Tokio;

impl AsyncRuntime for Tokio {
    type Delay = tokio::time::Sleep;

    fn spawn<T: Future<Output = ()> + Send + 'static>(task: T) {
        tokio::spawn(task);
    }

    fn delay_for(duration: Duration) -> Self::Delay {
        tokio::time::sleep(duration)
    }
}

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    job: Job,
    #[arg(long)]
    registry: String,
    #[arg(long)]
    schema_id: u32,
    #[arg(long)]
    partitions: u32,
}

pub(crate) async fn run(options: Options) -> Outcome {
    let job = &options.job;
    let registry = SrSettings::new(options.registry);
    let schema = Schema::parse_str(&get_schema_by_id(options.schema_id, &registry).await?.schema)?;
    let reader = GenericDatumReader::builder(&schema).build()?;
    let consumer: StreamConsumer<_, Tokio> = job.consumer(&[]).create()?;
    let producer: FutureProducer<_, Tokio> = job.producer(&[]).create()?;
    consumer.subscribe(&[&job.input])?;

    let mut deliveries = VecDeque::new();
    for _ in 0..job.records {
        let message = consumer.recv().await?;
        let payload = message.payload().ok_or("no value")?;
        let order = reader.read_value(&mut payload.get(5..).ok_or("no frame")?)?;
        let (key, path) = keys(&order).ok_or("a key or partition field is unusable")?;
        let header = |key, value| Header { key, value };
        let headers = OwnedHeaders::new()
            .insert(header(KEY_HEADER, Some(&key)))
            .insert(header(PATH_HEADER, Some(&path)));
        let mut record = FutureRecord::to(&job.output)
            .partition(murmur2::partition(&path, options.partitions))
            .payload(payload)
            .headers(headers);
        record.key = message.key();
        record.timestamp = message.timestamp().to_millis();
        deliveries.push_back(producer.send_result(record).map_err(|(error, _)| error)?);
        settle(&mut deliveries, IN_FLIGHT).await?;
    }
    // Dropping the consumer commits.
    settle(&mut deliveries, 0).await
}

async fn settle(deliveries: &mut VecDeque<DeliveryFuture>, keep: usize) -> Outcome {
    while deliveries.len() > keep
        && let Some(delivery) = deliveries.pop_front()
    {
        delivery.await?.map_err(|(error, _)| error)?;
    }
    Ok(())
}

fn keys(order: &Value) -> Option<(String, String)> {
    let Value::Record(fields) = order else {
        return None;
    };
    let field = |name: &str| fields.iter().find(|(n, _)| n == name).map(|(_, v)| v);
    let (Value::String(tenant), Value::Long(id), Value::String(country)) =
        (field("tenant")?, field("order_id")?, field("country")?)
    else {
        return None;
    };
    let created = match field("created_at")? {
        Value::Long(millis) => Timestamp::from_millisecond(*millis).ok()?,
        Value::String(text) => Timestamp::strptime("%Y-%m-%dT%H:%M:%S%.f%z", text).ok()?,
        _ => return None,
    };
    Some((
        format!("tenant:{tenant},order_id:{id}"),
        format!("{country}/{}", created.strftime("%Y/%m/%d")),
    ))
}
