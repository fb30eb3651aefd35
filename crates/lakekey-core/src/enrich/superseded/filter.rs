//! Holds the letters of a replay, and for each of their rows the few events that could beat one.
//!
//! Rows and identities are kept as 64-bit hashes. A collision could only keep a letter back.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use super::event::{Event, EventKind, Identity, LogPosition};
use super::rival::{NO_TIME, PackedVersion, Rival};
use crate::enrich::message::Message;
use crate::enrich::rules::Rules;
use crate::table::Keys;
use crate::table::merge::MergeRule;

/// An index that names nothing.
const NONE: u32 = u32::MAX;

struct Letter {
    rival: Rival,
    hashes: Hashes,
    /// The source and the offset of an event that supersedes it.
    winner: Option<(u32, i64)>,
    /// Whether the input still holds its record, so that offsets can be compared.
    is_in_input: bool,
}

/// An event's row and Kafka key. Zero stands for none.
#[derive(Clone, Copy)]
struct Hashes {
    row: u64,
    kafka_key: u64,
}

/// Letters that the same events compete with: those of a row, those with a Kafka key, which
/// tombstones compete with, or the tombstones with a Kafka key.
struct Group {
    /// The last of its letters that no earlier one supersedes.
    standing: u32,
    first_contender: u32,
}

struct Contender {
    rival: Rival,
    next: u32,
}

pub struct SupersededFilter {
    rule: MergeRule,
    is_global: bool,
    hasher: RandomState,
    sources: Vec<(Arc<str>, i32)>,
    source_numbers: HashMap<(Arc<str>, i32), u32>,
    letters: Vec<Letter>,
    by_identity: HashMap<u64, u32>,
    groups: HashMap<u64, Group>,
    contenders: Vec<Contender>,
}

impl Hashes {
    /// The groups of a letter.
    fn joined(self, is_tombstone: bool) -> impl Iterator<Item = u64> {
        self.groups(true, is_tombstone)
    }

    /// The groups whose letters an event competes with.
    fn met(self, is_tombstone: bool) -> impl Iterator<Item = u64> {
        self.groups(is_tombstone, true)
    }

    fn groups(self, of_key: bool, of_tombstones: bool) -> impl Iterator<Item = u64> {
        let has_key = self.kafka_key != 0;
        let row = (self.row != 0).then_some(self.row);
        let key = (has_key && of_key).then_some(self.kafka_key);
        let tombstones = (has_key && of_tombstones).then_some(!self.kafka_key);
        [row, key, tombstones].into_iter().flatten()
    }
}

impl SupersededFilter {
    /// `None` for a table that only appends, where no letter is superseded.
    pub fn new(rules: &Rules) -> Option<Self> {
        let table = rules.table();
        let rule = table.merge().rule;
        (rule != MergeRule::Append).then(|| Self {
            rule,
            is_global: table.is_global(),
            hasher: RandomState::new(),
            sources: Vec::new(),
            source_numbers: HashMap::new(),
            letters: Vec::new(),
            by_identity: HashMap::new(),
            groups: HashMap::new(),
            contenders: Vec::new(),
        })
    }

    /// Takes a key to name one row in the whole table, as tracking makes it.
    pub fn across_paths(self) -> Self {
        Self {
            is_global: true,
            ..self
        }
    }

    /// A short form of an identity.
    pub fn fingerprint(&self, identity: &Identity) -> u64 {
        self.hasher.hash_one(identity)
    }

    /// Adds a dead letter. Letters must be added in the order in which they will be delivered, and
    /// are numbered from 0. Returns false for a repeat, which shares the fate of the first.
    pub fn add_letter(&mut self, event: &Event) -> bool {
        if self
            .by_identity
            .contains_key(&self.fingerprint(&event.identity))
        {
            return false;
        }
        let (rival, hashes) = self.pack(event);
        let is_tombstone = event.kind == EventKind::Tombstone;
        let groups = hashes
            .met(is_tombstone)
            .filter_map(|hash| self.groups.get(&hash));
        let winner = groups
            .filter_map(|group| self.letters.get(group.standing as usize))
            .find(|earlier| earlier.rival.beats(&rival, self.rule))
            .map(|earlier| (earlier.rival.source, earlier.rival.offset));
        let index = self.letters.len() as u32;
        for hash in hashes.joined(is_tombstone) {
            let group = self.groups.entry(hash).or_insert(Group {
                standing: NONE,
                first_contender: NONE,
            });
            if winner.is_none() {
                group.standing = index;
            }
        }
        self.by_identity
            .insert(self.fingerprint(&event.identity), index);
        self.letters.push(Letter {
            rival,
            hashes,
            winner,
            is_in_input: false,
        });
        true
    }

    /// Whether a record with these keys could supersede any letter, or be the original of one.
    pub fn concerns(&self, message: &Message<'_>, keys: Option<&Keys>) -> bool {
        let row = keys.map(|keys| (&*keys.record_key, &*keys.partition_path));
        let mut groups = self.hashes(row, message.key).met(message.value.is_none());
        groups.any(|hash| self.groups.contains_key(&hash))
    }

    /// Takes a record of the input. A tombstone shows that the source deleted the row, even if it
    /// was not delivered.
    pub fn add_input(&mut self, event: &Event, is_delivered: bool) {
        if let Some(index) = self.by_identity.get(&self.fingerprint(&event.identity)) {
            let letter = &mut self.letters[*index as usize];
            letter.rival.timestamp_ms = event.timestamp_ms.unwrap_or(NO_TIME);
            letter.is_in_input = true;
        }
        if is_delivered || event.kind == EventKind::Tombstone {
            self.add_contender(event);
        }
    }

    /// Judges the letters by the input. What remains of it is newer than a letter that has left it.
    pub fn judge_by_input(&mut self) {
        self.by_identity = HashMap::new();
        let rule = self.rule;
        self.judge(|_, letter, other| {
            other.beats(&letter.rival, rule)
                || (!letter.is_in_input && other.rank(&letter.rival, rule).is_ge())
        });
    }

    /// The number and the position of each letter that stands, and whose record has left the input.
    pub fn expired_letters(&self) -> impl Iterator<Item = (usize, LogPosition)> {
        let letters = self.letters.iter().enumerate();
        letters
            .filter(|(_, letter)| !letter.is_in_input && letter.winner.is_none())
            .map(|(index, Letter { rival, .. })| {
                (index, position(&self.sources, rival.source, rival.offset))
            })
    }

    /// Takes a record of the output, or one of the input that was delivered.
    pub fn add_contender(&mut self, event: &Event) {
        let (rival, hashes) = self.pack(event);
        for hash in hashes.met(event.kind == EventKind::Tombstone) {
            self.enter(hash, &rival);
        }
    }

    /// Judges the letters whose numbers `is_gone` takes by the output. On a tie the output's record
    /// wins, since its age is unknown.
    pub fn judge_by_output(&mut self, is_gone: impl Fn(usize) -> bool) {
        let rule = self.rule;
        self.judge(|index, letter, other| {
            is_gone(index) && other.rank(&letter.rival, rule).is_ge()
        });
    }

    /// The position of each superseded letter, with that of an event that supersedes it.
    pub fn finish(self) -> impl Iterator<Item = (LogPosition, LogPosition)> {
        let sources = self.sources;
        self.letters.into_iter().filter_map(move |letter| {
            let (source, offset) = letter.winner?;
            let own = position(&sources, letter.rival.source, letter.rival.offset);
            Some((own, position(&sources, source, offset)))
        })
    }

    /// Keeps `rival` as the latest of its class in the group. A class has at most two contenders:
    /// the older entry is its greatest event, and the newer its latest.
    fn enter(&mut self, hash: u64, rival: &Rival) {
        let Some(group) = self.groups.get_mut(&hash) else {
            return;
        };
        let own = chain(&self.contenders, group.first_contender)
            .filter(|at| self.contenders[*at].rival.class() == rival.class());
        let own = Vec::from_iter(own);
        let mut is_entered = false;
        for (place, at) in own.iter().rev().enumerate() {
            let kept = &mut self.contenders[*at].rival;
            if place > 0 || kept.rank(rival, self.rule).is_le() {
                let timestamp_ms = kept.timestamp_ms.max(rival.timestamp_ms);
                *kept = Rival {
                    timestamp_ms,
                    ..rival.clone()
                };
                is_entered = true;
            }
        }
        if !is_entered {
            let next = std::mem::replace(&mut group.first_contender, self.contenders.len() as u32);
            let rival = rival.clone();
            self.contenders.push(Contender { rival, next });
        }
    }

    /// Gives each standing letter the first contender that `wins`, and forgets the contenders.
    fn judge(&mut self, wins: impl Fn(usize, &Letter, &Rival) -> bool) {
        let contenders = std::mem::take(&mut self.contenders);
        for (index, letter) in self.letters.iter_mut().enumerate() {
            let kind = letter.rival.kind;
            let groups = letter.hashes.joined(kind == EventKind::Tombstone);
            let found = groups
                .flat_map(|hash| chain(&contenders, self.groups[&hash].first_contender))
                .map(|at| &contenders[at].rival)
                // A tombstone never supersedes the delete that it follows.
                .filter(|other| other.kind != EventKind::Tombstone || kind == EventKind::Upsert)
                .find(|other| wins(index, letter, other));
            letter.winner = letter
                .winner
                .or(found.map(|other| (other.source, other.offset)));
        }
        for group in self.groups.values_mut() {
            group.first_contender = NONE;
        }
    }

    fn pack(&mut self, event: &Event) -> (Rival, Hashes) {
        let (position, _) = &event.identity;
        let name = (position.topic.clone(), position.partition);
        let source = self.source_numbers.entry(name).or_insert_with_key(|name| {
            self.sources.push(name.clone());
            self.sources.len() as u32 - 1
        });
        let rival = Rival {
            source: *source,
            offset: position.offset,
            timestamp_ms: event.timestamp_ms.unwrap_or(NO_TIME),
            version: PackedVersion::new(&event.version),
            kind: event.kind,
        };
        let row = event.row.as_ref().map(|(key, path)| (&**key, &**path));
        (rival, self.hashes(row, event.kafka_key.as_deref()))
    }

    fn hashes(&self, row: Option<(&str, &str)>, kafka_key: Option<&[u8]>) -> Hashes {
        let row = row.map(|(key, path)| (key, (!self.is_global).then_some(path)));
        Hashes {
            row: row.map_or(0, |row| self.hasher.hash_one(row)),
            kafka_key: kafka_key.map_or(0, |key| self.hasher.hash_one(key)),
        }
    }
}

/// The indexes of a group's contenders, the newest first.
fn chain(contenders: &[Contender], first: u32) -> impl Iterator<Item = usize> {
    let index = |at: u32| (at != NONE).then_some(at as usize);
    std::iter::successors(index(first), move |at| index(contenders[*at].next))
}

fn position(sources: &[(Arc<str>, i32)], source: u32, offset: i64) -> LogPosition {
    let (topic, partition) = sources[source as usize].clone();
    LogPosition {
        topic,
        partition,
        offset,
    }
}
