//! Moves producers' requests to the brokers, and their answers back.

use crate::kafka::{DeliveryError, KafkaError, TopicHandle};
use crate::pipeline::simulation::model::faults::Fault;
use crate::pipeline::simulation::model::input::EventKind;
use crate::pipeline::simulation::model::oracle::Sent;
use crate::pipeline::simulation::model::output::DEAD_LETTERS;
use crate::pipeline::simulation::model::session::{Channel, Message, failed};
use crate::pipeline::simulation::model::world::{World, trace};

const MAX_IN_FLIGHT: usize = 3;

/// What a broker did with a request.
enum BrokerAnswer {
    Written,
    Retry,
    Failed(DeliveryError),
}

impl World {
    pub fn step_producers(&mut self) {
        for id in 0..self.sessions.len() {
            if self.sessions[id].busy.is_empty() {
                continue;
            }
            for key in std::mem::take(&mut self.sessions[id].busy) {
                let mut channel = self.sessions[id].channels.remove(&key).unwrap_or_default();
                let had_failed = self.sessions[id].has_failed;
                self.step_channel(id, key, &mut channel);
                let session = &mut self.sessions[id];
                if channel.queue.len() + channel.requests.len() + channel.responses.len() > 0 {
                    session.busy.push(key);
                }
                session.channels.insert(key, channel);
                if session.has_failed && !had_failed {
                    session.purge_queue();
                }
            }
        }
    }

    fn step_channel(
        &mut self,
        id: usize,
        (topic, partition): (TopicHandle, u32),
        channel: &mut Channel,
    ) {
        let session = &mut self.sessions[id];
        let topic = &session.topics[topic];
        match self.random.u32(..400) {
            // librdkafka keeps the records of a deleted topic, mostly for ever.
            0 if self.deleted_topics.contains(topic) && !channel.queue.is_empty() => {
                let topic = topic.clone();
                let partition = partition as i32;
                let error = DeliveryError::UnknownPartition { topic, partition };
                session
                    .reports
                    .extend(failed(channel.queue.drain(..), &error));
                session.has_failed = true;
            }
            0..100 if !self.deleted_topics.contains(topic) => {
                while !session.has_failed
                    && !channel.queue.is_empty()
                    && channel.requests.len() < MAX_IN_FLIGHT
                {
                    let size = self.random.usize(1..=channel.queue.len().min(5));
                    channel
                        .requests
                        .push_back(channel.queue.drain(..size).collect());
                }
            }
            100..200 => self.serve_requests(id, channel),
            200..300 => session
                .reports
                .extend(channel.responses.pop_front().into_iter().flatten()),
            _ => {}
        }
    }

    /// Serves one request. If it must be retried, the others in flight are served first, as the
    /// client waits for their answers.
    fn serve_requests(&mut self, id: usize, channel: &mut Channel) {
        let mut retries = Vec::new();
        while let Some(mut request) = channel.requests.pop_front() {
            match self.answer(id, channel, &mut request) {
                BrokerAnswer::Written => {
                    channel
                        .responses
                        .push_back(request.iter().map(|m| (m.token, Ok(m.offset))).collect());
                }
                BrokerAnswer::Retry => retries.append(&mut request),
                BrokerAnswer::Failed(DeliveryError::Purged) if !retries.is_empty() => {
                    retries.append(&mut request)
                }
                BrokerAnswer::Failed(error) => {
                    trace!(
                        self,
                        "producer {id}: {} records fail: {error}",
                        request.len()
                    );
                    channel.responses.push_back(failed(request, &error));
                    self.sessions[id].has_failed = true;
                }
            }
            if retries.is_empty() {
                break;
            }
        }
        for message in retries.into_iter().rev() {
            channel.queue.push_front(message);
        }
    }

    fn answer(
        &mut self,
        id: usize,
        channel: &mut Channel,
        request: &mut [Message],
    ) -> BrokerAnswer {
        let topic = request[0].write.topic();
        let is_too_large = |message: &Message| {
            matches!(&message.write, Sent::Event(write)
                if write.record.event.kind == EventKind::TooLarge && !write.is_made())
        };
        if topic != DEAD_LETTERS && request.iter().any(is_too_large) {
            let message = "too large".into();
            let is_too_large = true;
            return BrokerAnswer::Failed(match request.len() {
                1 => DeliveryError::Record(message),
                _ => DeliveryError::Batch {
                    message,
                    is_too_large,
                },
            });
        }
        if self.deleted_topics.contains(topic) || self.strikes(Fault::RetriedRequest) {
            return BrokerAnswer::Retry;
        }
        if self.is_fenced(id) {
            return BrokerAnswer::Failed(DeliveryError::Kafka(KafkaError::transient("fenced")));
        }
        // A broker that knows nothing of a producer takes any sequence number.
        let first_new = request
            .iter()
            .find(|m| !channel.written.contains(&m.sequence));
        if first_new
            .zip(channel.written.last())
            .is_some_and(|(m, last)| m.sequence != last + 1)
        {
            return BrokerAnswer::Failed(DeliveryError::Purged);
        }
        let has_failed = self.strikes(Fault::FailedDelivery);
        let is_written = !has_failed || self.one_in(2);
        for message in request.iter_mut() {
            message.may_be_written = true;
            if is_written && channel.written.insert(message.sequence) {
                match message.write.clone() {
                    Sent::Event(write) => self.write(id, write),
                    Sent::State(record) => message.offset = self.write_state(id, record),
                }
            }
        }
        if has_failed {
            BrokerAnswer::Failed(DeliveryError::Kafka(KafkaError::transient(
                "the request timed out",
            )))
        } else if self.strikes(Fault::LostAcknowledgement) {
            BrokerAnswer::Retry
        } else {
            BrokerAnswer::Written
        }
    }
}
