//! All that the table and the topic have for one record key.

use std::cmp::Ordering;

use super::event::{EventKind, SourceEvent};
use crate::audit::table::copies::{StoredCopy, compare_packed};
use crate::enrich::{Rules, Tracking, Unwrap};
use crate::hudi::origins_in_envelope;
use crate::table::merge::MergeRule;

/// What kind of stream the input is, which says how its events follow each other.
#[derive(Debug, Clone, Copy)]
pub struct Feed {
    /// Whether a record key names one row in the whole table, and not one in each path.
    pub has_unique_keys: bool,
    /// Whether the events are a database's changes, in their order.
    pub(super) is_change_feed: bool,
    /// Whether the ordering values are positions in the database's log.
    pub(super) is_ordered_by_log: bool,
    pub(super) rule: MergeRule,
    pub(super) is_global: bool,
}

impl Feed {
    /// `is_change_feed` is what the events showed, and `has_other_keys` says that some Kafka key is
    /// not made of the record key's fields. `assumes_unique_keys` is the user's word.
    pub fn new(
        rules: &Rules,
        is_change_feed: bool,
        has_other_keys: bool,
        assumes_unique_keys: bool,
    ) -> Self {
        let settings = rules.settings();
        let merge = rules.table().merge();
        let is_change_feed = is_change_feed || settings.unwrap == Unwrap::Debezium;
        let is_position = |name: &str| origins_in_envelope(name).is_some();
        Self {
            has_unique_keys: merge.rule != MergeRule::Append
                && (assumes_unique_keys
                    || settings.tracking == Tracking::On
                    || !rules.need().has_moves
                    || is_change_feed && !has_other_keys),
            is_change_feed,
            is_ordered_by_log: merge.ordering.iter().any(|field| is_position(&field.name)),
            rule: merge.rule,
            is_global: rules.table().is_global(),
        }
    }

    /// Whether `new`, which was read later, says what the row should be.
    fn supersedes(self, old: &SourceEvent, new: &SourceEvent) -> bool {
        // A database's delete holds the row's last ordering value, and an insert starts anew.
        let crosses_delete = old.is_delete() || new.is_delete();
        let goes_by_order = matches!(self.rule, MergeRule::EventTime | MergeRule::Precombine)
            && (self.is_ordered_by_log || !(self.is_change_feed && crosses_delete));
        // The ordering value of a bad event may be in the wrong unit too.
        let is_trusted = self.is_ordered_by_log || old.held_for.or(new.held_for).is_none();
        match compare_packed(&new.ordering, &old.ordering).filter(|_| goes_by_order && is_trusted) {
            Some(order) if order != Ordering::Equal => order.is_gt(),
            _ => new.input == old.input || new.timestamp_ms >= old.timestamp_ms,
        }
    }
}

#[derive(Default)]
pub struct KeyHistory {
    pub copies: Vec<StoredCopy>,
    /// The newest event. Unless keys are unique, there is one for each path.
    pub(super) events: Vec<SourceEvent>,
    /// The greatest ordering values of any event.
    pub(super) greatest: Vec<u8>,
    /// Whether some event was mended or held back.
    pub(super) had_bad_value: bool,
}

impl KeyHistory {
    /// Takes an encoded row or event. Events must come in the order of their partitions.
    pub fn add(&mut self, entry: &[u8], feed: Feed) {
        let Some(mut event) = SourceEvent::decode(entry) else {
            return self.copies.extend(StoredCopy::decode(entry));
        };
        self.had_bad_value |= event.is_mended || event.held_for.is_some();
        if self.greatest.is_empty()
            || compare_packed(&event.ordering, &self.greatest) == Some(Ordering::Greater)
        {
            self.greatest.clone_from(&event.ordering);
        }
        if !feed.has_unique_keys && event.path.is_none() {
            return self.add_pathless(event);
        }
        let is_same_row = |old: &&mut SourceEvent| feed.has_unique_keys || old.path == event.path;
        match self.events.iter_mut().find(is_same_row) {
            Some(old) if feed.supersedes(old, &event) => std::mem::swap(old, &mut event),
            Some(_) => {}
            None => self.events.push(event),
        }
    }

    /// Where a key may have a row in each path, an event without a path is taken for the row that
    /// the key has. If it has several, none of them can be judged.
    fn add_pathless(&mut self, event: SourceEvent) {
        let of_events = self.events.iter().filter_map(|old| old.path.as_ref());
        let mut paths = of_events.chain(self.copies.iter().map(|copy| &copy.path));
        let first = paths.next();
        let path = first.filter(|first| paths.all(|path| path == *first));
        let is_delete = event.kind == EventKind::KeyOnlyDelete;
        let path = path.filter(|_| is_delete).cloned();
        self.events = Vec::from_iter(path.map(|path| SourceEvent {
            path: Some(path),
            ..event
        }));
    }

    /// Each row that the key stands for: its stored copies, and its newest event.
    pub(super) fn rows(&mut self, feed: Feed) -> Vec<(&[StoredCopy], Option<&SourceEvent>)> {
        if feed.has_unique_keys {
            return vec![(&self.copies, self.events.first())];
        }
        self.copies.sort_by(|a, b| a.home().cmp(b.home()));
        let is_in =
            |event: &SourceEvent, copy: &StoredCopy| event.path.as_ref() == Some(copy.home());
        let stored = self.copies.chunk_by(|a, b| a.home() == b.home());
        let stored =
            stored.map(|copies| (copies, self.events.iter().find(|e| is_in(e, &copies[0]))));
        let unstored = (self.events.iter()).filter(|e| !self.copies.iter().any(|c| is_in(e, c)));
        stored.chain(unstored.map(|e| (&[][..], Some(e)))).collect()
    }
}
