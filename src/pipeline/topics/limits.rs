//! A cache of the output topics' size limits.

use std::collections::{BTreeMap, BTreeSet};
use std::task::Poll;
use std::time::{Duration, Instant};

use crate::kafka::SizeLimit;

/// How long records may be rejected by a cached limit. An operator may have raised it since.
const TTL: Duration = Duration::from_secs(1);

/// A topic's size limit, or `None` if the brokers did not give it.
pub(crate) type KnownLimit = Option<SizeLimit>;

#[derive(Default)]
pub(super) struct LimitCache {
    known: BTreeMap<String, (KnownLimit, Instant)>,
    wanted: BTreeSet<String>,
}

impl LimitCache {
    /// The last known limit, however old. It only selects the records whose size is measured.
    pub(super) fn last(&mut self, topic: &str) -> Poll<KnownLimit> {
        match self.known.get(topic) {
            Some((limit, _)) => Poll::Ready(*limit),
            None => {
                self.wanted.insert(topic.into());
                Poll::Pending
            }
        }
    }

    /// The limit to reject a record by. It is refreshed early, so that a steady flow never waits.
    pub(super) fn current(&mut self, topic: &str, now: Instant) -> Poll<KnownLimit> {
        let cached = self.known.get(topic).copied();
        if cached.is_none_or(|(_, at)| now > at + TTL / 2) {
            self.wanted.insert(topic.into());
        }
        match cached {
            Some((limit, at)) if now <= at + TTL => Poll::Ready(limit),
            _ => Poll::Pending,
        }
    }

    pub(super) fn are_wanted(&self) -> bool {
        !self.wanted.is_empty()
    }

    pub(super) fn wanted(&self) -> Vec<String> {
        self.wanted.iter().cloned().collect()
    }

    pub(super) fn insert(&mut self, topic: &str, limit: KnownLimit, now: Instant) {
        self.wanted.remove(topic);
        self.known.insert(topic.into(), (limit, now));
    }

    /// Discards every limit, and queues its topic for a refresh.
    pub(super) fn forget(&mut self) {
        self.wanted
            .extend(std::mem::take(&mut self.known).into_keys());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_limit_rejects_no_record_until_it_is_refreshed() {
        let limit = Some(SizeLimit {
            max_message_bytes: 1000,
            is_uncompressed: false,
        });
        let mut limits = LimitCache::default();
        let start = Instant::now();
        limits.insert("out", limit, start);
        assert_eq!(limits.current("out", start), Poll::Ready(limit));
        assert!(!limits.are_wanted());
        assert_eq!(limits.current("out", start + TTL), Poll::Ready(limit));
        assert_eq!(limits.wanted(), ["out"]);
        assert_eq!(limits.current("out", start + 2 * TTL), Poll::Pending);
        assert_eq!(limits.last("out"), Poll::Ready(limit));
        limits.forget();
        assert_eq!(limits.last("out"), Poll::Pending);
    }
}
