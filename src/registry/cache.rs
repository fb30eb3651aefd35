//! What is known of each schema id, in bounded memory. It does no I/O, and time is an argument.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::{Duration, Instant};

use lakekey_core::avro::Schema;
use lakekey_core::enrich::{Lookup, Reason, Rejection};
use lakekey_core::framing::SchemaRef;
use lru::LruCache;

use super::source::{Admission, Answer};

const MAX_SCHEMAS: usize = 10_000;
const MAX_TEXT_BYTES: usize = 64 << 20;
const MAX_REFUSALS: NonZeroUsize = NonZeroUsize::new(10_000).unwrap();
const MAX_FETCHES: usize = 256;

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
    Fetch {
        after: Duration,
    },
    Wait,
}

pub(super) struct Cache {
    schemas: LruCache<SchemaRef, Held>,
    text_bytes: usize,
    refusals: LruCache<SchemaRef, Refusal>,
    fetches: HashMap<SchemaRef, Fetch>,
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
}

impl Default for Cache {
    fn default() -> Self {
        Self {
            schemas: LruCache::unbounded(),
            text_bytes: 0,
            refusals: LruCache::sparse(MAX_REFUSALS),
            fetches: HashMap::new(),
        }
    }
}

impl Cache {
    /// Calls `admit` only if it takes a new fetch to answer.
    pub(super) fn lookup(
        &mut self,
        id: SchemaRef,
        now: Instant,
        admit: impl FnOnce() -> Admission,
    ) -> Next {
        if let Some(held) = self.schemas.get(&id) {
            return Next::Known(Lookup::Ready(Arc::clone(&held.schema)));
        }
        if let Some(refusal) = self
            .refusals
            .get_mut(&id)
            .filter(|refusal| now < refusal.until)
        {
            refusal.until = refusal.until.min(now + refusal.life);
            return Next::Known(Lookup::Rejected(refusal.rejection.clone()));
        }
        if let Some(fetch) = self.fetches.get_mut(&id) {
            fetch.wanted_at = now;
            return Next::Wait;
        }
        if self.fetches.len() >= MAX_FETCHES {
            return Next::Wait;
        }
        let after = match admit() {
            Admission::Ask { after } => after,
            Admission::Missing(why) => {
                return Next::Known(Lookup::Rejected(Rejection::new(Reason::UnknownSchema, why)));
            }
        };
        self.fetches.insert(
            id,
            Fetch {
                wanted_at: now,
                failure: None,
            },
        );
        Next::Fetch { after }
    }

    pub(super) fn store(&mut self, id: SchemaRef, answer: Answer, now: Instant) {
        self.fetches.remove(&id);
        let (reason, why, life) = match answer {
            Answer::Found { schema, text } => {
                let text_bytes = text.bytes();
                return self.hold(id, Held { schema, text_bytes });
            }
            Answer::Unusable(cause) => (
                Reason::BadSchema,
                format!("schema id {id} cannot be used: {cause}"),
                REFUSAL_LIFE,
            ),
            Answer::NotFound { may_be_next } => (
                Reason::UnknownSchema,
                format!("schema id {id} is not in the registry"),
                if may_be_next {
                    SHORT_REFUSAL_LIFE
                } else {
                    REFUSAL_LIFE
                },
            ),
        };
        let refusal = Refusal {
            rejection: Rejection::new(reason, why),
            life,
            until: now + INTEREST,
        };
        self.refusals.put(id, refusal);
    }

    /// Records why a fetch failed, and tells whether it is still wanted.
    pub(super) fn note_failure(&mut self, id: SchemaRef, cause: &str, now: Instant) -> bool {
        match self.fetches.get_mut(&id) {
            Some(fetch) if now.saturating_duration_since(fetch.wanted_at) < INTEREST => {
                fetch.failure = Some(format!("cannot fetch schema id {id}: {cause}"));
                true
            }
            _ => {
                self.fetches.remove(&id);
                false
            }
        }
    }

    pub(super) fn outage(&self) -> Option<String> {
        self.fetches
            .values()
            .filter_map(|fetch| fetch.failure.as_ref())
            .min()
            .cloned()
    }

    fn hold(&mut self, id: SchemaRef, held: Held) {
        self.text_bytes += held.text_bytes;
        while (self.schemas.len() >= MAX_SCHEMAS || self.text_bytes > MAX_TEXT_BYTES)
            && let Some((_, idlest)) = self.schemas.pop_lru()
        {
            self.text_bytes -= idlest.text_bytes;
        }
        self.schemas.put(id, held);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::registry::source::Text;

    const NOT_FOUND: Answer = Answer::NotFound { may_be_next: false };

    fn at_once() -> Admission {
        Admission::Ask {
            after: Duration::ZERO,
        }
    }

    fn found(text_bytes: usize) -> Answer {
        Answer::Found {
            schema: Arc::new(Schema::parse("\"int\"", &[]).unwrap()),
            text: Text {
                schema: " ".repeat(text_bytes),
                references: Vec::new(),
            },
        }
    }

    #[test]
    fn the_idlest_schema_goes_when_the_cache_is_full() {
        let (mut cache, start) = (Cache::default(), Instant::now());
        let at = |seconds| start + Duration::from_secs(seconds);
        cache.store(SchemaRef::Id(1), found(MAX_TEXT_BYTES / 2), at(0));
        cache.store(SchemaRef::Id(2), found(MAX_TEXT_BYTES / 2), at(1));
        cache.lookup(SchemaRef::Id(1), at(2), at_once);
        cache.store(SchemaRef::Id(3), found(1), at(3));
        let held = [1, 2, 3].map(|id| {
            matches!(
                cache.lookup(SchemaRef::Id(id), at(4), at_once),
                Next::Known(_)
            )
        });
        assert_eq!(held, [true, false, true]);
    }

    #[test]
    fn counts_of_schemas_refusals_and_fetches_are_bounded() {
        let (mut cache, now) = (Cache::default(), Instant::now());
        for id in 1..=MAX_SCHEMAS as u32 + 10 {
            cache.lookup(SchemaRef::Guid(u128::from(id).to_be_bytes()), now, at_once);
            cache.store(SchemaRef::Id(id), found(1), now);
            cache.store(SchemaRef::Id(id + 1_000_000), NOT_FOUND, now);
        }
        assert_eq!(
            (cache.schemas.len(), cache.fetches.len()),
            (MAX_SCHEMAS, MAX_FETCHES)
        );
        assert_eq!(cache.refusals.len(), MAX_REFUSALS.get());
    }

    #[test]
    fn a_refusal_waits_to_be_read_and_then_expires() {
        let (mut cache, now, id) = (Cache::default(), Instant::now(), SchemaRef::Id(999));
        cache.store(id, NOT_FOUND, now);
        let read_at = now + REFUSAL_LIFE * 2;
        for at in [read_at, read_at + REFUSAL_LIFE / 2] {
            assert!(matches!(
                cache.lookup(id, at, at_once),
                Next::Known(Lookup::Rejected(_))
            ));
        }
        assert!(matches!(
            cache.lookup(id, read_at + REFUSAL_LIFE, at_once),
            Next::Fetch { .. }
        ));
    }

    #[test]
    fn an_outage_ends_when_nobody_wants_the_schema() {
        let (mut cache, now, id) = (Cache::default(), Instant::now(), SchemaRef::Id(1));
        cache.lookup(id, now, at_once);
        assert!(cache.note_failure(id, "down", now));
        assert_eq!(cache.outage().unwrap(), "cannot fetch schema id 1: down");
        assert!(!cache.note_failure(id, "down", now + INTEREST));
        assert_eq!(cache.outage(), None);
    }
}
