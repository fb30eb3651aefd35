//! What is known of the output topics' size limits, and how lately.

use std::collections::{BTreeMap, BTreeSet};
use std::task::Poll;
use std::time::{Duration, Instant};

use crate::kafka::SizeLimit;

/// How long a limit may refuse records before the brokers are asked again. It may have been raised.
const LIFE: Duration = Duration::from_secs(1);

/// Of a topic, `None` if the brokers did not say.
pub(in crate::pipeline) type KnownLimit = Option<SizeLimit>;

#[derive(Default)]
pub(super) struct Limits {
    known: BTreeMap<String, (KnownLimit, Instant)>,
    wanted: BTreeSet<String>,
}

impl Limits {
    /// The limit as last heard, which only serves to pick out the records to weigh.
    pub(super) fn last(&mut self, topic: &str) -> Poll<KnownLimit> {
        match self.known.get(topic) {
            Some((limit, _)) => Poll::Ready(*limit),
            None => {
                self.wanted.insert(topic.into());
                Poll::Pending
            }
        }
    }

    /// The limit to refuse a record by. It is asked for early, so that a steady flow never waits.
    pub(super) fn current(&mut self, topic: &str, now: Instant) -> Poll<KnownLimit> {
        let heard = self.known.get(topic).copied();
        if heard.is_none_or(|(_, at)| now > at + LIFE / 2) {
            self.wanted.insert(topic.into());
        }
        match heard {
            Some((limit, at)) if now <= at + LIFE => Poll::Ready(limit),
            _ => Poll::Pending,
        }
    }

    pub(super) fn are_wanted(&self) -> bool {
        !self.wanted.is_empty()
    }

    pub(super) fn wanted(&self) -> Vec<String> {
        self.wanted.iter().cloned().collect()
    }

    pub(super) fn enter(&mut self, topic: &str, limit: KnownLimit, now: Instant) {
        self.wanted.remove(topic);
        self.known.insert(topic.into(), (limit, now));
    }

    /// Has them all asked for before they are used again.
    pub(super) fn forget(&mut self) {
        self.wanted
            .extend(std::mem::take(&mut self.known).into_keys());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_limit_refuses_no_record_until_it_is_heard_again() {
        let limit = Some(SizeLimit {
            max_message_bytes: 1000,
            is_uncompressed: false,
        });
        let (mut limits, start) = (Limits::default(), Instant::now());
        limits.enter("out", limit, start);
        assert_eq!(limits.current("out", start), Poll::Ready(limit));
        assert!(!limits.are_wanted());
        assert_eq!(limits.current("out", start + LIFE), Poll::Ready(limit));
        assert_eq!(limits.wanted(), ["out"]);
        assert_eq!(limits.current("out", start + 2 * LIFE), Poll::Pending);
        assert_eq!(limits.last("out"), Poll::Ready(limit));
        limits.forget();
        assert_eq!(limits.last("out"), Poll::Pending);
    }
}
