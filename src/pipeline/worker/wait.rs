//! What a record can wait for, and how long one turn of a worker's loop waits.

use std::time::Duration;

use crate::kafka::KafkaError;

/// How long a turn waits when all it can do is wait.
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// The timeout for one attempt at a call that continues in the background and can be repeated.
pub(crate) const CALL_WAIT: Duration = Duration::from_millis(500);

/// Why a record has to be offered again.
#[derive(Debug)]
pub(crate) enum WaitReason {
    /// Delivery reports must arrive first, to make room or to keep the order.
    Deliveries,
    Schema,
    /// The lookup of its output topic is pending.
    Topic,
    /// The state of its input partition is not restored. It was read from this slot.
    State(usize),
    /// A request to the brokers has failed.
    Kafka(KafkaError),
}
