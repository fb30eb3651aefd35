//! The contract topic. A contract is the settings that an output topic was first written with,
//! which later runs must match. The topic also holds each pipeline's durable state.

pub(crate) mod claims;
mod format_1;
mod record;
pub(crate) mod setting;
pub(crate) mod starts;
pub(crate) mod state;
mod store;
mod terms;
#[cfg(test)]
mod tests;
mod writer;

pub(crate) use record::{Change, Contract};
pub(crate) use store::ContractStore;
pub(crate) use terms::Terms;
pub(crate) use writer::ContractWriter;
