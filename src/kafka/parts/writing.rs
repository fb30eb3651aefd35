//! Cuts a dead letter into parts.

use lakekey_core::enrich::OutputRecord;
use rdkafka::error::RDKafkaErrorCode as Code;

use super::headers::{PART, PARTS};
use crate::kafka::context::BaseContext;
use crate::kafka::ffi::{Record, TokenProducer};
use crate::kafka::types::TopicHandle;
use crate::kafka::wire_record::{WireRecord, added_headers};

/// A dead letter that is being sent in parts. Each record waits for the previous one's
/// acknowledgement, so a head is never written without its parts, and the producer's queue holds
/// only one.
pub(crate) struct LetterInParts {
    pub topic: TopicHandle,
    pub partition: u32,
    pub token: usize,
    /// Set by a purge, after which no further part may be sent.
    pub is_purged: bool,
    whole: WireRecord,
    part_bytes: usize,
    /// Tells its parts from those of other letters and of earlier attempts.
    id: u128,
    /// The headers that give the letter's reason and origin.
    head_headers: Vec<(Vec<u8>, Option<Vec<u8>>)>,
    sent: usize,
}

impl LetterInParts {
    pub(crate) fn new(
        topic: TopicHandle,
        letter: &OutputRecord<'_>,
        source: &Record<'_>,
        part_bytes: usize,
        token: usize,
    ) -> Self {
        Self {
            topic,
            partition: letter.partition,
            token,
            is_purged: false,
            whole: WireRecord::of_output(letter, source),
            part_bytes,
            id: fastrand::u128(..),
            head_headers: added_headers(letter)
                .map(|(name, value)| (name.into(), value.map(Vec::from)))
                .collect(),
            sent: 0,
        }
    }

    fn count(&self) -> usize {
        self.whole.bytes().len().div_ceil(self.part_bytes)
    }

    /// Whether all parts and the head have been sent.
    pub(crate) fn is_sent(&self) -> bool {
        self.sent > self.count()
    }

    pub(crate) fn send_next(&mut self, producer: &TokenProducer<BaseContext>) -> Result<(), Code> {
        // The head's number is the count of the parts.
        let label = format!("{:032x}/{}", self.id, self.sent);
        let label = Some(label.as_bytes());
        let part = self.whole.bytes().chunks(self.part_bytes).nth(self.sent);
        let headers: Vec<_> = match part {
            Some(_) => vec![(PART.to_bytes(), label)],
            None => self
                .head_headers
                .iter()
                .map(|(name, value)| (&name[..], value.as_deref()))
                .chain([(PARTS.to_bytes(), label)])
                .collect(),
        };
        let record = OutputRecord {
            partition: self.partition,
            value: Some(part.unwrap_or_default()),
            ..OutputRecord::default()
        };
        producer.send_with(self.topic, &record, &headers, self.token)?;
        producer.flush_now();
        self.sent += 1;
        Ok(())
    }
}
