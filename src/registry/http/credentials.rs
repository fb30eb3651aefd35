//! The ways to log in to a registry.

use std::sync::Arc;

use reqwest::header::HeaderValue;

use super::endpoint::{Endpoint, parse_endpoints};
use super::oauth::OAuth;
use crate::aws::Account;
use crate::registry::settings::{OAuthSettings, RegistrySettings};

pub(crate) const CHECK_CREDENTIALS: &str = "; check the credentials and their rights";

pub(crate) enum Credentials {
    InUrlIfAny,
    Basic {
        username: String,
        password: Option<String>,
    },
    Bearer(String),
    OAuth(Box<OAuth>),
    /// An account, and the name of the service that requests are signed for.
    Aws(Arc<Account>, &'static str),
}

impl Credentials {
    pub(crate) fn from_settings(settings: &RegistrySettings) -> Result<Self, String> {
        // `${VAR:-}` leaves an empty string where nothing is meant.
        let given = |setting: &Option<String>| setting.clone().filter(|text| !text.is_empty());
        let has_oauth = settings.oauth != OAuthSettings::default();
        match (
            given(&settings.username),
            given(&settings.password),
            given(&settings.bearer_token),
        ) {
            (None, None, None) if has_oauth => Ok(Self::OAuth(OAuth::new(settings)?.into())),
            _ if has_oauth => {
                Err("set the registry's oauth settings, or other credentials, not both".to_owned())
            }
            (None, None, None) => Ok(Self::InUrlIfAny),
            (Some(username), password, None) => Ok(Self::Basic { username, password }),
            (None, Some(_), None) => Err("the registry's password needs a username".to_owned()),
            (None, None, Some(token)) => match HeaderValue::from_str(token.trim()) {
                Ok(_) => Ok(Self::Bearer(token.trim().to_owned())),
                Err(_) => Err("the registry's bearer_token holds a control character".to_owned()),
            },
            (_, _, Some(_)) => Err(
                "set the registry's username and password, or its bearer_token, not both"
                    .to_owned(),
            ),
        }
    }

    /// Parses `urls`. A login in a URL is dropped if these credentials replace it.
    pub(crate) fn endpoints(&self, urls: &[String]) -> Result<Vec<Endpoint>, String> {
        parse_endpoints(urls, matches!(self, Self::InUrlIfAny))
    }
}
