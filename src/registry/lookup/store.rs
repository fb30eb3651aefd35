//! What is known of each schema id, in bounded memory.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::{Duration, Instant};

use lakekey_core::avro::Schema;
use lakekey_core::enrich::{Lookup, Reason, Rejection};
use lru::LruCache;

use crate::registry::retry_cache::{Cached, IDLE_TIMEOUT, Store};
use crate::registry::schema_text::SchemaText;
use crate::registry::source::{Answer, SchemaKey};

/// What the schemas may occupy, as text and parsed.
const MAX_BYTES: usize = 96 << 20;
/// What the cache itself takes for each schema.
const ENTRY_BYTES: usize = 400;
const MAX_REJECTIONS: NonZeroUsize = NonZeroUsize::new(50_000).unwrap();
/// No prefetch starts beyond this many fetches. An id that is needed at once is always fetched.
pub(super) const MAX_PREFETCHES: usize = 20_000;
/// The registry may at any moment hand out an id this close above the highest one found.
const NEXT_IDS: u64 = 100;

/// How long a rejection is cached. An id that may be handed out next gets the short time.
const REJECTION_TTL: Duration = Duration::from_secs(10);
const SHORT_REJECTION_TTL: Duration = Duration::from_secs(1);

/// Whether a fetch waits out the grace period before it accepts "not found".
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Grace {
    Full,
    /// The id was missing through a whole grace period a moment ago, so one "not found" is enough.
    Skip,
}

pub(super) struct SchemaStore {
    schemas: LruCache<SchemaKey, CachedSchema>,
    bytes: usize,
    rejections: LruCache<SchemaKey, CachedRejection>,
    /// The message for each ambiguous id. Only ids of real schemas get here, so it needs no limit.
    ambiguities: HashMap<SchemaKey, String>,
    highest_found: u64,
}

struct CachedSchema {
    schema: Arc<Schema>,
    text: Arc<SchemaText>,
    bytes: usize,
}

struct CachedRejection {
    rejection: Rejection,
    /// Counts from the first lookup that reads the rejection, so that a slow caller cannot miss it.
    ttl: Duration,
    expires_at: Instant,
}

impl Default for SchemaStore {
    fn default() -> Self {
        Self {
            schemas: LruCache::unbounded(),
            bytes: 0,
            rejections: LruCache::sparse(MAX_REJECTIONS),
            ambiguities: HashMap::new(),
            highest_found: 0,
        }
    }
}

impl Store for SchemaStore {
    type Key = SchemaKey;
    type Fetched = Answer;
    type Value = Lookup<Arc<Schema>>;

    fn get(&mut self, key: &SchemaKey, now: Instant) -> Cached<Self::Value> {
        if let Some(cached) = self.schemas.get(key) {
            return Cached::Fresh(Lookup::Ready(cached.schema.clone()));
        }
        if let Some(cached) = self.rejections.get_mut(key)
            && now < cached.expires_at
        {
            cached.expires_at = cached.expires_at.min(now + cached.ttl);
            return Cached::Fresh(Lookup::Rejected(cached.rejection.clone()));
        }
        if self.ambiguities.contains_key(key) {
            return Cached::Blocked;
        }
        Cached::Missing
    }

    fn put(&mut self, key: SchemaKey, answer: Answer, now: Instant) {
        let id = key.id;
        match answer {
            Answer::Found { schema, text } => {
                self.highest_found = self.highest_found.max(id.number().unwrap_or(0));
                let bytes = ENTRY_BYTES + text.bytes() + schema.bytes();
                let text = Arc::new(text);
                self.put_schema(
                    key,
                    CachedSchema {
                        schema,
                        text,
                        bytes,
                    },
                );
            }
            Answer::Ambiguous(message) => {
                self.ambiguities.insert(key, message);
            }
            Answer::Unusable(cause) | Answer::MissingReference(cause) => {
                let why = format!("schema id {id} cannot be used: {cause}");
                self.put_rejection(
                    key,
                    Rejection::new(Reason::BadSchema, why),
                    REJECTION_TTL,
                    now,
                );
            }
            Answer::NotFound => {
                let ttl = match id.number() {
                    Some(number) if number <= self.highest_found.saturating_add(NEXT_IDS) => {
                        SHORT_REJECTION_TTL
                    }
                    _ => REJECTION_TTL,
                };
                let why = format!("schema id {id} is not in the registry");
                self.put_rejection(key, Rejection::new(Reason::UnknownSchema, why), ttl, now);
            }
        }
    }
}

impl SchemaStore {
    /// Whether a fetch would be needless. Unlike a lookup, this does not start a rejection's TTL.
    pub(super) fn contains(&self, key: &SchemaKey, now: Instant) -> bool {
        let rejection = self.rejections.peek(key);
        self.schemas.contains(key)
            || rejection.is_some_and(|cached| now < cached.expires_at)
            || self.ambiguities.contains_key(key)
    }

    /// The grace for a fetch that is about to start. Removes the id's expired rejection.
    pub(super) fn take_grace(&mut self, key: &SchemaKey, now: Instant) -> Grace {
        match self.rejections.pop(key) {
            Some(cached) if now < cached.expires_at + REJECTION_TTL => Grace::Skip,
            _ => Grace::Full,
        }
    }

    pub(super) fn text(&self, key: &SchemaKey) -> Option<Arc<SchemaText>> {
        Some(self.schemas.peek(key)?.text.clone())
    }

    pub(super) fn ambiguity(&self, filter: impl Fn(&SchemaKey) -> bool) -> Option<String> {
        let matching = self.ambiguities.iter().filter(|(key, _)| filter(key));
        matching.map(|(_, message)| message).min().cloned()
    }

    /// Evicts by chance among the older half. With strict order, schemas that take turns and do not
    /// all fit would each be evicted just before their turn.
    fn put_schema(&mut self, key: SchemaKey, cached: CachedSchema) {
        self.bytes += cached.bytes;
        while self.bytes > MAX_BYTES && !self.schemas.is_empty() {
            let age = fastrand::usize(..self.schemas.len().div_ceil(2));
            let victim = self
                .schemas
                .iter()
                .rev()
                .nth(age)
                .map(|(key, _)| key.clone());
            let evicted = victim.and_then(|key| self.schemas.pop(&key));
            self.bytes -= evicted.map_or(0, |evicted| evicted.bytes);
        }
        self.bytes -= self.schemas.put(key, cached).map_or(0, |old| old.bytes);
    }

    fn put_rejection(&mut self, key: SchemaKey, rejection: Rejection, ttl: Duration, now: Instant) {
        let cached = CachedRejection {
            rejection,
            ttl,
            expires_at: now + IDLE_TIMEOUT,
        };
        self.rejections.put(key, cached);
    }
}

#[cfg(test)]
mod tests {
    use lakekey_core::framing::SchemaRef;

    use super::*;
    use crate::registry::retry_cache::CacheState;

    fn key(id: usize) -> SchemaKey {
        SchemaKey {
            id: SchemaRef::Id(id as u32),
            subject: "orders-value".into(),
        }
    }

    fn found(text_bytes: usize) -> Answer {
        Answer::Found {
            schema: Arc::new(Schema::parse("\"int\"", &[]).unwrap()),
            text: SchemaText::new(" ".repeat(text_bytes)),
        }
    }

    #[test]
    fn the_least_recently_used_schema_goes_when_the_cache_is_full() {
        let mut store = SchemaStore::default();
        let now = Instant::now();
        store.put(key(1), found(MAX_BYTES / 3), now);
        store.put(key(2), found(MAX_BYTES / 3), now);
        store.get(&key(1), now);
        store.put(key(3), found(MAX_BYTES / 3), now);
        let kept = [1, 2, 3].map(|id| matches!(store.get(&key(id), now), Cached::Fresh(_)));
        assert_eq!(kept, [true, false, true]);
    }

    #[test]
    fn schemas_that_take_turns_and_nearly_fit_are_mostly_found() {
        let mut store = SchemaStore::default();
        let now = Instant::now();
        let mut fetches = 0;
        for id in (0..110).cycle().take(2200) {
            if matches!(store.get(&key(id), now), Cached::Missing) {
                fetches += 1;
                store.put(key(id), found(MAX_BYTES / 101), now);
            }
        }
        assert!(fetches < 1500, "{fetches}");
    }

    #[test]
    fn counts_of_rejections_and_fetches_are_bounded() {
        let mut cache = CacheState::new(SchemaStore::default());
        let now = Instant::now();
        let mut fetches = 0;
        for id in 1..=MAX_REJECTIONS.get() + 10 {
            cache.prefetch(&key(id + 2_000_000), now, MAX_PREFETCHES, |_| fetches += 1);
            cache.finish_fetch(key(id), found(1), now);
            cache.finish_fetch(key(id + 1_000_000), Answer::NotFound, now);
        }
        assert_eq!(cache.store.rejections.len(), MAX_REJECTIONS.get());
        assert_eq!(fetches, MAX_PREFETCHES);
        cache.lookup(&key(0), now, |_| fetches += 1);
        assert_eq!(fetches, MAX_PREFETCHES + 1);
    }

    #[test]
    fn a_rejection_waits_to_be_read_and_then_has_to_be_renewed() {
        for (pause, grace) in [(1, Grace::Skip), (3, Grace::Full)] {
            let mut store = SchemaStore::default();
            let now = Instant::now();
            let id = key(999);
            store.put(id.clone(), Answer::NotFound, now);
            assert!(store.contains(&id, now));
            let read_at = now + REJECTION_TTL * 2;
            for at in [read_at, read_at + REJECTION_TTL / 2] {
                assert!(matches!(
                    store.get(&id, at),
                    Cached::Fresh(Lookup::Rejected(_))
                ));
            }
            let later = read_at + REJECTION_TTL * pause;
            assert!(matches!(store.get(&id, later), Cached::Missing));
            assert_eq!(store.take_grace(&id, later), grace);
        }
    }
}
