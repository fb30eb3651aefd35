//! Listens to what librdkafka says in the background, so that a timeout can be given its cause.

use std::fmt::Display;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use lakekey_core::text::printable;
use rdkafka::config::{FromClientConfigAndContext, RDKafkaLogLevel};
use rdkafka::consumer::ConsumerContext;
use rdkafka::error::{KafkaError as ClientError, RDKafkaErrorCode as Code};
use rdkafka::producer::{DeliveryResult, ProducerContext};
use rdkafka::{ClientConfig, ClientContext};

use super::error::KafkaError;
use super::ffi::{Client, Owner};
use super::msk::Issuer;
use super::properties::{Settings, Side};
use super::security::Secrets;
use crate::time::Throttle;

/// Longer than the pause between reconnections, so a lasting fault is always on record.
const MEMORY: Duration = Duration::from_secs(10);

/// Shared by all clients, since an outage replaces the producer again and again.
static WARNINGS: LazyLock<Mutex<Throttle>> = LazyLock::new(Mutex::default);

/// The context of every client.
pub(super) struct Context {
    secrets: Secrets,
    issuer: Option<Arc<Issuer>>,
    /// For the lines that come from a thread of the client's own.
    span: tracing::Span,
    latest: Mutex<Option<(Instant, KafkaError)>>,
}

impl Context {
    /// Every client is made here, so that each gets its tokens. `wrap` gives its own context.
    pub(super) fn connect<C: ClientContext, T: FromClientConfigAndContext<C> + Owner>(
        settings: &Settings,
        side: Side,
        config: &ClientConfig,
        wrap: impl FnOnce(Self) -> C,
    ) -> Result<Client<T>, String> {
        let region = settings.msk_region(side)?;
        let issuer = region.as_deref().map(Issuer::in_region).transpose()?;
        let tokens = issuer.as_ref().map(|issuer| issuer.subscribers.clone());
        let context = Self {
            secrets: settings.secrets(),
            issuer,
            span: tracing::Span::current(),
            latest: Mutex::default(),
        };
        let client = config.create_with_context(wrap(context));
        Ok(Client::new(
            client.map_err(|error| settings.explain(&error))?,
            tokens,
        ))
    }

    /// Has log lines name a pipeline until the value is dropped.
    fn label(&self) -> Option<tracing::span::Entered<'_>> {
        tracing::Span::current()
            .is_none()
            .then(|| self.span.enter())
    }

    fn clean(&self, message: &str) -> String {
        printable(&self.secrets.hide(message), 1000)
    }

    pub(super) fn note(&self, code: Code, reason: &str) {
        let error = KafkaError::of(code, self.clean(reason));
        let _label = self.label();
        tracing::debug!("librdkafka: {error}");
        // "All brokers are down" and "disconnected" follow the error that says why.
        let says_less = |known: KafkaError| {
            code == Code::AllBrokersDown || (known.is_denied() && !error.is_denied())
        };
        if !self.recent().is_some_and(says_less)
            && let Ok(mut latest) = self.latest.lock()
        {
            *latest = Some((Instant::now(), error));
        }
    }

    /// The most telling error of the last few seconds.
    pub(super) fn recent(&self) -> Option<KafkaError> {
        if let Some(why) = (self.issuer.as_ref()).and_then(|issuer| issuer.failure().clone()) {
            return Some(KafkaError::Denied(format!("cannot log in to MSK: {why}")));
        }
        let (at, error) = self.latest.lock().ok()?.clone()?;
        (at.elapsed() < MEMORY).then_some(error)
    }

    /// Describes a failure to do `what`, by its cause if the error itself only says "no answer".
    pub(super) fn explain(&self, what: impl Display, error: &ClientError) -> KafkaError {
        let code = match error {
            ClientError::AdminOp(code) => *code,
            other => other.rdkafka_error_code().unwrap_or(Code::Fail),
        };
        let is_silence = matches!(
            code,
            Code::OperationTimedOut
                | Code::BrokerTransportFailure
                | Code::AllBrokersDown
                | Code::TimedOutQueue
        );
        (self.recent().filter(|_| is_silence))
            .unwrap_or_else(|| KafkaError::of(code, self.clean(&error.to_string())))
            .cannot(what)
    }
}

impl ClientContext for Context {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        let _label = self.label();
        // Failed connections come again as errors, and [kafka] is meant for clients of both kinds.
        let is_news = !matches!(facility, "FAIL" | "ERROR" | "FATAL" | "CONFWARN");
        if !is_news || level as i32 > RDKafkaLogLevel::Warning as i32 {
            tracing::debug!("librdkafka {facility}: {}", self.clean(message));
            return;
        }
        // Some causes, such as a topic refused to a transaction, are told nowhere but here.
        let is_denial = message.contains("authorization failed");
        self.note(
            if is_denial {
                Code::TopicAuthorizationFailed
            } else {
                Code::Fail
            },
            message,
        );
        if WARNINGS
            .lock()
            .is_ok_and(|mut warnings| warnings.admit(Instant::now()).is_some())
        {
            tracing::warn!("librdkafka {facility}: {}", self.clean(message));
        }
    }

    fn error(&self, error: ClientError, reason: &str) {
        match error.rdkafka_error_code() {
            Some(Code::PartitionEOF) | None => {}
            Some(code) => self.note(code, reason),
        }
    }
}

impl ConsumerContext for Context {}

impl ProducerContext for Context {
    type DeliveryOpaque = usize;

    /// Reached only for the records that a dropped producer gives up.
    fn delivery(&self, _: &DeliveryResult<'_>, _: usize) {}
}
