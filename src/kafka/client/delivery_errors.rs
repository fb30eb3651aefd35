//! Classifies a producer's errors by what a worker can do about them.

use rdkafka::error::{KafkaError as ClientError, RDKafkaErrorCode as Code};
use rdkafka::producer::Producer as _;

use crate::kafka::context::BaseContext;
use crate::kafka::ffi::{FailureReport, TokenProducer};
use crate::kafka::settings::COMPRESSION_ADVICE;
use crate::kafka::types::{DeliveryError, KafkaError, SendError, TopicHandle, Undelivered};

/// Classifies a failed delivery report.
#[cold]
pub(super) fn undelivered(context: &BaseContext, report: &FailureReport<'_>) -> Undelivered {
    let FailureReport { code, topic, .. } = report;
    let message = match &*report.detail {
        "" => code.to_string(),
        detail => format!("{code}: {detail}"),
    };
    let refusal = |message, is_too_large| match report.is_alone {
        true => DeliveryError::Record(message),
        false => DeliveryError::Batch {
            message,
            is_too_large,
        },
    };
    let error = match code {
        Code::MessageSizeTooLarge | Code::MessageBatchTooLarge => refusal(message, true),
        Code::InvalidRecord | Code::InvalidTimestamp if names_record(&report.detail) => {
            DeliveryError::Record(message)
        }
        Code::InvalidRecord | Code::InvalidTimestamp | Code::InvalidMessage => {
            refusal(message, false)
        }
        Code::InvalidDifferentRecord
        | Code::PurgeQueue
        | Code::PurgeInflight
        | Code::OutOfOrderSequenceNumber
        | Code::Fatal
        | Code::State => DeliveryError::Purged,
        Code::UnknownTopic | Code::UnknownPartition | Code::UnknownTopicOrPartition => {
            DeliveryError::UnknownPartition {
                topic: topic.to_string(),
                partition: report.partition,
            }
        }
        Code::UnsupportedCompressionType | Code::UnsupportedForMessageFormat => {
            DeliveryError::Kafka(KafkaError::transient(format!(
                "cannot deliver a record to {topic}: {message}; {COMPRESSION_ADVICE}"
            )))
        }
        _ => DeliveryError::Kafka(context.explain(
            format_args!("deliver a record to {topic}"),
            &ClientError::MessageProduction(*code),
        )),
    };
    // librdkafka marks even a refused batch as possibly persisted.
    let is_refused = matches!(
        error,
        DeliveryError::Record(_) | DeliveryError::Batch { .. }
    ) || *code == Code::InvalidDifferentRecord;
    Undelivered {
        error,
        may_be_written: report.is_possibly_persisted && !is_refused,
    }
}

/// Classifies the error of a record that could not be queued.
#[cold]
pub(super) fn unsent(
    producer: &TokenProducer<BaseContext>,
    code: Code,
    topic: TopicHandle,
    partition: u32,
) -> SendError {
    match code {
        Code::QueueFull => SendError::QueueFull,
        Code::MessageSizeTooLarge => SendError::Failed(DeliveryError::Record(
            "the record is larger than the producer's message.max.bytes".into(),
        )),
        code => {
            let report = FailureReport {
                code,
                detail: "".into(),
                topic: producer.topic_name(topic),
                partition: partition as i32,
                is_alone: true,
                is_possibly_persisted: false,
            };
            SendError::Failed(undelivered(producer.client().context(), &report).error)
        }
    }
}

/// Whether the broker's detail is one that it gives for a single record, not for a whole batch.
fn names_record(detail: &str) -> bool {
    [
        "Compacted topic cannot accept message without key",
        "Timestamp ",
    ]
    .iter()
    .any(|start| detail.starts_with(start))
}
