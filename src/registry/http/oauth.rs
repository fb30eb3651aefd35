//! Tokens by OAuth's client-credentials grant, renewed before they expire.

use std::time::{Duration, Instant};

use reqwest::header::{ACCEPT, HeaderValue};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Mutex;

use super::connection::{self, Endpoint};
use super::receive;
use crate::registry::Settings;

/// For a server that does not say.
const DEFAULT_LIFE: Duration = Duration::from_secs(300);
const MAX_LIFE: Duration = Duration::from_secs(24 * 3600);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);
/// The codes of RFC 6749. Any other text of a refusal could repeat the secret.
const REFUSALS: [&str; 6] = [
    "invalid_request",
    "invalid_client",
    "invalid_grant",
    "unauthorized_client",
    "unsupported_grant_type",
    "invalid_scope",
];

pub(in crate::registry) struct OAuth {
    http: reqwest::Client,
    endpoint: Endpoint,
    client_id: String,
    client_secret: String,
    scope: Option<String>,
    timeout: Duration,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    token: Option<Token>,
    failure: Option<(String, Instant)>,
}

struct Token {
    value: String,
    asked_at: Instant,
    life: Duration,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Grant {
    access_token: String,
    /// Some servers send the number as text.
    expires_in: Value,
    error: String,
}

impl OAuth {
    pub(super) fn new(settings: &Settings) -> Result<Self, String> {
        let given = settings.oauth.clone();
        let (Some(url), Some(client_id), Some(client_secret)) =
            (given.token_url, given.client_id, given.client_secret)
        else {
            return Err(
                "the registry's oauth_token_url, oauth_client_id and oauth_client_secret \
                        go together; set all three"
                    .into(),
            );
        };
        let endpoint = connection::endpoint(&url, false)
            .map_err(|cause| format!("the registry's oauth_token_url {cause}"))?;
        Ok(Self {
            http: connection::token_client(settings, &endpoint)?,
            endpoint,
            client_id,
            client_secret,
            scope: given.scope,
            timeout: connection::timeout(settings),
            state: Mutex::default(),
        })
    }

    /// While a renewal fails, the old token serves until it expires.
    pub(super) async fn token(&self) -> Result<String, String> {
        let state = &mut *self.state.lock().await;
        let is_due = (state.token.as_ref()).is_none_or(|t| t.asked_at.elapsed() > t.life * 4 / 5);
        let is_resting =
            (state.failure.as_ref()).is_some_and(|(_, at)| at.elapsed() < PAUSE_AFTER_FAILURE);
        if is_due && !is_resting {
            match self.fetch().await {
                Ok(token) => (state.token, state.failure) = (Some(token), None),
                Err(cause) => state.failure = Some((cause, Instant::now())),
            }
        }
        match (&state.token, &state.failure) {
            (Some(token), None) => Ok(token.value.clone()),
            (Some(token), _) if token.asked_at.elapsed() < token.life => Ok(token.value.clone()),
            (_, failure) => Err(format!(
                "needs an OAuth token, and {} {}",
                self.endpoint.shown,
                failure.as_ref().map_or("gave none", |(cause, _)| cause)
            )),
        }
    }

    /// The registry has refused the token, perhaps because it was revoked.
    pub(super) async fn discard(&self) {
        let state = &mut *self.state.lock().await;
        (state.token).take_if(|token| token.asked_at.elapsed() > PAUSE_AFTER_FAILURE);
    }

    async fn fetch(&self) -> Result<Token, String> {
        let mut form = vec![("grant_type", "client_credentials")];
        form.extend(self.scope.as_deref().map(|scope| ("scope", scope)));
        let request = (self.http.post(self.endpoint.url.clone()))
            .basic_auth(&self.client_id, Some(&self.client_secret))
            .header(ACCEPT, "application/json")
            .form(&form);
        let asked_at = Instant::now();
        let response = receive(request.send().await, self.timeout).await?;
        let grant: Grant = response.json().unwrap_or_default();
        if !response.status.is_success() {
            let code = REFUSALS.iter().find(|code| **code == grant.error);
            let code = code.map(|code| format!(" ({code})")).unwrap_or_default();
            return Err(format!("answered {}{code}", response.status));
        }
        if grant.access_token.is_empty() || HeaderValue::from_str(&grant.access_token).is_err() {
            return Err("answered with no access_token".into());
        }
        let seconds =
            (grant.expires_in.as_u64()).or_else(|| grant.expires_in.as_str()?.parse().ok());
        Ok(Token {
            value: grant.access_token,
            asked_at,
            life: seconds
                .map_or(DEFAULT_LIFE, Duration::from_secs)
                .min(MAX_LIFE),
        })
    }
}
