//! Builds reqwest's clients, with their certificates, default headers and proxy rule.

use std::path::Path;

use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::{Certificate, ClientBuilder, Identity};

use super::endpoint::Endpoint;
use super::response::root_cause;
use crate::registry::settings::RegistrySettings;

pub(super) fn registry_client(
    settings: &RegistrySettings,
    endpoints: &[Endpoint],
) -> Result<reqwest::Client, String> {
    let mut headers = HeaderMap::new();
    for (setting, name, value) in [
        (
            "logical_cluster",
            "target-sr-cluster",
            &settings.logical_cluster,
        ),
        (
            "identity_pool_id",
            "confluent-identity-pool-id",
            &settings.identity_pool_id,
        ),
    ] {
        if let Some(value) = value {
            let value = HeaderValue::from_str(value.trim())
                .map_err(|_| format!("the registry's {setting} holds a control character"))?;
            headers.insert(name, value);
        }
    }
    let mut builder = builder(settings, endpoints).default_headers(headers);
    if let Some(path) = &settings.ca_file {
        builder = builder.tls_certs_only(authorities(path)?);
    }
    match (&settings.cert_file, &settings.key_file) {
        (Some(cert), key) => {
            builder = builder.identity(identity(cert, key.as_ref().unwrap_or(cert))?)
        }
        (None, Some(_)) => return Err("the registry's key_file needs a cert_file".to_owned()),
        (None, None) => {}
    }
    build(builder)
}

/// Trusts the system's authorities as well as `ca_file`, because a registry with a private
/// authority often uses a public identity provider.
pub(super) fn token_client(
    settings: &RegistrySettings,
    endpoint: &Endpoint,
) -> Result<reqwest::Client, String> {
    let own = settings.ca_file.as_deref().map(authorities).transpose()?;
    let builder = builder(settings, std::slice::from_ref(endpoint));
    build(builder.tls_certs_merge(own.unwrap_or_default()))
}

fn builder(settings: &RegistrySettings, endpoints: &[Endpoint]) -> ClientBuilder {
    let builder = reqwest::Client::builder()
        .user_agent(concat!("lakekey/", env!("CARGO_PKG_VERSION")))
        .timeout(settings.request_timeout());
    // reqwest would send even loopback requests to the proxy in HTTP_PROXY, which cannot deliver
    // them.
    match endpoints.iter().all(Endpoint::is_loopback) {
        true => builder.no_proxy(),
        false => builder,
    }
}

fn build(builder: ClientBuilder) -> Result<reqwest::Client, String> {
    builder
        .build()
        .map_err(|error| format!("cannot set up TLS: {}", root_cause(&error)))
}

fn read(setting: &str, path: &Path) -> Result<Vec<u8>, String> {
    std::fs::read(path).map_err(|error| {
        format!(
            "cannot read the registry's {setting} {}: {error}",
            path.display()
        )
    })
}

fn authorities(path: &Path) -> Result<Vec<Certificate>, String> {
    match Certificate::from_pem_bundle(&read("ca_file", path)?) {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        _ => Err(format!(
            "the registry's ca_file {} holds no PEM certificate",
            path.display()
        )),
    }
}

fn identity(cert_file: &Path, key_file: &Path) -> Result<Identity, String> {
    const KEY_START: &[u8] = b"-----BEGIN PRIVATE KEY-----";

    let certificate = read("cert_file", cert_file)?;
    let key = read("key_file", key_file)?;
    // The TLS library needs the text to start with the key, but exported files often start with
    // attributes or certificates.
    let Some(start) = key
        .windows(KEY_START.len())
        .position(|window| window == KEY_START)
    else {
        return Err(format!(
            "{} holds no unencrypted PKCS #8 key for the registry; \
             convert the key with `openssl pkcs8 -topk8 -nocrypt` and set key_file",
            key_file.display()
        ));
    };
    Identity::from_pkcs8_pem(&certificate, &key[start..]).map_err(|error| {
        format!(
            "cannot use the registry's cert_file {} and its key: {}",
            cert_file.display(),
            root_cause(&error)
        )
    })
}
