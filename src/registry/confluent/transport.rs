//! Lets schema_registry_converter send its requests through lakekey's HTTP client.
//!
//! The crate's own client has no OAuth renewal, rate limit or size limit, and reports a status only
//! inside a message. So a middleware sends each request in its place. The crate never sees the
//! registry's URLs, the credentials or the body of an error, so its errors cannot show a secret.

use std::error::Error as _;
use std::sync::Arc;

use async_trait::async_trait;
use axum::http::{Extensions, Response};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use reqwest_middleware::{Middleware, Next};
use schema_registry_converter::async_impl::schema_registry::SrSettings;
use schema_registry_converter::error::SRCError;

use super::client::{Body, Client, Reply, Request, SUBJECT_NOT_FOUND, StoredSchema, classify};
use crate::registry::error::{Outage, RegisterError};

/// The crate needs a base URL. Only the path that it appends is used.
const PLACEHOLDER_URL: &str = "http://registry.invalid";

/// Why a call through the crate returned no value.
#[derive(Debug, Clone, thiserror::Error)]
pub(super) enum CallError {
    /// The subject does not exist, or the reply is over the size limit.
    #[error("the registry returned nothing usable")]
    NoValue,
    #[error(transparent)]
    Failed(RegisterError),
}

impl From<Outage> for CallError {
    fn from(outage: Outage) -> Self {
        Self::Failed(outage.into())
    }
}

impl From<SRCError> for CallError {
    /// Recovers the middleware's error. Any other error of the crate is an outage.
    fn from(error: SRCError) -> Self {
        if let Some(source) = error.source()
            && let Some(reqwest_middleware::Error::Middleware(inner)) = source.downcast_ref()
            && let Some(own) = inner.downcast_ref::<Self>()
        {
            return own.clone();
        }
        Outage(error.error).into()
    }
}

/// Settings with which the crate lists and registers versions through `client`.
pub(super) fn settings(client: Arc<Client>) -> Result<SrSettings, String> {
    SrSettings::new_builder(PLACEHOLDER_URL.into())
        .with_middleware(Transport(client))
        .no_proxy()
        .build()
        .map_err(|error| format!("cannot set up the registry's client: {}", error.error))
}

/// The crate puts a subject into a URL as it is, so the subject must be escaped first.
pub(super) fn escape(subject: &str) -> String {
    utf8_percent_encode(subject, NON_ALPHANUMERIC).to_string()
}

struct Transport(Arc<Client>);

#[async_trait]
impl Middleware for Transport {
    async fn handle(
        &self,
        request: reqwest::Request,
        _: &mut Extensions,
        _: Next<'_>,
    ) -> reqwest_middleware::Result<reqwest::Response> {
        let segments = request.url().path_segments().into_iter().flatten();
        let segments: Vec<_> = segments
            .map(|segment| percent_decode_str(segment).decode_utf8_lossy())
            .collect();
        let path: Vec<&str> = segments.iter().map(|segment| &**segment).collect();
        let mut call = Request {
            path: &path,
            ..Request::default()
        };
        let outcome = match request.body().and_then(reqwest::Body::as_bytes) {
            Some(body) => {
                call.body = str::from_utf8(body).ok();
                self.send::<StoredSchema>(&call).await
            }
            None => {
                call.not_found = &[SUBJECT_NOT_FOUND];
                self.send::<Vec<u32>>(&call).await
            }
        };
        let body = outcome.map_err(reqwest_middleware::Error::middleware)?;
        Ok(Response::new(body).into())
    }
}

impl Transport {
    /// The body of a successful response. It is checked to be a `T` here, so that a URL which
    /// answers with a proxy's page is passed over for the next one.
    async fn send<T: Body>(&self, request: &Request<'_>) -> Result<Vec<u8>, CallError> {
        let sent = self.0.send_with(request, |response| {
            Ok((classify::<T>(response, request)?, response.body.clone()))
        });
        match sent.await? {
            (Reply::Found(_), body) => Ok(body),
            (Reply::Refused(why), _) => Err(CallError::Failed(RegisterError::Refused(why))),
            (Reply::NotFound | Reply::Forbidden | Reply::TooLarge, _) => Err(CallError::NoValue),
        }
    }
}
