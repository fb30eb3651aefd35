//! Sends one request in Confluent's API, and classifies the response.
//!
//! Schemas are fetched here and not by schema_registry_converter, which sends no subject with an
//! id, drops encryption rules and misses soft-deleted references.

use reqwest::{Method, StatusCode};
use schema_registry_converter::schema_registry_common::{RawError, RawRegisteredSchema};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::rules::RuleSet;
use crate::registry::error::Outage;
use crate::registry::http::{self, CHECK_CREDENTIALS, Http, Response};

pub(super) const SUBJECT_NOT_FOUND: u32 = 40401;
pub(super) const VERSION_NOT_FOUND: u32 = 40402;
pub(super) const SCHEMA_NOT_FOUND: u32 = 40403;
/// The code of Confluent's own access control. It always means a missing right, never a missing id.
pub(super) const DENIED: u32 = 40301;

pub(super) struct Client(pub Http);

#[derive(Default)]
pub(super) struct Request<'a> {
    pub path: &'a [&'a str],
    pub query: &'a [(&'a str, &'a str)],
    /// The error codes with which the registry says that it has no such thing.
    pub not_found: &'a [u32],
    /// Whether a 403 without the code [`DENIED`] is an answer, and not an outage.
    pub may_be_forbidden: bool,
    /// The JSON of a schema to register or to test. It makes the request a POST.
    pub body: Option<&'a str>,
}

pub(super) enum Reply<T> {
    Found(T),
    NotFound,
    Forbidden,
    TooLarge,
    /// Why the registry refused the schema in a POST.
    Refused(String),
}

/// The body of a 200 OK response.
pub(super) trait Body: DeserializeOwned {
    fn is_complete(&self, _: &Request<'_>) -> bool {
        true
    }
}

/// A schema with its metadata and rules.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct StoredSchema {
    #[serde(flatten)]
    pub raw: RawRegisteredSchema,
    pub rule_set: Option<RuleSet>,
}

impl Body for Vec<u32> {}

impl Body for StoredSchema {
    fn is_complete(&self, request: &Request<'_>) -> bool {
        match request.body {
            Some(_) => self.raw.id.is_some(),
            None => self.raw.schema.is_some(),
        }
    }
}

impl Client {
    pub(super) async fn send<T: Body>(&self, request: &Request<'_>) -> Result<Reply<T>, Outage> {
        self.send_with(request, |response| classify(response, request))
            .await
    }

    /// Tries each of the registry's URLs until `classify` accepts its response.
    pub(super) async fn send_with<T>(
        &self,
        request: &Request<'_>,
        classify: impl Fn(&Response) -> Result<T, String>,
    ) -> Result<T, Outage> {
        const ACCEPT: (&str, &str) = (
            "accept",
            "application/vnd.schemaregistry.v1+json, application/json",
        );

        let mut call = http::Request {
            path: request.path,
            query: request.query,
            headers: &[ACCEPT],
            ..http::Request::default()
        };
        if let Some(body) = request.body {
            call.method = Method::POST;
            call.headers = &[ACCEPT, ("content-type", "application/json")];
            call.body = Some(body.into());
        }
        self.0.send(&call, classify).await
    }
}

/// An error says why the response is an outage.
pub(super) fn classify<T: Body>(
    response: &Response,
    request: &Request<'_>,
) -> Result<Reply<T>, String> {
    let status = response.status;
    if status == StatusCode::OK {
        return match response.json::<T>() {
            Some(found) if found.is_complete(request) => Ok(Reply::Found(found)),
            _ if response.is_too_large() => Ok(Reply::TooLarge),
            _ => Err("answered 200 OK with no schema in it; is that a schema registry?".to_owned()),
        };
    }
    let error = response.json::<RawError>();
    if request.body.is_some()
        && let Some(why) = refusal(status, error.as_ref())
    {
        return Ok(Reply::Refused(why));
    }
    let code = error.map(|error| error.error_code);
    let is_not_found = code.is_some_and(|code| request.not_found.contains(&code));
    let advice = match status {
        _ if is_not_found && code_matches_status(status, code) => {
            return Ok(Reply::NotFound);
        }
        StatusCode::FORBIDDEN if request.may_be_forbidden && code != Some(DENIED) => {
            return Ok(Reply::Forbidden);
        }
        StatusCode::NOT_FOUND if request.path.starts_with(&["schemas", "guids"]) => {
            "; if the URL is right, this registry cannot look up a GUID, and the producer must \
             write schema ids instead"
        }
        StatusCode::NOT_FOUND => {
            ", which is not a registry's \"schema not found\"; check the URL and any proxy"
        }
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => CHECK_CREDENTIALS,
        _ => "",
    };
    let code = code.map(|code| format!(" (error code {code})"));
    Err(format!(
        "answered {status}{}{advice}",
        code.unwrap_or_default()
    ))
}

/// An error code begins with its status.
fn code_matches_status(status: StatusCode, code: Option<u32>) -> bool {
    code.is_some_and(|code| code.to_string().starts_with(status.as_str()))
}

/// The registry's reason for refusing a schema is the only text of a reply that is ever shown.
fn refusal(status: StatusCode, error: Option<&RawError>) -> Option<String> {
    match status {
        StatusCode::BAD_REQUEST | StatusCode::CONFLICT | StatusCode::UNPROCESSABLE_ENTITY => Some(
            format!("{:?}", error?.message.chars().take(500).collect::<String>()),
        ),
        StatusCode::PAYLOAD_TOO_LARGE => Some(status.to_string()),
        // Karapace answers "subject not found" for a subject that the login may not write.
        StatusCode::NOT_FOUND if error?.error_code != SUBJECT_NOT_FOUND => None,
        StatusCode::FORBIDDEN | StatusCode::METHOD_NOT_ALLOWED | StatusCode::NOT_FOUND => Some(
            format!("{status}; lakekey needs the right to write that subject"),
        ),
        _ => None,
    }
}
