//! Creates librdkafka's clients, and records their background errors to explain later timeouts.

use std::fmt::Display;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use lakekey_core::text::printable;
use parking_lot::Mutex;
use rdkafka::config::{FromClientConfigAndContext, RDKafkaLogLevel};
use rdkafka::consumer::ConsumerContext;
use rdkafka::error::{KafkaError as ClientError, RDKafkaErrorCode as Code};
use rdkafka::producer::{DeliveryResult, ProducerContext};
use rdkafka::{ClientConfig, ClientContext};

use super::auth::Secrets;
use super::auth::msk::TokenIssuer;
use super::ffi::{Client, NativeClient};
use super::settings::{KafkaSettings, Side};
use super::types::KafkaError;
use crate::time::Throttle;

/// How long a one-off command waits for an answer from the brokers.
pub(crate) const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

/// How long an error is remembered. It is longer than the pause between reconnections, so that a
/// lasting fault is never forgotten.
const ERROR_LIFETIME: Duration = Duration::from_secs(10);

/// Shared by all clients, since an outage replaces the producer again and again.
static WARNINGS: LazyLock<Mutex<Throttle>> = LazyLock::new(Mutex::default);

/// The context of every client.
pub(super) struct BaseContext {
    secrets: Secrets,
    issuer: Option<Arc<TokenIssuer>>,
    /// The pipeline's span, for log lines from the client's own threads.
    span: tracing::Span,
    latest: Mutex<Option<(Instant, KafkaError)>>,
}

impl BaseContext {
    /// Creates a client and subscribes it to MSK's tokens, if it needs them. `wrap` builds the
    /// client's context around this one.
    pub(super) fn connect<C: ClientContext, T: FromClientConfigAndContext<C> + NativeClient>(
        settings: &KafkaSettings,
        side: Side,
        config: &ClientConfig,
        wrap: impl FnOnce(Self) -> C,
    ) -> Result<Client<T>, String> {
        let region = settings.msk_region(side)?;
        let issuer = region.as_deref().map(TokenIssuer::in_region).transpose()?;
        let tokens = issuer.as_ref().map(|issuer| issuer.subscribers.clone());
        let context = Self {
            secrets: settings.secrets(),
            issuer,
            span: tracing::Span::current(),
            latest: Mutex::default(),
        };
        let client = config
            .create_with_context(wrap(context))
            .map_err(|error| settings.explain(&error))?;
        Ok(Client::new(client, tokens))
    }

    /// Enters the pipeline's span, unless the thread is already in one.
    fn enter_span(&self) -> Option<tracing::span::Entered<'_>> {
        tracing::Span::current()
            .is_none()
            .then(|| self.span.enter())
    }

    fn redact(&self, message: &str) -> String {
        printable(&self.secrets.hide(message), 1000)
    }

    pub(super) fn record_error(&self, code: Code, reason: &str) {
        let error = KafkaError::of(code, self.redact(reason));
        let _span = self.enter_span();
        tracing::debug!("librdkafka: {error}");
        // Keep the root cause: "all brokers are down" and "disconnected" arrive after it.
        let is_less_specific = |known: KafkaError| {
            code == Code::AllBrokersDown || (known.is_denied() && !error.is_denied())
        };
        if !self.recent_error().is_some_and(is_less_specific) {
            *self.latest.lock() = Some((Instant::now(), error));
        }
    }

    /// The most telling error of the last few seconds.
    pub(super) fn recent_error(&self) -> Option<KafkaError> {
        if let Some(issuer) = &self.issuer
            && let Some(why) = &*issuer.failure()
        {
            return Some(KafkaError::Denied(format!("cannot log in to MSK: {why}")));
        }
        let (at, error) = self.latest.lock().clone()?;
        (at.elapsed() < ERROR_LIFETIME).then_some(error)
    }

    /// Describes a failure to do `what`. A mere timeout is replaced by its recent cause, if one is
    /// known.
    pub(super) fn explain(&self, what: impl Display, error: &ClientError) -> KafkaError {
        let code = match error {
            ClientError::AdminOp(code) => *code,
            other => other.rdkafka_error_code().unwrap_or(Code::Fail),
        };
        let is_timeout = matches!(
            code,
            Code::OperationTimedOut
                | Code::BrokerTransportFailure
                | Code::AllBrokersDown
                | Code::TimedOutQueue
        );
        let cause = match self.recent_error() {
            Some(cause) if is_timeout => cause,
            _ => KafkaError::of(code, self.redact(&error.to_string())),
        };
        cause.cannot(what)
    }
}

impl ClientContext for BaseContext {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        let _span = self.enter_span();
        // Failed connections are also reported as errors. CONFWARN is expected, since [kafka] holds
        // the properties of both consumers and producers.
        let is_noteworthy = !matches!(facility, "FAIL" | "ERROR" | "FATAL" | "CONFWARN");
        if !is_noteworthy || level as i32 > RDKafkaLogLevel::Warning as i32 {
            tracing::debug!("librdkafka {facility}: {}", self.redact(message));
            return;
        }
        // Some causes, such as a transaction's lack of access to a topic, appear only in the log.
        let code = if message.contains("authorization failed") {
            Code::TopicAuthorizationFailed
        } else {
            Code::Fail
        };
        self.record_error(code, message);
        if WARNINGS.lock().admit(Instant::now()).is_some() {
            tracing::warn!("librdkafka {facility}: {}", self.redact(message));
        }
    }

    fn error(&self, error: ClientError, reason: &str) {
        match error.rdkafka_error_code() {
            Some(Code::PartitionEOF) | None => {}
            Some(code) => self.record_error(code, reason),
        }
    }
}

impl ConsumerContext for BaseContext {}

impl ProducerContext for BaseContext {
    type DeliveryOpaque = usize;

    /// Called only for the records that a dropped producer abandons.
    fn delivery(&self, _: &DeliveryResult<'_>, _: usize) {}
}
