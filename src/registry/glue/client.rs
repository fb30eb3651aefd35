//! Sends one signed call of Glue's API, and classifies the response.

use reqwest::{Method, StatusCode, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::aws::{self, Account};
use crate::registry::error::Outage;
use crate::registry::http::{Credentials, Http, Request, Response};
use crate::registry::settings::RegistrySettings;

pub(super) struct Client(pub Http);

pub(super) enum Reply<T> {
    Found(T),
    NotFound,
    /// Why Glue refused a write. Retrying would not help.
    Refused(String),
}

/// Glue answers nearly every failure with 400, and tells them apart in the body.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ErrorBody {
    #[serde(rename = "__type")]
    kind: String,
    #[serde(rename = "Message", alias = "message")]
    message: Option<String>,
}

/// The region from the settings, or else from the URL's host, or else from AWS's variables and
/// profile.
pub(crate) fn region(settings: &RegistrySettings) -> Option<String> {
    let of_url = || aws::region_of(Url::parse(settings.urls.first()?).ok()?.host_str()?);
    settings
        .region
        .clone()
        .or_else(of_url)
        .or_else(aws::configured_region)
}

impl Client {
    pub(super) fn new(settings: &RegistrySettings) -> Result<Self, String> {
        let region = region(settings)
            .ok_or("Glue needs a region: set `region` in [registry], or AWS_REGION")?;
        let variable = |name| std::env::var(name).ok().filter(|url| !url.is_empty());
        let suffix = if region.starts_with("cn-") { ".cn" } else { "" };
        let default = variable("AWS_ENDPOINT_URL_GLUE")
            .or_else(|| variable("AWS_ENDPOINT_URL"))
            .unwrap_or_else(|| format!("https://glue.{region}.amazonaws.com{suffix}"));
        let urls = match &settings.urls[..] {
            [] => &[default],
            urls => urls,
        };
        let credentials = Credentials::Aws(Account::in_region(&region), "glue");
        let endpoints = credentials.endpoints(urls)?;
        Http::new(settings, endpoints, credentials).map(Self)
    }

    pub(super) async fn call<T: DeserializeOwned>(
        &self,
        action: &str,
        input: Value,
    ) -> Result<Reply<T>, Outage> {
        let request = Request {
            method: Method::POST,
            headers: &[
                ("content-type", "application/x-amz-json-1.1"),
                ("x-amz-target", &format!("AWSGlue.{action}")),
            ],
            body: Some(input.to_string()),
            ..Request::default()
        };
        self.0
            .send(&request, |response| classify(response, action))
            .await
    }
}

/// Few of AWS's messages are shown, because the one for a bad signature echoes the session token.
fn classify<T: DeserializeOwned>(response: &Response, action: &str) -> Result<Reply<T>, String> {
    let status = response.status;
    if status == StatusCode::OK {
        let found = response.json().map(Reply::Found);
        return found.ok_or_else(|| "answered 200 OK, but not as Glue does".into());
    }
    let error: ErrorBody = response.json().unwrap_or_default();
    // A name may come with a namespace before it, and with a URL after it.
    let kind = error.kind.split(':').next().unwrap_or_default();
    let kind = kind
        .rsplit('#')
        .next()
        .filter(|kind| kind.len() < 60 && kind.ends_with("Exception"));
    let is_write = !action.starts_with("Get");
    let right = format!("the right glue:{action}");
    let advice = match kind {
        Some("EntityNotFoundException") if status == StatusCode::BAD_REQUEST => {
            return Ok(Reply::NotFound);
        }
        Some("InvalidInputException" | "ResourceNumberLimitExceededException") if is_write => {
            let message: String = error
                .message
                .unwrap_or_default()
                .chars()
                .take(500)
                .collect();
            return Ok(Reply::Refused(format!("{message:?}")));
        }
        Some("AccessDeniedException") if is_write => {
            return Ok(Reply::Refused(format!("lakekey needs {right}")));
        }
        Some("AccessDeniedException") => format!("; lakekey needs {right}"),
        _ if status == StatusCode::FORBIDDEN => format!("; check the AWS credentials, and {right}"),
        _ => String::new(),
    };
    let kind = kind.map(|kind| format!(" ({kind})")).unwrap_or_default();
    Err(format!("answered {status}{kind}{advice}"))
}
