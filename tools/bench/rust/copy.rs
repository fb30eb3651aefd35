//! The baseline for any enricher: a loop that decodes nothing and adds two constant headers.

use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Message};

use crate::job::{Job, KEY_HEADER, Outcome, PATH_HEADER};

/// These are as long as lakekey's headers, so that the copy moves as many bytes.
const HEADERS: [(&str, &str); 2] = [
    (KEY_HEADER, "tenant:tenant-00,order_id:1000000000"),
    (PATH_HEADER, "AA/2024/01/01"),
];

pub(crate) fn run(job: &Job, consumer: &ClientConfig, producer: &ClientConfig) -> Outcome {
    let consumer: BaseConsumer = consumer.create()?;
    let producer: BaseProducer = producer.create()?;
    consumer.subscribe(&[&job.input])?;

    let mut copied = 0;
    while copied < job.records {
        let Some(message) = consumer.poll(Duration::from_millis(10)).transpose()? else {
            producer.poll(Duration::ZERO);
            continue;
        };
        let mut headers = OwnedHeaders::new_with_capacity(HEADERS.len());
        for (key, value) in HEADERS {
            let value = Some(value);
            headers = headers.insert(Header { key, value });
        }
        // The client places records by key, which scatters them over the output as routing does.
        let mut record = BaseRecord::to(&job.output).headers(headers);
        record.key = message.key();
        record.payload = message.payload();
        record.timestamp = message.timestamp().to_millis();
        while let Err((error, unsent)) = producer.send(record) {
            if error != KafkaError::MessageProduction(RDKafkaErrorCode::QueueFull) {
                return Err(error.into());
            }
            producer.poll(Duration::from_millis(1));
            record = unsent;
        }
        copied += 1;
        // A poll serves the reports of one whole batch.
        if copied % 32 == 0 {
            producer.poll(Duration::ZERO);
        }
    }
    producer.flush(Duration::from_secs(60))?;
    match consumer.commit_consumer_state(CommitMode::Sync) {
        // The periodic commit may have just stored the same offsets.
        Ok(()) | Err(KafkaError::ConsumerCommit(RDKafkaErrorCode::NoOffset)) => Ok(()),
        Err(error) => Err(error.into()),
    }
}
