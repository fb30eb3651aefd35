//! Turns the settings into URLs, credentials and an HTTP client, with errors that show no secret.

use std::error::Error;
use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::{Certificate, ClientBuilder, Identity, Url};

use super::oauth::OAuth;
use crate::aws::Account;
use crate::registry::{OAuthSettings, Settings};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

pub(in crate::registry) struct Endpoint {
    /// reqwest decodes credentials in a URL and moves them to a header.
    pub url: Url,
    pub shown: String,
}

pub(in crate::registry) enum Credentials {
    InUrlIfAny,
    Basic {
        username: String,
        password: Option<String>,
    },
    Bearer(String),
    OAuth(Box<OAuth>),
    /// With the service that requests are signed for.
    Aws(Arc<Account>, &'static str),
}

pub(super) fn timeout(settings: &Settings) -> Duration {
    settings.timeout.unwrap_or(DEFAULT_TIMEOUT)
}

pub(in crate::registry) fn endpoints(
    urls: &[String],
    credentials: &Credentials,
) -> Result<Vec<Endpoint>, String> {
    let keep_userinfo = matches!(credentials, Credentials::InUrlIfAny);
    let endpoints: Vec<_> = (1..)
        .zip(urls.iter().flat_map(|list| split_urls(list)))
        .map(|(number, url)| {
            endpoint(url, keep_userinfo)
                .map_err(|cause| format!("registry URL number {number} {cause}"))
        })
        .collect::<Result<_, _>>()?;
    if endpoints.is_empty() {
        return Err("no registry URL is set".to_owned());
    }
    Ok(endpoints)
}

pub(super) fn registry_client(
    settings: &Settings,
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

/// A public identity provider often stands beside a registry with a private authority.
pub(super) fn token_client(
    settings: &Settings,
    endpoint: &Endpoint,
) -> Result<reqwest::Client, String> {
    let own = settings.ca_file.as_deref().map(authorities).transpose()?;
    let builder = builder(settings, std::slice::from_ref(endpoint));
    build(builder.tls_certs_merge(own.unwrap_or_default()))
}

fn builder(settings: &Settings, endpoints: &[Endpoint]) -> ClientBuilder {
    let builder = reqwest::Client::builder()
        .user_agent(concat!("lakekey/", env!("CARGO_PKG_VERSION")))
        .timeout(timeout(settings));
    // reqwest would send even these to the proxy that HTTP_PROXY names, which cannot reach them.
    match endpoints.iter().all(|endpoint| is_loopback(&endpoint.url)) {
        true => builder.no_proxy(),
        false => builder,
    }
}

fn build(builder: ClientBuilder) -> Result<reqwest::Client, String> {
    (builder.build()).map_err(|error| format!("cannot set up TLS: {}", root_cause(&error)))
}

/// The outer errors of reqwest only say that a request failed.
pub(super) fn root_cause(mut error: &(dyn Error + 'static)) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}

pub(in crate::registry) fn credentials(settings: &Settings) -> Result<Credentials, String> {
    // `${VAR:-}` leaves an empty string where nothing is meant.
    let given = |setting: &Option<String>| setting.clone().filter(|text| !text.is_empty());
    let has_oauth = settings.oauth != OAuthSettings::default();
    match (
        given(&settings.username),
        given(&settings.password),
        given(&settings.bearer_token),
    ) {
        (None, None, None) if has_oauth => Ok(Credentials::OAuth(OAuth::new(settings)?.into())),
        _ if has_oauth => {
            Err("set the registry's oauth settings, or other credentials, not both".to_owned())
        }
        (None, None, None) => Ok(Credentials::InUrlIfAny),
        (Some(username), password, None) => Ok(Credentials::Basic { username, password }),
        (None, Some(_), None) => Err("the registry's password needs a username".to_owned()),
        (None, None, Some(token)) => match HeaderValue::from_str(token.trim()) {
            Ok(_) => Ok(Credentials::Bearer(token.trim().to_owned())),
            Err(_) => Err("the registry's bearer_token holds a control character".to_owned()),
        },
        (_, _, Some(_)) => Err(
            "set the registry's username and password, or its bearer_token, not both".to_owned(),
        ),
    }
}

/// Confluent's clients take several URLs in one string, so people paste them that way. A comma
/// can also stand in a password, hence the look at what follows it.
fn split_urls(list: &str) -> Vec<&str> {
    let mut urls = Vec::new();
    let mut start = 0;
    for (at, _) in list.match_indices(',') {
        let next = list[at + 1..].trim_start();
        if next.starts_with("http://") || next.starts_with("https://") {
            urls.push(&list[start..at]);
            start = at + 1;
        }
    }
    urls.push(&list[start..]);
    urls
}

/// An error never repeats the URL: one that does not parse may hold a password anywhere.
pub(super) fn endpoint(text: &str, keep_userinfo: bool) -> Result<Endpoint, String> {
    const ENCODE: &str = "percent-encode the password, or use the username and password settings";

    let url = match Url::parse(text.trim()) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => url,
        Err(error) if text.contains('@') => {
            return Err(format!("is not valid ({error}); {ENCODE}"));
        }
        Err(error) if text.contains("://") => return Err(format!("is not valid ({error})")),
        _ => return Err("must start with http:// or https://".to_owned()),
    };
    if url.path().contains('@') || url.query().is_some() || url.fragment().is_some() {
        return Err(format!("has '@', '?' or '#' after the host; {ENCODE}"));
    }
    let mut bare = url.clone();
    // Neither can fail on an http URL.
    let _ = (bare.set_username(""), bare.set_password(None));
    let shown = bare.as_str().trim_end_matches('/').to_owned();
    Ok(Endpoint {
        url: if keep_userinfo { url } else { bare },
        shown,
    })
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost"
        || host
            .parse::<IpAddr>()
            .is_ok_and(|address| address.is_loopback())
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

    let (certificate, key) = (read("cert_file", cert_file)?, read("key_file", key_file)?);
    // The TLS library wants the key first in its text, where exports put attributes or certificates.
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
