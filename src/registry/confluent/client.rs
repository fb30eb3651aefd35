//! One request to the registry, over any of its URLs, with the result sorted into its kind.
//!
//! The replies are read into schema_registry_converter's types, but the requests are ours. Its
//! calls read a body of any size, cannot ask for a soft-deleted reference, and give the HTTP
//! status only inside a message, which is too little to tell an outage from a bad record.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use lakekey_core::avro::MAX_SCHEMA_BYTES;
use reqwest::StatusCode;
use reqwest::header::ACCEPT;
use schema_registry_converter::schema_registry_common::{RawError, RawRegisteredSchema};
use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;

use super::connection::{self, Credentials, Endpoint, root_cause};
use crate::registry::Settings;
use crate::registry::source::Text;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REQUESTS_AT_ONCE: usize = 8;
/// A schema's quotes are escaped in a reply, which can double its size.
const MAX_REPLY_BYTES: usize = 2 * MAX_SCHEMA_BYTES;

pub(super) const SUBJECT_NOT_FOUND: u32 = 40401;
pub(super) const VERSION_NOT_FOUND: u32 = 40402;
pub(super) const SCHEMA_NOT_FOUND: u32 = 40403;

pub(super) struct Client {
    http: reqwest::Client,
    endpoints: Vec<Endpoint>,
    credentials: Credentials,
    timeout: Duration,
    /// The endpoint that answered last, so that a dead one costs one timeout and not one a request.
    preferred: AtomicUsize,
    requests: Semaphore,
}

pub(super) struct Request<'a> {
    pub path: &'a [&'a str],
    pub query: Option<&'a str>,
    /// The error codes with which the registry says that it has no such thing.
    pub not_found: &'a [u32],
    /// A schema to register or to test, which makes the request a POST.
    pub schema: Option<&'a Text>,
}

pub(super) enum Reply<T> {
    Found(T),
    NotFound,
    TooLarge,
    /// Why the schema of a POST was not taken.
    Refused(String),
}

/// What the registry sends with 200 OK.
pub(super) trait Body: DeserializeOwned {
    fn answers(&self, _: &Request<'_>) -> bool {
        true
    }
}

impl Body for RawRegisteredSchema {
    fn answers(&self, request: &Request<'_>) -> bool {
        match request.schema {
            Some(_) => self.id.is_some(),
            None => self.schema.is_some(),
        }
    }
}

impl Client {
    pub(super) fn new(settings: &Settings) -> Result<Self, String> {
        let credentials = connection::credentials(settings)?;
        let endpoints = connection::endpoints(settings, &credentials)?;
        let timeout = settings.timeout.unwrap_or(DEFAULT_TIMEOUT);
        Ok(Self {
            http: connection::http_client(settings, &endpoints, timeout)?,
            endpoints,
            credentials,
            timeout,
            preferred: AtomicUsize::new(0),
            requests: Semaphore::new(MAX_REQUESTS_AT_ONCE),
        })
    }

    pub(super) fn describe(&self) -> String {
        self.endpoints
            .iter()
            .map(|endpoint| &*endpoint.shown)
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// Tries each URL once. An error is an outage, and gives the cause for each URL.
    pub(super) async fn send<T: Body>(&self, request: &Request<'_>) -> Result<Reply<T>, String> {
        let _turn = self.requests.acquire().await;
        let first = self.preferred.load(Ordering::Relaxed);
        let mut causes = Vec::new();
        for index in (first..self.endpoints.len()).chain(0..first) {
            let endpoint = &self.endpoints[index];
            match self.ask(endpoint, request).await {
                Ok(reply) => {
                    self.preferred.store(index, Ordering::Relaxed);
                    return Ok(reply);
                }
                Err(cause) => causes.push(format!("{} {cause}", endpoint.shown)),
            }
        }
        Err(causes.join("; "))
    }

    async fn ask<T: Body>(
        &self,
        endpoint: &Endpoint,
        request: &Request<'_>,
    ) -> Result<Reply<T>, String> {
        let mut url = endpoint.url.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(request.path);
        }
        url.set_query(request.query);
        let call = match request.schema {
            Some(Text { schema, references }) => {
                let mut body = serde_json::json!({ "schema": schema });
                if !references.is_empty() {
                    body["references"] = serde_json::json!(references);
                }
                self.http.post(url).json(&body)
            }
            None => self.http.get(url),
        };
        let call = call.header(
            ACCEPT,
            "application/vnd.schemaregistry.v1+json, application/json",
        );
        let call = match &self.credentials {
            Credentials::InUrlIfAny => call,
            Credentials::Basic { username, password } => {
                call.basic_auth(username, password.as_ref())
            }
            Credentials::Bearer(token) => call.bearer_auth(token),
        };

        let mut response = call.send().await.map_err(|error| self.explain(error))?;
        let status = response.status();
        let mut body = Vec::new();
        while body.len() <= MAX_REPLY_BYTES
            && let Some(chunk) = response
                .chunk()
                .await
                .map_err(|error| self.explain(error))?
        {
            body.extend_from_slice(&chunk);
        }
        sort_reply(status, &body, request)
    }

    fn explain(&self, error: reqwest::Error) -> String {
        if error.is_timeout() {
            format!("did not answer within {:?}", self.timeout)
        } else {
            format!("cannot be reached: {}", root_cause(&error.without_url()))
        }
    }
}

/// A gateway's error page may repeat the credentials, so the only text of a reply that goes into a
/// cause is the registry's reason for refusing a schema.
fn sort_reply<T: Body>(
    status: StatusCode,
    body: &[u8],
    request: &Request<'_>,
) -> Result<Reply<T>, String> {
    if status == StatusCode::OK {
        if body.len() > MAX_REPLY_BYTES && body.trim_ascii_start().starts_with(b"{") {
            return Ok(Reply::TooLarge);
        }
        return match serde_json::from_slice::<T>(body) {
            Ok(found) if found.answers(request) => Ok(Reply::Found(found)),
            _ => Err("answered 200 OK with no schema in it; is that a schema registry?".to_owned()),
        };
    }
    let error = serde_json::from_slice::<RawError>(body).ok();
    match (status, request.schema, &error) {
        (
            StatusCode::BAD_REQUEST | StatusCode::CONFLICT | StatusCode::UNPROCESSABLE_ENTITY,
            Some(_),
            Some(error),
        ) => {
            let message: String = error.message.chars().take(500).collect();
            return Ok(Reply::Refused(format!("{message:?}")));
        }
        (
            StatusCode::FORBIDDEN | StatusCode::METHOD_NOT_ALLOWED | StatusCode::PAYLOAD_TOO_LARGE,
            Some(_),
            _,
        ) => {
            let advice = match status {
                StatusCode::PAYLOAD_TOO_LARGE => "",
                _ => "; lakekey needs the right to write that subject",
            };
            return Ok(Reply::Refused(format!("{status}{advice}")));
        }
        _ => {}
    }
    let code = error.map(|error| error.error_code);
    let advice = match status {
        StatusCode::NOT_FOUND if code.is_some_and(|code| request.not_found.contains(&code)) => {
            return Ok(Reply::NotFound);
        }
        StatusCode::NOT_FOUND if request.path.starts_with(&["schemas", "guids"]) => {
            "; if the URL is right, this registry cannot look up a GUID, and the producer must \
             write schema ids instead"
        }
        StatusCode::NOT_FOUND => {
            ", which is not a registry's \"schema not found\"; check the URL and any proxy"
        }
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
            "; check the credentials and their rights"
        }
        _ => "",
    };
    let code = code
        .map(|code| format!(" (error code {code})"))
        .unwrap_or_default();
    Err(format!("answered {status}{code}{advice}"))
}
