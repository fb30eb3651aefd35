//! The settings of a connection to a registry.

use std::path::PathBuf;
use std::time::Duration;

use lakekey_core::framing::Framing;

/// How to reach the registry. It holds secrets, so it has no `Debug`.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct RegistrySettings {
    /// The wire format, which also decides the kind of registry.
    pub framing: Framing,
    /// May be empty only for Glue.
    pub urls: Vec<String>,
    pub username: Option<String>,
    pub password: Option<String>,
    pub bearer_token: Option<String>,
    pub oauth: OAuthSettings,
    pub logical_cluster: Option<String>,
    pub identity_pool_id: Option<String>,
    pub ca_file: Option<PathBuf>,
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
    pub timeout: Option<Duration>,
    pub not_found_grace: Option<Duration>,
    /// Apicurio's group of artifacts.
    pub group_id: Option<String>,
    pub region: Option<String>,
    /// The name of a registry within Glue.
    pub registry_name: Option<String>,
}

impl RegistrySettings {
    pub(super) fn request_timeout(&self) -> Duration {
        self.timeout.unwrap_or(Duration::from_secs(10))
    }

    pub(super) fn grace(&self) -> Duration {
        self.not_found_grace.unwrap_or(Duration::from_secs(5))
    }

    /// Whether a login is set outside the URLs. It takes precedence over a login in a URL.
    pub(crate) fn has_own_login(&self) -> bool {
        self.username.is_some() || self.bearer_token.is_some() || self.oauth.token_url.is_some()
    }
}

/// For OAuth's client-credentials grant.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct OAuthSettings {
    pub token_url: Option<String>,
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub scope: Option<String>,
}
