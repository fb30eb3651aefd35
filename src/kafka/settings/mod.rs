//! librdkafka's properties: the user's, lakekey's defaults, and those that the guarantees fix.

mod clients;
mod event_hubs;
mod fixed;
#[cfg(test)]
mod tests;
mod user;
mod validate;

pub(super) use clients::DEFAULT_MESSAGE_BYTES;
pub(crate) use clients::Delivery;
pub(super) use event_hubs::COMPRESSION_ADVICE;
#[cfg(test)]
pub(crate) use fixed::fixed_properties;
pub(crate) use user::{KafkaSettings, Side};
