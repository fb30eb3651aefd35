//! Logs in to Amazon MSK by IAM. A token is a presigned URL, sent as OAUTHBEARER.
//!
//! librdkafka asks for a token only when it is polled, which an idle client and an admin client are
//! not. So one thread for each region hands every client its tokens unasked.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use reqwest::Url;

use super::ffi::{Subscribers, Token};
use crate::aws::{self, Account};

/// The value of `sasl.mechanism` that asks for all this.
pub(super) const MECHANISM: &str = "AWS_MSK_IAM";
const LIFE: Duration = Duration::from_secs(900);
const MIN_PAUSE: Duration = Duration::from_millis(250);
const MAX_PAUSE: Duration = Duration::from_secs(60);

/// The tokens of one region.
#[derive(Default)]
pub(super) struct Issuer {
    pub subscribers: Arc<Subscribers>,
    failure: Mutex<Option<String>>,
}

/// By the brokers' names, and else by AWS's own variables and profile.
pub(super) fn region(brokers: &str) -> Result<String, String> {
    let region = brokers.split(',').find_map(aws::region_of);
    region.or_else(aws::configured_region).ok_or_else(|| {
        format!("{MECHANISM} needs a region, and the brokers' names hold none; set AWS_REGION")
    })
}

impl Issuer {
    pub(super) fn in_region(region: &str) -> Result<Arc<Self>, String> {
        static ISSUERS: Mutex<BTreeMap<String, Arc<Issuer>>> = Mutex::new(BTreeMap::new());
        let mut issuers = ISSUERS.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(issuer) = issuers.get(region) {
            return Ok(issuer.clone());
        }
        let (issuer, account) = (Arc::<Self>::default(), Account::in_region(region));
        let own = issuer.clone();
        let work = move || {
            if let Err(error) = aws::block_on(own.keep_issuing(&account)) {
                *own.failure() = Some(error.to_string());
            }
        };
        (std::thread::Builder::new().name("msk-tokens".into()))
            .spawn(work)
            .map_err(|error| format!("cannot start the thread for MSK's tokens: {error}"))?;
        Ok(issuers.entry(region.into()).or_insert(issuer).clone())
    }

    /// Why there is no valid token.
    pub(super) fn failure(&self) -> MutexGuard<'_, Option<String>> {
        self.failure.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn keep_issuing(&self, account: &Account) {
        loop {
            let credentials = account.credentials().await;
            let now = SystemTime::now();
            let token = credentials.and_then(|keys| token(&keys, &account.region, now));
            let life =
                (token.as_ref().ok()).and_then(|new| new.expires_at.duration_since(now).ok());
            *self.failure() = token.map(|token| self.subscribers.publish(token)).err();
            tokio::time::sleep((life.unwrap_or_default() / 4).clamp(MIN_PAUSE, MAX_PAUSE)).await;
        }
    }
}

/// It is good for no longer than the credentials that signed it.
fn token(credentials: &Credentials, region: &str, now: SystemTime) -> Result<Token, String> {
    let url = format!("https://kafka.{region}.amazonaws.com/?Action=kafka-cluster%3AConnect");
    let url = Url::parse(&url).map_err(|_| format!("{region:?} is not the name of a region"))?;
    let mut url = aws::presign(url, credentials, (region, "kafka-cluster"), (now, LIFE))?;
    (url.query_pairs_mut())
        .append_pair("User-Agent", concat!("lakekey/", env!("CARGO_PKG_VERSION")));
    Ok(Token {
        value: URL_SAFE_NO_PAD.encode(url.as_str()),
        expires_at: (credentials.expiry().into_iter()).fold(now + LIFE, SystemTime::min),
    })
}
