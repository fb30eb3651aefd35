//! Gives OAUTHBEARER tokens to clients that other threads own.

use std::ffi::CString;
use std::ops::Deref;
use std::ptr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};

use rdkafka::ClientContext;
use rdkafka::admin::AdminClient;
use rdkafka::bindings as sys;
use rdkafka::consumer::{BaseConsumer, Consumer as _, ConsumerContext};
use rdkafka::producer::{BaseProducer, Producer as _, ProducerContext};

/// It is a secret, so it has no `Debug`.
pub(in crate::kafka) struct Token {
    pub value: String,
    pub expires_at: SystemTime,
}

/// A client's handle. It is on a list only while its client is live.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::kafka) struct Handle(*mut sys::rd_kafka_t);

// SAFETY: librdkafka's handles may be used from any thread.
unsafe impl Send for Handle {}

/// What owns a client, from its creation to its drop.
pub(in crate::kafka) trait Owner {
    fn handle(&self) -> Handle;
}

impl<C: ConsumerContext> Owner for BaseConsumer<C> {
    fn handle(&self) -> Handle {
        Handle(self.client().native_ptr())
    }
}

impl<C: ProducerContext> Owner for BaseProducer<C> {
    fn handle(&self) -> Handle {
        Handle(self.client().native_ptr())
    }
}

impl<C: ClientContext> Owner for AdminClient<C> {
    fn handle(&self) -> Handle {
        Handle(self.inner().native_ptr())
    }
}

#[derive(Default)]
pub(in crate::kafka) struct Subscribers(Mutex<List>);

#[derive(Default)]
struct List {
    handles: Vec<Handle>,
    token: Option<Token>,
}

impl Subscribers {
    /// Gives the token to every client, and to those that come later.
    pub fn publish(&self, token: Token) {
        let mut list = self.list();
        list.token = Some(token);
        list.give_from(0);
    }

    fn list(&self) -> MutexGuard<'_, List> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl List {
    fn give_from(&self, first: usize) {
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

/// A client, which gets tokens for as long as it lives if it has a source of them.
pub(in crate::kafka) struct Client<T: Owner> {
    owner: T,
    source: Option<Arc<Subscribers>>,
}

impl<T: Owner> Client<T> {
    pub fn new(owner: T, source: Option<Arc<Subscribers>>) -> Self {
        if let Some(mut list) = source.as_ref().map(|source| source.list()) {
            list.handles.push(owner.handle());
            list.give_from(list.handles.len() - 1);
        }
        Self { owner, source }
    }
}

impl<T: Owner> Deref for Client<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.owner
    }
}

impl<T: Owner> Drop for Client<T> {
    fn drop(&mut self) {
        if let Some(source) = &self.source {
            let own = self.owner.handle();
            source.list().handles.retain(|handle| *handle != own);
        }
    }
}
