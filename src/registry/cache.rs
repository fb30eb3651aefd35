//! What is known of each schema id, in bounded memory. It does no I/O, and time is an argument.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::{Duration, Instant};

use lakekey_core::avro::Schema;
use lakekey_core::enrich::{Lookup, Reason, Rejection};
use lru::LruCache;

use super::source::{Answer, Wanted};

const MAX_SCHEMAS: usize = 10_000;
const MAX_TEXT_BYTES: usize = 64 << 20;
const MAX_REFUSALS: NonZeroUsize = NonZeroUsize::new(50_000).unwrap();
/// For ids that are further on in the input. An id that is needed now is always fetched.
const MAX_FORESEEN: usize = 20_000;
/// Ids this close above the highest that exists may be handed out at any moment.
const NEXT_IDS: u64 = 100;

/// How long a refusal is repeated. An id that could be the next one handed out gets the short time.
const REFUSAL_LIFE: Duration = Duration::from_secs(10);
const SHORT_REFUSAL_LIFE: Duration = Duration::from_secs(1);
/// After this long with no lookup, a failing fetch stops and an unread refusal is dropped. The
/// partition that needed the schema may have moved to another instance.
pub(super) const INTEREST: Duration = Duration::from_secs(60);

/// What a lookup should do.
pub(super) enum Next {
    Known(Lookup<Arc<Schema>>),
    /// The caller must start the fetch.
    Fetch(Start),
    Wait,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Start {
    Afresh,
    /// The id was missing through a whole grace a moment ago, so one more "not found" will do.
    Renewal,
}

pub(super) struct Cache {
    schemas: LruCache<Wanted, Held>,
    text_bytes: usize,
    refusals: LruCache<Wanted, Refusal>,
    fetches: HashMap<Wanted, Fetch>,
    highest_found: u64,
}

struct Held {
    schema: Arc<Schema>,
    text_bytes: usize,
}

struct Refusal {
    rejection: Rejection,
    /// Counted from the first lookup that reads it, so that a slow caller cannot miss it for ever.
    life: Duration,
    until: Instant,
}

struct Fetch {
    wanted_at: Instant,
    failure: Option<String>,
    /// Whether it is in its grace.
    is_doubted: bool,
}

impl Default for Cache {
    fn default() -> Self {
        Self {
            schemas: LruCache::unbounded(),
            text_bytes: 0,
            refusals: LruCache::sparse(MAX_REFUSALS),
            fetches: HashMap::new(),
            highest_found: 0,
        }
    }
}

impl Cache {
    pub(super) fn lookup(&mut self, wanted: &Wanted, now: Instant) -> Next {
        if let Some(held) = self.schemas.get(wanted) {
            return Next::Known(Lookup::Ready(Arc::clone(&held.schema)));
        }
        if let Some(refusal) = (self.refusals.get_mut(wanted)).filter(|refusal| now < refusal.until)
        {
            refusal.until = refusal.until.min(now + refusal.life);
            return Next::Known(Lookup::Rejected(refusal.rejection.clone()));
        }
        self.start(wanted, now).map_or(Next::Wait, Next::Fetch)
    }

    /// For an id that will be looked up soon. The caller must start the fetch, if one is returned.
    pub(super) fn foresee(&mut self, wanted: &Wanted, now: Instant) -> Option<Start> {
        let is_known = self.schemas.contains(wanted)
            || (self.refusals.peek(wanted)).is_some_and(|refusal| now < refusal.until);
        if is_known || self.fetches.len() >= MAX_FORESEEN {
            return None;
        }
        self.start(wanted, now)
    }

    fn start(&mut self, wanted: &Wanted, now: Instant) -> Option<Start> {
        if let Some(fetch) = self.fetches.get_mut(wanted) {
            fetch.wanted_at = now;
            return None;
        }
        let fetch = Fetch {
            wanted_at: now,
            failure: None,
            is_doubted: false,
        };
        self.fetches.insert(wanted.clone(), fetch);
        Some(match self.refusals.pop(wanted) {
            Some(refusal) if now < refusal.until + REFUSAL_LIFE => Start::Renewal,
            _ => Start::Afresh,
        })
    }

    pub(super) fn store(&mut self, wanted: Wanted, answer: Answer, now: Instant) {
        self.fetches.remove(&wanted);
        let (id, next_ids) = (wanted.id, ..=self.highest_found.saturating_add(NEXT_IDS));
        let (reason, why, life) = match answer {
            Answer::Found { schema, text } => {
                self.highest_found = self.highest_found.max(id.number().unwrap_or(0));
                let text_bytes = text.bytes();
                return self.hold(wanted, Held { schema, text_bytes });
            }
            Answer::Unusable(cause) | Answer::Dangling(cause) => (
                Reason::BadSchema,
                format!("schema id {id} cannot be used: {cause}"),
                REFUSAL_LIFE,
            ),
            Answer::NotFound => (
                Reason::UnknownSchema,
                format!("schema id {id} is not in the registry"),
                match id.number() {
                    Some(number) if next_ids.contains(&number) => SHORT_REFUSAL_LIFE,
                    _ => REFUSAL_LIFE,
                },
            ),
        };
        let refusal = Refusal {
            rejection: Rejection::new(reason, why),
            life,
            until: now + INTEREST,
        };
        self.refusals.put(wanted, refusal);
    }

    /// Records why a fetch failed, and tells whether it is still wanted.
    pub(super) fn note_failure(&mut self, wanted: &Wanted, cause: &str, now: Instant) -> bool {
        match self.fetches.get_mut(wanted) {
            Some(fetch) if now.saturating_duration_since(fetch.wanted_at) < INTEREST => {
                fetch.failure = Some(format!("cannot fetch schema id {}: {cause}", wanted.id));
                fetch.is_doubted = false;
                true
            }
            _ => {
                self.fetches.remove(wanted);
                false
            }
        }
    }

    /// Records that a grace has begun.
    pub(super) fn note_doubt(&mut self, wanted: &Wanted) {
        if let Some(fetch) = self.fetches.get_mut(wanted) {
            (fetch.failure, fetch.is_doubted) = (None, true);
        }
    }

    pub(super) fn has_doubts(&self) -> bool {
        self.fetches.values().any(|fetch| fetch.is_doubted)
    }

    pub(super) fn outage(&self) -> Option<String> {
        self.fetches
            .values()
            .filter_map(|fetch| fetch.failure.as_ref())
            .min()
            .cloned()
    }

    fn hold(&mut self, wanted: Wanted, held: Held) {
        self.text_bytes += held.text_bytes;
        while (self.schemas.len() >= MAX_SCHEMAS || self.text_bytes > MAX_TEXT_BYTES)
            && let Some((_, idlest)) = self.schemas.pop_lru()
        {
            self.text_bytes -= idlest.text_bytes;
        }
        self.schemas.put(wanted, held);
    }
}

#[cfg(test)]
mod tests {
    use lakekey_core::framing::SchemaRef;

    use super::*;
    use crate::registry::source::Text;

    fn wanted(id: usize) -> Wanted {
        Wanted {
            id: SchemaRef::Id(id as u32),
            subject: "orders-value".into(),
        }
    }

    fn found(text_bytes: usize) -> Answer {
        Answer::Found {
            schema: Arc::new(Schema::parse("\"int\"", &[]).unwrap()),
            text: Text::new(" ".repeat(text_bytes)),
        }
    }

    #[test]
    fn the_idlest_schema_goes_when_the_cache_is_full() {
        let (mut cache, now) = (Cache::default(), Instant::now());
        cache.store(wanted(1), found(MAX_TEXT_BYTES / 2), now);
        cache.store(wanted(2), found(MAX_TEXT_BYTES / 2), now);
        cache.lookup(&wanted(1), now);
        cache.store(wanted(3), found(1), now);
        let held = [1, 2, 3].map(|id| matches!(cache.lookup(&wanted(id), now), Next::Known(_)));
        assert_eq!(held, [true, false, true]);
    }

    #[test]
    fn counts_of_schemas_refusals_and_fetches_are_bounded() {
        let (mut cache, now) = (Cache::default(), Instant::now());
        for id in 1..=MAX_REFUSALS.get() + 10 {
            cache.foresee(&wanted(id + 2_000_000), now);
            cache.store(wanted(id), found(1), now);
            cache.store(wanted(id + 1_000_000), Answer::NotFound, now);
        }
        assert_eq!(
            (cache.schemas.len(), cache.fetches.len()),
            (MAX_SCHEMAS, MAX_FORESEEN)
        );
        assert_eq!(cache.refusals.len(), MAX_REFUSALS.get());
        assert!(matches!(cache.lookup(&wanted(0), now), Next::Fetch(_)));
    }

    #[test]
    fn a_refusal_waits_to_be_read_and_then_has_to_be_renewed() {
        for (pause, start) in [(1, Start::Renewal), (3, Start::Afresh)] {
            let (mut cache, now, id) = (Cache::default(), Instant::now(), wanted(999));
            cache.store(id.clone(), Answer::NotFound, now);
            assert_eq!(cache.foresee(&id, now), None);
            let read_at = now + REFUSAL_LIFE * 2;
            for at in [read_at, read_at + REFUSAL_LIFE / 2] {
                assert!(matches!(
                    cache.lookup(&id, at),
                    Next::Known(Lookup::Rejected(_))
                ));
            }
            let next = cache.lookup(&id, read_at + REFUSAL_LIFE * pause);
            assert!(matches!(next, Next::Fetch(how) if how == start));
        }
    }

    #[test]
    fn an_outage_ends_when_nobody_wants_the_schema() {
        let (mut cache, now, id) = (Cache::default(), Instant::now(), wanted(1));
        cache.lookup(&id, now);
        assert!(cache.note_failure(&id, "down", now));
        assert_eq!(cache.outage().unwrap(), "cannot fetch schema id 1: down");
        assert!(!cache.note_failure(&id, "down", now + INTEREST));
        assert_eq!(cache.outage(), None);
    }
}
