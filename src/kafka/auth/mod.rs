//! How clients log in, and how their secrets are kept out of messages.

pub(super) mod login;
pub(super) mod msk;
mod secrets;

pub(super) use secrets::Secrets;
