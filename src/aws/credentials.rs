//! Credentials from AWS's usual chain, renewed before they expire.

use std::collections::BTreeMap;
use std::error::Error;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use aws_config::{BehaviorVersion, Region};
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_smithy_http_client::proxy::ProxyConfig;
use aws_smithy_http_client::tls::{Provider, rustls_provider::CryptoMode};
use aws_smithy_http_client::{Builder, Connector};
use lakekey_core::text::printable;

/// Keys in a file have no expiry, and are rotated all the same.
const MAX_AGE: Duration = Duration::from_secs(300);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(2);
const TIMEOUT: Duration = Duration::from_secs(20);

/// The process's identity in one region.
pub(crate) struct Account {
    pub region: String,
    held: tokio::sync::Mutex<Option<Held>>,
}

struct Held {
    credentials: Result<Credentials, String>,
    renew_at: SystemTime,
}

impl Account {
    pub(crate) fn in_region(region: &str) -> Arc<Self> {
        static ACCOUNTS: Mutex<BTreeMap<String, Arc<Account>>> = Mutex::new(BTreeMap::new());
        let new = || Self {
            region: region.into(),
            held: Default::default(),
        };
        let mut accounts = ACCOUNTS.lock().unwrap_or_else(PoisonError::into_inner);
        let account = accounts.entry(region.into());
        account.or_insert_with(|| new().into()).clone()
    }

    /// While a renewal fails, the old credentials serve until they expire.
    pub(crate) async fn credentials(&self) -> Result<Credentials, String> {
        let mut held = self.held.lock().await;
        if let Some(held) = held
            .as_ref()
            .filter(|held| SystemTime::now() < held.renew_at)
        {
            return held.credentials.clone();
        }
        let loaded = (tokio::time::timeout(TIMEOUT, self.load()).await)
            .unwrap_or_else(|_| Err(format!("their source did not answer within {TIMEOUT:?}")));
        let now = SystemTime::now();
        let life = |credentials: &Credentials| match credentials.expiry() {
            Some(expiry) => expiry.duration_since(now).ok(),
            None => Some(Duration::MAX),
        };
        let (credentials, age) = match loaded.map(|new| (life(&new), new)) {
            Ok((Some(life), new)) => (Ok(new), MAX_AGE.min(life / 2)),
            failure => {
                let why = failure
                    .err()
                    .unwrap_or("those that it gave have expired".into());
                let old = held.take().and_then(|held| held.credentials.ok());
                let old = old.filter(|old| life(old).is_some());
                (
                    old.ok_or(format!("no AWS credentials: {why}")),
                    PAUSE_AFTER_FAILURE,
                )
            }
        };
        *held = Some(Held {
            credentials: credentials.clone(),
            renew_at: now + age,
        });
        credentials
    }

    /// A new chain each time, since a chain reads its files only once.
    async fn load(&self) -> Result<Credentials, String> {
        let client = Builder::new().build_with_connector_fn(|settings, components| {
            let mut connector = Connector::builder().proxy_config(ProxyConfig::from_env());
            connector.set_connector_settings(settings.cloned());
            connector.set_sleep_impl(components.and_then(|parts| parts.sleep_impl()));
            (connector.tls_provider(Provider::Rustls(CryptoMode::Ring))).build()
        });
        let config = aws_config::defaults(BehaviorVersion::latest())
            .region(Region::new(self.region.clone()))
            .http_client(client);
        let chain = config.load().await.credentials_provider();
        let chain = chain.ok_or("there is no source of them")?;
        chain.provide_credentials().await.map_err(explain)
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
