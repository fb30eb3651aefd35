//! Reads a response up to a size limit, and describes a failed request without its URL.

use std::error::Error;
use std::time::Duration;

use lakekey_core::avro::MAX_SCHEMA_BYTES;
use reqwest::StatusCode;
use serde::de::DeserializeOwned;

/// A schema's quotes are escaped in a reply, which can double its size.
const MAX_REPLY_BYTES: usize = 2 * MAX_SCHEMA_BYTES;

/// A gateway's error page may echo the credentials, so the body must not go into an error message.
pub(crate) struct Response {
    pub status: StatusCode,
    pub body: Vec<u8>,
}

impl Response {
    pub(crate) fn json<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_slice(&self.body).ok()
    }

    /// Whether the body is a JSON object that was cut off at the size limit.
    pub(crate) fn is_too_large(&self) -> bool {
        self.body.len() > MAX_REPLY_BYTES && self.body.trim_ascii_start().starts_with(b"{")
    }
}

pub(super) async fn receive(
    sent: reqwest::Result<reqwest::Response>,
    timeout: Duration,
) -> Result<Response, String> {
    let failed = |error| explain(error, timeout);
    let mut response = sent.map_err(failed)?;
    let mut body = Vec::new();
    while body.len() <= MAX_REPLY_BYTES
        && let Some(chunk) = response.chunk().await.map_err(failed)?
    {
        body.extend_from_slice(&chunk);
    }
    let status = response.status();
    Ok(Response { status, body })
}

pub(super) fn explain(error: reqwest::Error, timeout: Duration) -> String {
    if error.is_timeout() {
        format!("did not answer within {timeout:?}")
    } else {
        format!("cannot be reached: {}", root_cause(&error.without_url()))
    }
}

/// The outer errors of reqwest only say that a request failed.
pub(super) fn root_cause(mut error: &(dyn Error + 'static)) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
