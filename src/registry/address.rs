//! A registry's address without its credentials, for the settings that lakekey writes out.

use lakekey_core::framing::Framing;
use percent_encoding::percent_decode_str;

use super::http::parse_endpoints;
use super::settings::RegistrySettings;
use super::{apicurio, glue};

/// The login in a URL, without the password's text.
pub(crate) struct Login {
    pub username: String,
    pub has_password: bool,
}

/// Splits a comma-separated list of URLs into the same list without credentials and its first
/// login.
pub(crate) fn split_login(urls: &str) -> Result<(String, Option<Login>), String> {
    let endpoints = parse_endpoints(&[urls.into()], true)?;
    let mut urls = endpoints.iter().map(|endpoint| &endpoint.url);
    let login = urls
        .find(|url| !url.username().is_empty() || url.password().is_some())
        .map(|url| Login {
            username: percent_decode_str(url.username())
                .decode_utf8_lossy()
                .into(),
            has_password: url.password().is_some(),
        });
    let bare: Vec<_> = endpoints
        .iter()
        .map(|endpoint| &*endpoint.display_url)
        .collect();
    Ok((bare.join(","), login))
}

/// Where another program finds the registry. It holds no credentials.
#[derive(Default)]
pub(crate) struct Address {
    pub url: Option<String>,
    /// The URL of Apicurio's own API, if the registry is known to be Apicurio.
    pub apicurio_url: Option<String>,
    pub region: Option<String>,
}

impl Address {
    pub(crate) fn new(settings: &RegistrySettings) -> Self {
        let endpoints = parse_endpoints(&settings.urls, false);
        let url = endpoints
            .ok()
            .and_then(|all| Some(all.into_iter().next()?.display_url));
        let is_apicurio = |url: &&String| {
            matches!(settings.framing, Framing::Apicurio(_)) || url.contains("/apis/ccompat/")
        };
        Self {
            apicurio_url: url
                .as_ref()
                .filter(is_apicurio)
                .map(|url| format!("{}{}", apicurio::root_of(url), apicurio::API)),
            region: match settings.framing {
                Framing::Glue => glue::region(settings),
                _ => None,
            },
            url,
        }
    }
}
