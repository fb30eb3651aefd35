//! One request in Confluent's API, with the result sorted into its kind.
//!
//! The replies are read into schema_registry_converter's types, but the requests are ours. Its
//! calls read a body of any size, cannot ask for a soft-deleted reference, and give the HTTP
//! status only inside a message, which is too little to tell an outage from a bad record.

use reqwest::{Method, StatusCode};
use schema_registry_converter::schema_registry_common::{RawError, RawRegisteredSchema};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::rules::RuleSet;
use crate::registry::http::{self, CHECK_CREDENTIALS, Http, Response};
use crate::registry::source::{Reference, Text};

pub(super) const SUBJECT_NOT_FOUND: u32 = 40401;
pub(super) const VERSION_NOT_FOUND: u32 = 40402;
pub(super) const SCHEMA_NOT_FOUND: u32 = 40403;
/// Confluent's own access control says this, and it hides nothing behind it.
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
    /// A schema to register or to test, which makes the request a POST.
    pub schema: Option<&'a Text>,
}

pub(super) enum Reply<T> {
    Found(T),
    NotFound,
    Forbidden,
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

/// A schema with what the registry keeps beside it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Stored {
    #[serde(flatten)]
    pub raw: RawRegisteredSchema,
    pub rule_set: Option<RuleSet>,
}

impl Body for Stored {
    fn answers(&self, request: &Request<'_>) -> bool {
        match request.schema {
            Some(_) => self.raw.id.is_some(),
            None => self.raw.schema.is_some(),
        }
    }
}

impl Client {
    pub(super) async fn send<T: Body>(&self, request: &Request<'_>) -> Result<Reply<T>, String> {
        const ACCEPTED: &str = "application/vnd.schemaregistry.v1+json, application/json";

        let headers = [("accept", ACCEPTED), ("content-type", "application/json")];
        let is_post = request.schema.is_some();
        let call = http::Request {
            method: if is_post { Method::POST } else { Method::GET },
            path: request.path,
            query: request.query,
            headers: &headers[..=usize::from(is_post)],
            body: request.schema.map(body_of),
        };
        self.0.send(&call, |response| sort(response, request)).await
    }
}

fn body_of(text: &Text) -> String {
    let reference = |Reference { link, .. }: &Reference| {
        let version = link.version.parse::<u32>().ok();
        json!({ "name": link.name, "subject": link.subject, "version": version })
    };
    let mut body = json!({ "schema": text.schema });
    if !text.references.is_empty() {
        body["references"] = text.references.iter().map(reference).collect();
    }
    body.to_string()
}

fn sort<T: Body>(response: &Response, request: &Request<'_>) -> Result<Reply<T>, String> {
    let status = response.status;
    if status == StatusCode::OK {
        return match response.json::<T>() {
            Some(found) if found.answers(request) => Ok(Reply::Found(found)),
            _ if response.is_too_large() => Ok(Reply::TooLarge),
            _ => Err("answered 200 OK with no schema in it; is that a schema registry?".to_owned()),
        };
    }
    let error = response.json::<RawError>();
    if let Some(why) = request.schema.and_then(|_| refusal(status, error.as_ref())) {
        return Ok(Reply::Refused(why));
    }
    let code = error.map(|error| error.error_code);
    let is_not_found = code.is_some_and(|code| request.not_found.contains(&code));
    let advice = match status {
        _ if is_not_found && code_fits(status, code) => {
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
fn code_fits(status: StatusCode, code: Option<u32>) -> bool {
    code.is_some_and(|code| code.to_string().starts_with(status.as_str()))
}

/// The registry's reason for refusing a schema is the only text of a reply that is ever shown.
fn refusal(status: StatusCode, error: Option<&RawError>) -> Option<String> {
    match status {
        StatusCode::BAD_REQUEST | StatusCode::CONFLICT | StatusCode::UNPROCESSABLE_ENTITY => Some(
            format!("{:?}", error?.message.chars().take(500).collect::<String>()),
        ),
        StatusCode::PAYLOAD_TOO_LARGE => Some(status.to_string()),
        // Karapace hides a subject that one may not write.
        StatusCode::NOT_FOUND if error?.error_code != SUBJECT_NOT_FOUND => None,
        StatusCode::FORBIDDEN | StatusCode::METHOD_NOT_ALLOWED | StatusCode::NOT_FOUND => Some(
            format!("{status}; lakekey needs the right to write that subject"),
        ),
        _ => None,
    }
}
