//! Sends a request to one of a registry's URLs, with its credentials and within the rate limit.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use reqwest::{Method, StatusCode};
use tokio::sync::Semaphore;

use super::builder;
use super::credentials::Credentials;
use super::endpoint::Endpoint;
use super::rate_limit::RateLimit;
use super::response::{Response, explain, receive};
use crate::aws;
use crate::registry::error::Outage;
use crate::registry::settings::RegistrySettings;

const MAX_REQUESTS_AT_ONCE: usize = 8;

pub(crate) struct Http {
    client: reqwest::Client,
    endpoints: Vec<Endpoint>,
    credentials: Credentials,
    timeout: Duration,
    /// The endpoint that answered last. It is tried first, so that a dead endpoint costs one
    /// timeout in all.
    preferred: AtomicUsize,
    requests: Semaphore,
    rate_limit: Mutex<RateLimit>,
}

#[derive(Default)]
pub(crate) struct Request<'a> {
    pub method: Method,
    pub path: &'a [&'a str],
    pub query: &'a [(&'a str, &'a str)],
    pub headers: &'a [(&'a str, &'a str)],
    pub body: Option<String>,
}

impl Http {
    pub(crate) fn new(
        settings: &RegistrySettings,
        endpoints: Vec<Endpoint>,
        credentials: Credentials,
    ) -> Result<Self, String> {
        Ok(Self {
            client: builder::registry_client(settings, &endpoints)?,
            endpoints,
            credentials,
            timeout: settings.request_timeout(),
            preferred: AtomicUsize::new(0),
            requests: Semaphore::new(MAX_REQUESTS_AT_ONCE),
            rate_limit: Mutex::default(),
        })
    }

    /// The URLs, without credentials.
    pub(crate) fn describe(&self) -> String {
        let display_url: Vec<_> = self
            .endpoints
            .iter()
            .map(|each| &*each.display_url)
            .collect();
        display_url.join(", ")
    }

    pub(crate) fn has_credentials(&self) -> bool {
        !matches!(self.credentials, Credentials::InUrlIfAny)
            || self
                .endpoints
                .iter()
                .any(|endpoint| !endpoint.url.username().is_empty())
    }

    /// Whether so many requests have failed lately that optional ones should be skipped.
    pub(crate) fn is_strained(&self) -> bool {
        self.rate_limit.lock().is_strained(Instant::now())
    }

    /// Tries each URL until `classify` accepts its response. The outage gives the cause for each
    /// URL.
    pub(crate) async fn send<T>(
        &self,
        request: &Request<'_>,
        classify: impl Fn(&Response) -> Result<T, String>,
    ) -> Result<T, Outage> {
        let _permit = self.requests.acquire().await;
        let first = self.preferred.load(Ordering::Relaxed);
        let mut causes = Vec::new();
        for index in (first..self.endpoints.len()).chain(0..first) {
            let delay = self.rate_limit.lock().delay(Instant::now());
            if !delay.is_zero() {
                tokio::time::sleep(delay).await;
            }
            let endpoint = &self.endpoints[index];
            let response = self.send_to(endpoint, request).await;
            if !response.as_ref().is_ok_and(|got| got.status.is_success()) {
                self.rate_limit.lock().charge(Instant::now());
            }
            match response.and_then(|response| classify(&response)) {
                Ok(reply) => {
                    self.preferred.store(index, Ordering::Relaxed);
                    return Ok(reply);
                }
                Err(cause) => causes.push(format!("{} {cause}", endpoint.display_url)),
            }
        }
        Err(Outage(causes.join("; ")))
    }

    async fn send_to(
        &self,
        endpoint: &Endpoint,
        request: &Request<'_>,
    ) -> Result<Response, String> {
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
            account
                .credentials()
                .await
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
}
