//! Tokens by OAuth's client-credentials grant, renewed before they expire.

use std::time::{Duration, Instant};

use reqwest::header::{ACCEPT, HeaderValue};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Mutex;

use super::builder;
use super::endpoint::{Endpoint, parse_endpoint};
use super::response::receive;
use crate::registry::settings::RegistrySettings;

/// For a server that sends no `expires_in`.
const DEFAULT_LIFETIME: Duration = Duration::from_secs(300);
const MAX_LIFETIME: Duration = Duration::from_secs(24 * 3600);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);
/// The error codes of RFC 6749. No other text of an error is shown, because it could echo the
/// secret.
const ERROR_CODES: [&str; 6] = [
    "invalid_request",
    "invalid_client",
    "invalid_grant",
    "unauthorized_client",
    "unsupported_grant_type",
    "invalid_scope",
];

pub(crate) struct OAuth {
    http: reqwest::Client,
    endpoint: Endpoint,
    client_id: String,
    client_secret: String,
    scope: Option<String>,
    timeout: Duration,
    state: Mutex<TokenState>,
}

#[derive(Default)]
struct TokenState {
    token: Option<Token>,
    failure: Option<(String, Instant)>,
}

struct Token {
    value: String,
    requested_at: Instant,
    lifetime: Duration,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TokenResponse {
    access_token: String,
    /// Some servers send the number as text.
    expires_in: Value,
    error: String,
}

impl OAuth {
    pub(super) fn new(settings: &RegistrySettings) -> Result<Self, String> {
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
        let endpoint = parse_endpoint(&url, false)
            .map_err(|cause| format!("the registry's oauth_token_url {cause}"))?;
        Ok(Self {
            http: builder::token_client(settings, &endpoint)?,
            endpoint,
            client_id,
            client_secret,
            scope: given.scope,
            timeout: settings.request_timeout(),
            state: Mutex::default(),
        })
    }

    /// While a renewal fails, the old token is used until it expires.
    pub(super) async fn token(&self) -> Result<String, String> {
        let state = &mut *self.state.lock().await;
        let is_due = state
            .token
            .as_ref()
            .is_none_or(|t| t.requested_at.elapsed() > t.lifetime * 4 / 5);
        let is_backing_off = state
            .failure
            .as_ref()
            .is_some_and(|(_, at)| at.elapsed() < PAUSE_AFTER_FAILURE);
        if is_due && !is_backing_off {
            match self.fetch().await {
                Ok(token) => {
                    state.token = Some(token);
                    state.failure = None;
                }
                Err(cause) => state.failure = Some((cause, Instant::now())),
            }
        }
        match (&state.token, &state.failure) {
            (Some(token), None) => Ok(token.value.clone()),
            (Some(token), _) if token.requested_at.elapsed() < token.lifetime => {
                Ok(token.value.clone())
            }
            (_, failure) => Err(format!(
                "needs an OAuth token, and {} {}",
                self.endpoint.display_url,
                failure.as_ref().map_or("gave none", |(cause, _)| cause)
            )),
        }
    }

    /// Drops a token that the registry has refused, unless the token is brand new.
    pub(super) async fn discard(&self) {
        let state = &mut *self.state.lock().await;
        state
            .token
            .take_if(|token| token.requested_at.elapsed() > PAUSE_AFTER_FAILURE);
    }

    async fn fetch(&self) -> Result<Token, String> {
        let mut form = vec![("grant_type", "client_credentials")];
        form.extend(self.scope.as_deref().map(|scope| ("scope", scope)));
        let request = self
            .http
            .post(self.endpoint.url.clone())
            .basic_auth(&self.client_id, Some(&self.client_secret))
            .header(ACCEPT, "application/json")
            .form(&form);
        let requested_at = Instant::now();
        let response = receive(request.send().await, self.timeout).await?;
        let grant: TokenResponse = response.json().unwrap_or_default();
        if !response.status.is_success() {
            let code = ERROR_CODES.iter().find(|code| **code == grant.error);
            let code = code.map(|code| format!(" ({code})")).unwrap_or_default();
            return Err(format!("answered {}{code}", response.status));
        }
        if grant.access_token.is_empty() || HeaderValue::from_str(&grant.access_token).is_err() {
            return Err("answered with no access_token".into());
        }
        let seconds = grant
            .expires_in
            .as_u64()
            .or_else(|| grant.expires_in.as_str()?.parse().ok());
        Ok(Token {
            value: grant.access_token,
            requested_at,
            lifetime: seconds
                .map_or(DEFAULT_LIFETIME, Duration::from_secs)
                .min(MAX_LIFETIME),
        })
    }
}
