//! The settings of a connection to a registry.

use std::path::PathBuf;
use std::time::Duration;

use lakekey_core::framing::Framing;

/// How to reach the registry. It holds secrets, so it has no `Debug`.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Settings {
    /// It also tells the kind of registry.
    pub framing: Framing,
    /// Only Glue can do without.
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

/// For OAuth's client-credentials grant.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct OAuthSettings {
    pub token_url: Option<String>,
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub scope: Option<String>,
}
