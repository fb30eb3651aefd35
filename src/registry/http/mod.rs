//! One request to a registry of any kind, over any of its URLs, with its credentials.

mod connection;
mod oauth;
mod pace;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use lakekey_core::avro::MAX_SCHEMA_BYTES;
use reqwest::{Method, StatusCode};
use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;

use super::Settings;
use crate::aws;
use connection::root_cause;
pub(super) use connection::{Credentials, Endpoint, credentials, endpoints};
use pace::Pace;

const MAX_REQUESTS_AT_ONCE: usize = 8;
/// A schema's quotes are escaped in a reply, which can double its size.
const MAX_REPLY_BYTES: usize = 2 * MAX_SCHEMA_BYTES;

pub(super) const CHECK_CREDENTIALS: &str = "; check the credentials and their rights";

pub(super) struct Http {
    client: reqwest::Client,
    endpoints: Vec<Endpoint>,
    credentials: Credentials,
    timeout: Duration,
    /// The endpoint that answered last, so that a dead one costs one timeout and not one a request.
    preferred: AtomicUsize,
    requests: Semaphore,
    pace: Mutex<Pace>,
}

#[derive(Default)]
pub(super) struct Request<'a> {
    pub method: Method,
    pub path: &'a [&'a str],
    pub query: &'a [(&'a str, &'a str)],
    pub headers: &'a [(&'a str, &'a str)],
    pub body: Option<String>,
}

/// A gateway's error page may repeat the credentials, so its text must not go into a cause.
pub(super) struct Response {
    pub status: StatusCode,
    pub body: Vec<u8>,
}

impl Response {
    pub(super) fn json<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_slice(&self.body).ok()
    }

    /// Whether it is a document that was not read to its end.
    pub(super) fn is_too_large(&self) -> bool {
        self.body.len() > MAX_REPLY_BYTES && self.body.trim_ascii_start().starts_with(b"{")
    }
}

impl Http {
    pub(super) fn new(
        settings: &Settings,
        endpoints: Vec<Endpoint>,
        credentials: Credentials,
    ) -> Result<Self, String> {
        Ok(Self {
            client: connection::registry_client(settings, &endpoints)?,
            endpoints,
            credentials,
            timeout: connection::timeout(settings),
            preferred: AtomicUsize::new(0),
            requests: Semaphore::new(MAX_REQUESTS_AT_ONCE),
            pace: Mutex::default(),
        })
    }

    /// The URLs, without credentials.
    pub(super) fn describe(&self) -> String {
        let shown: Vec<_> = self.endpoints.iter().map(|each| &*each.shown).collect();
        shown.join(", ")
    }

    pub(super) fn has_credentials(&self) -> bool {
        !matches!(self.credentials, Credentials::InUrlIfAny)
            || (self.endpoints.iter()).any(|endpoint| !endpoint.url.username().is_empty())
    }

    /// Whether so many requests have failed lately that those that can be done without should be.
    pub(super) fn is_strained(&self) -> bool {
        self.pace().is_strained(Instant::now())
    }

    /// Tries each URL until `sort` takes its response. An error is an outage, and gives the cause
    /// for each URL.
    pub(super) async fn send<T>(
        &self,
        request: &Request<'_>,
        sort: impl Fn(&Response) -> Result<T, String>,
    ) -> Result<T, String> {
        let _turn = self.requests.acquire().await;
        let first = self.preferred.load(Ordering::Relaxed);
        let mut causes = Vec::new();
        for index in (first..self.endpoints.len()).chain(0..first) {
            let delay = self.pace().delay(Instant::now());
            if !delay.is_zero() {
                tokio::time::sleep(delay).await;
            }
            let endpoint = &self.endpoints[index];
            let response = self.ask(endpoint, request).await;
            if !response.as_ref().is_ok_and(|got| got.status.is_success()) {
                self.pace().charge(Instant::now());
            }
            match response.and_then(|response| sort(&response)) {
                Ok(reply) => {
                    self.preferred.store(index, Ordering::Relaxed);
                    return Ok(reply);
                }
                Err(cause) => causes.push(format!("{} {cause}", endpoint.shown)),
            }
        }
        Err(causes.join("; "))
    }

    async fn ask(&self, endpoint: &Endpoint, request: &Request<'_>) -> Result<Response, String> {
        let mut url = endpoint.url.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(request.path);
        }
        if !request.query.is_empty() {
            url.query_pairs_mut().extend_pairs(request.query);
        }
        let mut call = self.client.request(request.method.clone(), url);
        for (name, value) in request.headers {
            call = call.header(*name, *value);
        }
        if let Some(body) = &request.body {
            call = call.body(body.clone());
        }
        let call = match &self.credentials {
            Credentials::InUrlIfAny | Credentials::Aws(..) => call,
            Credentials::Basic { username, password } => {
                call.basic_auth(username, password.as_ref())
            }
            Credentials::Bearer(token) => call.bearer_auth(token),
            Credentials::OAuth(oauth) => call.bearer_auth(oauth.token().await?),
        };
        let mut call = call.build().map_err(|error| explain(error, self.timeout))?;
        if let Credentials::Aws(account, service) = &self.credentials {
            (account.credentials().await)
                .and_then(|keys| aws::sign(&mut call, &keys, (&account.region, service)))
                .map_err(|cause| format!("cannot be asked: {cause}"))?;
        }
        let response = receive(self.client.execute(call).await, self.timeout).await?;
        if let (Credentials::OAuth(oauth), StatusCode::UNAUTHORIZED) =
            (&self.credentials, response.status)
        {
            oauth.discard().await;
        }
        Ok(response)
    }

    fn pace(&self) -> MutexGuard<'_, Pace> {
        self.pace.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn receive(
    sent: reqwest::Result<reqwest::Response>,
    timeout: Duration,
) -> Result<Response, String> {
    let failed = |error| explain(error, timeout);
    let (mut response, mut body) = (sent.map_err(failed)?, Vec::new());
    while body.len() <= MAX_REPLY_BYTES
        && let Some(chunk) = response.chunk().await.map_err(failed)?
    {
        body.extend_from_slice(&chunk);
    }
    let status = response.status();
    Ok(Response { status, body })
}

fn explain(error: reqwest::Error, timeout: Duration) -> String {
    if error.is_timeout() {
        format!("did not answer within {timeout:?}")
    } else {
        format!("cannot be reached: {}", root_cause(&error.without_url()))
    }
}
