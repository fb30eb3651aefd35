//! One request in version 2 of Apicurio's own API, with the result sorted into its kind.

use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::registry::Settings;
use crate::registry::http::{self, CHECK_CREDENTIALS, Http, Request, Response};

/// Apicurio 3 serves it too.
pub(in crate::registry) const API: &str = "/apis/registry/v2";
/// A wrong URL gets a 404 as well, under another name.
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
    /// A schema that was sent is not taken, with the status and the reason.
    Refused(StatusCode, String),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Problem {
    name: String,
    message: String,
}

/// The server's address, from a URL that may lead on to any of its APIs.
pub(in crate::registry) fn root_of(url: &str) -> &str {
    let root = url.split_once("/apis/").map_or(url, |(root, _)| root);
    root.trim_end_matches('/')
}

impl Client {
    pub(super) fn new(settings: &Settings) -> Result<Self, String> {
        let credentials = http::credentials(settings)?;
        let mut endpoints = http::endpoints(&settings.urls, &credentials)?;
        for endpoint in &mut endpoints {
            let path = format!("{}{API}", root_of(endpoint.url.path()));
            endpoint.url.set_path(&path);
            endpoint.shown = format!("{}{API}", root_of(&endpoint.shown));
        }
        Http::new(settings, endpoints, credentials).map(Self)
    }

    /// `None` if there is no such thing.
    pub(super) async fn get<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
    ) -> Result<Option<T>, String> {
        let request = Request {
            path,
            query,
            ..Request::default()
        };
        Ok(self.send(&request, Response::json).await?.found())
    }

    /// A schema's text. A reply is cut off only well past the limit on a schema's size.
    pub(super) async fn content(&self, path: &[&str]) -> Result<Option<String>, String> {
        let request = Request {
            path,
            ..Request::default()
        };
        let read = |response: &Response| {
            let text = String::from_utf8_lossy(&response.body);
            // A proxy's page is no schema.
            (!text.trim_start().starts_with('<') && !text.is_empty()).then(|| text.into_owned())
        };
        Ok(self.send(&request, read).await?.found())
    }

    pub(super) async fn send<T>(
        &self,
        request: &Request<'_>,
        read: impl Fn(&Response) -> Option<T> + Sync,
    ) -> Result<Reply<T>, String> {
        let sort = |response: &Response| {
            let status = response.status;
            if status.is_success() {
                let found = read(response).map(Reply::Found);
                return found.ok_or(format!("answered {status}, but not as Apicurio does"));
            }
            let problem: Problem = response.json().unwrap_or_default();
            let is_write = request.method != Method::GET;
            let advice = match status.as_u16() {
                404 if NOT_FOUND.contains(&&*problem.name) => return Ok(Reply::NotFound),
                400 | 409 | 422 if is_write && !problem.name.is_empty() => {
                    let message: String = problem.message.chars().take(500).collect();
                    return Ok(Reply::Refused(status, format!("{message:?}")));
                }
                403 | 405 if is_write => {
                    let why = format!("{status}; lakekey needs the right to write that artifact");
                    return Ok(Reply::Refused(status, why));
                }
                404 => ", which is not Apicurio's \"not found\"; check the URL and any proxy",
                401 | 403 => CHECK_CREDENTIALS,
                _ => "",
            };
            Err(format!("answered {status}{advice}"))
        };
        self.0.send(request, sort).await
    }
}

impl<T> Reply<T> {
    fn found(self) -> Option<T> {
        match self {
            Self::Found(found) => Some(found),
            Self::NotFound | Self::Refused(..) => None,
        }
    }
}
