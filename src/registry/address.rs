//! Where another program finds the registry, and what subjects are called there.

use lakekey_core::framing::{Framing, Part};

use super::http::{self, Credentials};
use super::{Settings, apicurio, glue};

/// The subject of a topic's keys or values, as each registry's own serializer names it.
pub(super) fn subject(framing: Framing, topic: &str, part: Part) -> String {
    match (framing, part) {
        (Framing::Glue, _) => topic.into(),
        (_, Part::Key) => format!("{topic}-key"),
        (_, Part::Value) => format!("{topic}-value"),
    }
}

pub(crate) fn value_subject(framing: Framing, topic: &str) -> String {
    subject(framing, topic, Part::Value)
}

/// It holds no credentials.
#[derive(Default)]
pub(crate) struct Address {
    pub url: Option<String>,
    /// That of Apicurio's own API, if the registry is known to be Apicurio.
    pub apicurio_url: Option<String>,
    pub region: Option<String>,
}

impl Address {
    pub(crate) fn new(settings: &Settings) -> Self {
        let endpoints = http::endpoints(&settings.urls, &Credentials::InUrlIfAny);
        let url = (endpoints.ok()).and_then(|all| Some(all.into_iter().next()?.shown));
        let is_apicurio = |url: &&String| {
            matches!(settings.framing, Framing::Apicurio(_)) || url.contains("/apis/ccompat/")
        };
        Self {
            apicurio_url: (url.as_ref().filter(is_apicurio))
                .map(|url| format!("{}{}", apicurio::root_of(url), apicurio::API)),
            region: (settings.framing == Framing::Glue)
                .then(|| glue::region(settings))
                .flatten(),
            url,
        }
    }
}
