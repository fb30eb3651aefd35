//! The HTTP client that every kind of registry uses: several URLs, logins, TLS and limits.

mod builder;
mod client;
mod credentials;
mod endpoint;
mod oauth;
mod rate_limit;
mod response;

pub(super) use client::{Http, Request};
pub(super) use credentials::{CHECK_CREDENTIALS, Credentials};
pub(super) use endpoint::parse_endpoints;
pub(super) use response::Response;
