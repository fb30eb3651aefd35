//! Gives OAUTHBEARER tokens to clients that other threads own.

use std::ffi::CString;
use std::ops::Deref;
use std::ptr;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use parking_lot::{Mutex, MutexGuard};
use rdkafka::ClientContext;
use rdkafka::admin::AdminClient;
use rdkafka::bindings as sys;
use rdkafka::consumer::{BaseConsumer, Consumer as _, ConsumerContext};
use rdkafka::producer::{BaseProducer, Producer as _, ProducerContext};

/// It is a secret, so it has no `Debug`.
pub(crate) struct Token {
    pub value: String,
    pub expires_at: SystemTime,
}

/// A client's handle. It is on a list only while its client is live.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Handle(*mut sys::rd_kafka_t);

// SAFETY: librdkafka's handles may be used from any thread.
unsafe impl Send for Handle {}

/// A wrapper that owns a librdkafka client for the client's whole life.
pub(crate) trait NativeClient {
    fn handle(&self) -> Handle;
}

impl<C: ConsumerContext> NativeClient for BaseConsumer<C> {
    fn handle(&self) -> Handle {
        Handle(self.client().native_ptr())
    }
}

impl<C: ProducerContext> NativeClient for BaseProducer<C> {
    fn handle(&self) -> Handle {
        Handle(self.client().native_ptr())
    }
}

impl<C: ClientContext> NativeClient for AdminClient<C> {
    fn handle(&self) -> Handle {
        Handle(self.inner().native_ptr())
    }
}

#[derive(Default)]
pub(crate) struct TokenSubscribers(Mutex<SubscriberList>);

#[derive(Default)]
struct SubscriberList {
    handles: Vec<Handle>,
    token: Option<Token>,
}

impl TokenSubscribers {
    /// Gives the token to every client, and to those that come later.
    pub fn publish(&self, token: Token) {
        let mut list = self.list();
        list.token = Some(token);
        list.set_token_from(0);
    }

    fn list(&self) -> MutexGuard<'_, SubscriberList> {
        self.0.lock()
    }
}

impl SubscriberList {
    fn set_token_from(&self, first: usize) {
        let Some(token) = &self.token else {
            return;
        };
        let value = CString::new(&*token.value).unwrap_or_default();
        let expiry = token
            .expires_at
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default();
        for handle in &self.handles[first..] {
            // SAFETY: the client is live while it is on the list, whose lock we hold. The strings
            // are copied. A token that has expired is refused, and the next one will do.
            unsafe {
                sys::rd_kafka_oauthbearer_set_token(
                    handle.0,
                    value.as_ptr(),
                    expiry.as_millis() as i64,
                    c"lakekey".as_ptr(),
                    ptr::null_mut(),
                    0,
                    ptr::null_mut(),
                    0,
                );
            }
        }
    }
}

/// A client that receives tokens for as long as it lives, if it has a token source.
pub(crate) struct Client<T: NativeClient> {
    client: T,
    source: Option<Arc<TokenSubscribers>>,
}

impl<T: NativeClient> Client<T> {
    pub fn new(client: T, source: Option<Arc<TokenSubscribers>>) -> Self {
        if let Some(mut list) = source.as_ref().map(|source| source.list()) {
            list.handles.push(client.handle());
            list.set_token_from(list.handles.len() - 1);
        }
        Self { client, source }
    }
}

impl<T: NativeClient> Deref for Client<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.client
    }
}

impl<T: NativeClient> Drop for Client<T> {
    fn drop(&mut self) {
        if let Some(source) = &self.source {
            let own = self.client.handle();
            source.list().handles.retain(|handle| *handle != own);
        }
    }
}
