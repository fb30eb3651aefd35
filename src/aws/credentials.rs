//! Credentials from AWS's default provider chain, renewed before they expire.

use std::collections::BTreeMap;
use std::error::Error;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use aws_config::{BehaviorVersion, Region};
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_smithy_http_client::proxy::ProxyConfig;
use aws_smithy_http_client::tls::{Provider, TlsContext, TrustStore, rustls_provider::CryptoMode};
use aws_smithy_http_client::{Builder, Connector};
use lakekey_core::text::printable;
use parking_lot::Mutex;

/// Keys in a file have no expiry but may be rotated, so all credentials are reloaded this often.
const MAX_AGE: Duration = Duration::from_secs(300);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(2);
const TIMEOUT: Duration = Duration::from_secs(20);

/// The process's identity in one region.
pub(crate) struct Account {
    pub region: String,
    cached: tokio::sync::Mutex<Option<CachedCredentials>>,
}

struct CachedCredentials {
    credentials: Result<Credentials, String>,
    renew_at: SystemTime,
}

impl Account {
    pub(crate) fn in_region(region: &str) -> Arc<Self> {
        static ACCOUNTS: Mutex<BTreeMap<String, Arc<Account>>> = Mutex::new(BTreeMap::new());
        let new = || Self {
            region: region.into(),
            cached: Default::default(),
        };
        let mut accounts = ACCOUNTS.lock();
        let account = accounts.entry(region.into());
        account.or_insert_with(|| new().into()).clone()
    }

    /// While a renewal fails, the old credentials are used until they expire.
    pub(crate) async fn credentials(&self) -> Result<Credentials, String> {
        let mut cached = self.cached.lock().await;
        if let Some(cached) = &*cached
            && SystemTime::now() < cached.renew_at
        {
            return cached.credentials.clone();
        }
        let loaded = tokio::time::timeout(TIMEOUT, self.load())
            .await
            .unwrap_or_else(|_| Err(format!("their source did not answer within {TIMEOUT:?}")));
        let now = SystemTime::now();
        let loaded = loaded.and_then(|new| match time_left(&new, now) {
            Some(left) => Ok((new, left)),
            None => Err("those that it gave have expired".into()),
        });
        let renewed = match loaded {
            Ok((new, left)) => CachedCredentials {
                credentials: Ok(new),
                renew_at: now + MAX_AGE.min(left / 2),
            },
            Err(why) => {
                let old = cached.take().and_then(|cached| cached.credentials.ok());
                let old = old.filter(|old| time_left(old, now).is_some());
                CachedCredentials {
                    credentials: old.ok_or(format!("no AWS credentials: {why}")),
                    renew_at: now + PAUSE_AFTER_FAILURE,
                }
            }
        };
        cached.insert(renewed).credentials.clone()
    }

    /// Builds a new provider chain each time, because a chain reads its files only once.
    async fn load(&self) -> Result<Credentials, String> {
        let mut trusted = TrustStore::default();
        if let Some(bundle) = ca_bundle()? {
            trusted.add_pem_certificate(bundle);
        }
        let tls = TlsContext::builder().with_trust_store(trusted).build();
        let tls = tls.map_err(|error| error.to_string())?;
        let client = Builder::new().build_with_connector_fn(move |settings, components| {
            let mut connector = Connector::builder().proxy_config(ProxyConfig::from_env());
            connector.set_connector_settings(settings.cloned());
            connector.set_sleep_impl(components.and_then(|parts| parts.sleep_impl()));
            connector
                .tls_provider(Provider::Rustls(CryptoMode::Ring))
                .tls_context(tls.clone())
                .build()
        });
        let config = aws_config::defaults(BehaviorVersion::latest())
            .region(Region::new(self.region.clone()))
            .http_client(client);
        let chain = config.load().await.credentials_provider();
        let chain = chain.ok_or("there is no source of them")?;
        chain.provide_credentials().await.map_err(explain)
    }
}

/// The further authorities that `AWS_CA_BUNDLE` names, in PEM.
pub(crate) fn ca_bundle() -> Result<Option<Vec<u8>>, String> {
    let file = std::env::var_os("AWS_CA_BUNDLE").filter(|file| !file.is_empty());
    let read =
        |file| std::fs::read(file).map_err(|error| format!("cannot read AWS_CA_BUNDLE: {error}"));
    file.map(read).transpose()
}

/// `None` if the credentials have expired.
fn time_left(credentials: &Credentials, now: SystemTime) -> Option<Duration> {
    match credentials.expiry() {
        Some(expiry) => expiry.duration_since(now).ok(),
        None => Some(Duration::MAX),
    }
}

fn explain(error: CredentialsError) -> String {
    if matches!(error, CredentialsError::CredentialsNotLoaded(_)) {
        return "none are in the environment or the profile, and there is no web identity, \
                container role or instance role"
            .into();
    }
    let causes = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source());
    let causes: Vec<_> = causes.map(ToString::to_string).collect();
    printable(&causes.join(": "), 500)
}
