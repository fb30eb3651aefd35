//! Sends one request in version 2 of Apicurio's own API, and classifies the response.

use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::registry::error::Outage;
use crate::registry::http::{CHECK_CREDENTIALS, Credentials, Http, Request, Response};
use crate::registry::settings::RegistrySettings;

/// Apicurio 3 also serves version 2.
pub(crate) const API: &str = "/apis/registry/v2";
pub(super) const API_3: &str = "/apis/registry/v3";
/// The errors that mean "not found". A wrong URL also gets a 404, but with another name.
const NOT_FOUND: [&str; 4] = [
    "ArtifactNotFoundException",
    "ContentNotFoundException",
    "GroupNotFoundException",
    "VersionNotFoundException",
];

pub(super) struct Client(pub Http);

pub(super) enum Reply<T> {
    Found(T),
    NotFound,
    /// A schema breaks one of the artifact's rules, for this reason.
    Violation(String),
    /// The registry refused a schema for another reason.
    Refused(String),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ErrorBody {
    name: String,
    message: String,
}

/// The server's base URL, from a URL that may include the path of any of its APIs.
pub(crate) fn root_of(url: &str) -> &str {
    let root = url.split_once("/apis/").map_or(url, |(root, _)| root);
    root.trim_end_matches('/')
}

impl Client {
    /// `api` is the path of one version of the API.
    pub(super) fn new(settings: &RegistrySettings, api: &str) -> Result<Self, String> {
        let credentials = Credentials::from_settings(settings)?;
        let mut endpoints = credentials.endpoints(&settings.urls)?;
        for endpoint in &mut endpoints {
            let path = format!("{}{api}", root_of(endpoint.url.path()));
            endpoint.url.set_path(&path);
            endpoint.display_url = format!("{}{api}", root_of(&endpoint.display_url));
        }
        Http::new(settings, endpoints, credentials).map(Self)
    }

    /// `None` if there is no such thing.
    pub(super) async fn get<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
    ) -> Result<Option<T>, Outage> {
        let request = Request {
            path,
            query,
            ..Request::default()
        };
        Ok(self.send(&request, Response::json).await?.found())
    }

    /// A schema's text. A reply is cut off only well past the limit on a schema's size.
    pub(super) async fn content(&self, path: &[&str]) -> Result<Option<String>, Outage> {
        let request = Request {
            path,
            ..Request::default()
        };
        let read = |response: &Response| {
            let text = String::from_utf8_lossy(&response.body);
            // An HTML page comes from a proxy, and is not a schema.
            if text.is_empty() || text.trim_start().starts_with('<') {
                return None;
            }
            Some(text.into_owned())
        };
        Ok(self.send(&request, read).await?.found())
    }

    pub(super) async fn send<T>(
        &self,
        request: &Request<'_>,
        read: impl Fn(&Response) -> Option<T> + Sync,
    ) -> Result<Reply<T>, Outage> {
        let classify = |response: &Response| {
            let status = response.status;
            if status.is_success() {
                let found = read(response).map(Reply::Found);
                return found.ok_or(format!("answered {status}, but not as Apicurio does"));
            }
            let error: ErrorBody = response.json().unwrap_or_default();
            let is_write = request.method != Method::GET;
            let advice = match status.as_u16() {
                404 if NOT_FOUND.contains(&&*error.name) => return Ok(Reply::NotFound),
                400 | 409 | 422 if is_write && !error.name.is_empty() => {
                    let message: String = error.message.chars().take(500).collect();
                    // The status of a violation differs by release.
                    return Ok(
                        match status == StatusCode::CONFLICT
                            || error.name == "RuleViolationException"
                        {
                            true => Reply::Violation(format!("{message:?}")),
                            false => Reply::Refused(format!("{message:?}")),
                        },
                    );
                }
                403 | 405 if is_write => {
                    let why = format!("{status}; lakekey needs the right to write that artifact");
                    return Ok(Reply::Refused(why));
                }
                404 => ", which is not Apicurio's \"not found\"; check the URL and any proxy",
                401 | 403 => CHECK_CREDENTIALS,
                _ => "",
            };
            Err(format!("answered {status}{advice}"))
        };
        self.0.send(request, classify).await
    }
}

impl<T> Reply<T> {
    fn found(self) -> Option<T> {
        match self {
            Self::Found(found) => Some(found),
            Self::NotFound | Self::Violation(_) | Self::Refused(_) => None,
        }
    }
}
