//! Logs in to Amazon MSK by IAM. A token is a presigned URL, sent as OAUTHBEARER.
//!
//! librdkafka asks for a token only when it is polled, and idle and admin clients are not polled.
//! So one thread for each region pushes tokens to every client.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use parking_lot::{Mutex, MutexGuard};
use reqwest::Url;

use crate::aws::{self, Account};
use crate::kafka::ffi::{Token, TokenSubscribers};

/// The value of `sasl.mechanism` that selects IAM.
pub(super) const MECHANISM: &str = "AWS_MSK_IAM";
const TOKEN_LIFETIME: Duration = Duration::from_secs(900);
const MIN_PAUSE: Duration = Duration::from_millis(250);
const MAX_PAUSE: Duration = Duration::from_secs(60);

/// The tokens of one region.
#[derive(Default)]
pub(crate) struct TokenIssuer {
    pub subscribers: Arc<TokenSubscribers>,
    failure: Mutex<Option<String>>,
}

/// Finds the region in the brokers' names, or else in AWS's variables and profile.
pub(crate) fn region(brokers: &str) -> Result<String, String> {
    let region = brokers.split(',').find_map(aws::region_of);
    region.or_else(aws::configured_region).ok_or_else(|| {
        format!("{MECHANISM} needs a region, and the brokers' names hold none; set AWS_REGION")
    })
}

impl TokenIssuer {
    pub(crate) fn in_region(region: &str) -> Result<Arc<Self>, String> {
        static ISSUERS: Mutex<BTreeMap<String, Arc<TokenIssuer>>> = Mutex::new(BTreeMap::new());
        let mut issuers = ISSUERS.lock();
        if let Some(issuer) = issuers.get(region) {
            return Ok(issuer.clone());
        }
        let issuer = Arc::<Self>::default();
        let account = Account::in_region(region);
        let shared = issuer.clone();
        let work = move || {
            if let Err(error) = crate::runtime::block_on(shared.keep_issuing(&account)) {
                *shared.failure() = Some(error.to_string());
            }
        };
        std::thread::Builder::new()
            .name("msk-tokens".into())
            .spawn(work)
            .map_err(|error| format!("cannot start the thread for MSK's tokens: {error}"))?;
        Ok(issuers.entry(region.into()).or_insert(issuer).clone())
    }

    /// Why there is no valid token.
    pub(crate) fn failure(&self) -> MutexGuard<'_, Option<String>> {
        self.failure.lock()
    }

    async fn keep_issuing(&self, account: &Account) {
        loop {
            let credentials = account.credentials().await;
            let now = SystemTime::now();
            let token = credentials.and_then(|keys| token(&keys, &account.region, now));
            let lifetime = token
                .as_ref()
                .ok()
                .and_then(|new| new.expires_at.duration_since(now).ok());
            *self.failure() = token.map(|token| self.subscribers.publish(token)).err();
            tokio::time::sleep((lifetime.unwrap_or_default() / 4).clamp(MIN_PAUSE, MAX_PAUSE))
                .await;
        }
    }
}

/// Signs a token, which expires no later than the credentials do.
fn token(credentials: &Credentials, region: &str, now: SystemTime) -> Result<Token, String> {
    let url = format!("https://kafka.{region}.amazonaws.com/?Action=kafka-cluster%3AConnect");
    let url = Url::parse(&url).map_err(|_| format!("{region:?} is not the name of a region"))?;
    let mut url = aws::presign(
        url,
        credentials,
        (region, "kafka-cluster"),
        (now, TOKEN_LIFETIME),
    )?;
    url.query_pairs_mut()
        .append_pair("User-Agent", concat!("lakekey/", env!("CARGO_PKG_VERSION")));
    Ok(Token {
        value: URL_SAFE_NO_PAD.encode(url.as_str()),
        expires_at: credentials
            .expiry()
            .into_iter()
            .fold(now + TOKEN_LIFETIME, SystemTime::min),
    })
}
