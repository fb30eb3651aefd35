//! What is remembered of one key, and its stored form.

use std::task::Poll;

use super::columns::Columns;
use crate::avro::wire;

/// The first byte of every value in the state topic.
pub const STATE_FORMAT: u8 = 1;

/// With the row itself, a record then has as many writes as a worker can tell apart.
const MAX_PLACES: usize = 5;

/// The state of the keys of the input partition that is being read.
pub trait KeyStates {
    /// Copies the key's state to `state`, and returns whether it has one. `Pending` until the
    /// partition is restored.
    ///
    /// `is_source_key` says that the record's Kafka key holds the same fields as its record key.
    fn own(&mut self, key: &str, is_source_key: bool, state: &mut Vec<u8>) -> Poll<bool>;

    /// Like [`Self::own`], for what was known of the key before this partition's state began.
    fn seeded(&mut self, key: &str, state: &mut Vec<u8>) -> Poll<bool>;

    /// Gives the key's next state. It holds only if the record is written as its verdict says.
    fn propose(&mut self, key: &str, state: &KeyState<'_>);

    /// Set if the record is a dead letter that is being replayed.
    fn replayed(&self) -> Option<ReplayedLetter>;
}

#[derive(Debug, Clone, Copy)]
pub struct ReplayedLetter {
    /// When the record first became a dead letter.
    pub held_at_ms: i64,
    /// Whether it is to be sent even if a newer event has superseded it.
    pub is_forced: bool,
}

/// What the table holds for a key, once the writer has caught up.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KeyState<'a> {
    pub(crate) kind: Kind,
    /// The input offset of the key's latest event, or -1 if the state comes from no event.
    pub offset: i64,
    /// The Kafka timestamp of that event, or 0.
    pub timestamp_ms: i64,
    pub(crate) ordering: Columns<'a>,
    /// Where the row is, and then where a further copy of it may be.
    pub(crate) places: Vec<Place<'a>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Live,
    Deleted {
        at_ms: i64,
    },
    /// The source has deleted the row, and it was unknown where the table has it.
    DeleteHeld {
        at_ms: i64,
    },
}

/// A partition path, and the values of the partition fields that give it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Place<'a> {
    pub path: &'a str,
    pub columns: Columns<'a>,
}

impl<'a> KeyState<'a> {
    /// A row that the table may hold, although no event of it has been seen.
    pub(crate) fn unseen(ordering: Columns<'a>, place: Place<'a>) -> Self {
        Self {
            kind: Kind::Live,
            offset: -1,
            timestamp_ms: 0,
            ordering,
            places: [place].into(),
        }
    }

    /// `None` unless the bytes are a whole state of the present format.
    #[inline]
    pub fn decode(mut bytes: &'a [u8]) -> Option<Self> {
        let [STATE_FORMAT, kind] = *bytes.split_off(..2)? else {
            return None;
        };
        let bytes = &mut bytes;
        let kind = match kind {
            0 => Kind::Live,
            1 => Kind::Deleted {
                at_ms: long(bytes)?,
            },
            2 => Kind::DeleteHeld {
                at_ms: long(bytes)?,
            },
            _ => return None,
        };
        let mut state = Self {
            kind,
            offset: long(bytes)?,
            timestamp_ms: long(bytes)?,
            ordering: Columns(sized(bytes)?),
            places: Vec::new(),
        };
        for _ in 0..long(bytes)? {
            state.add_place(Place {
                path: str::from_utf8(sized(bytes)?).ok()?,
                columns: Columns(sized(bytes)?),
            });
        }
        Some(state)
    }

    #[inline]
    pub fn encode(&self, out: &mut Vec<u8>) {
        let kind = match self.kind {
            Kind::Live => 0,
            Kind::Deleted { .. } => 1,
            Kind::DeleteHeld { .. } => 2,
        };
        out.extend([STATE_FORMAT, kind]);
        if let Some(at_ms) = self.deleted_at_ms() {
            wire::put_long(out, at_ms);
        }
        wire::put_long(out, self.offset);
        wire::put_long(out, self.timestamp_ms);
        wire::put_sized(out, self.ordering.0);
        wire::put_long(out, self.places.len() as i64);
        for place in &self.places {
            wire::put_sized(out, place.path.as_bytes());
            wire::put_sized(out, place.columns.0);
        }
    }

    /// When lakekey read the delete, if the source has deleted the row.
    pub fn deleted_at_ms(&self) -> Option<i64> {
        match self.kind {
            Kind::Live => None,
            Kind::Deleted { at_ms } | Kind::DeleteHeld { at_ms } => Some(at_ms),
        }
    }

    /// The paths under which the table may hold the row.
    pub fn paths(&self) -> impl Iterator<Item = &'a str> {
        self.places.iter().map(|place| place.path)
    }

    /// Notes that the table may also hold the row wherever `other` has it.
    pub fn add_places_of(&mut self, other: &KeyState<'a>) {
        other.places.iter().for_each(|place| self.add_place(*place));
    }

    /// What to store ahead of the writes that lead from `present` to this state, so that the row is
    /// found whether or not they arrive. `None` if `present` already says so.
    pub fn intent(&self, present: Option<Self>) -> Option<Self> {
        let place = *self.places.first()?;
        let Some(mut state) = present else {
            return Some(Self::unseen(Columns::default(), place));
        };
        let count = state.places.len();
        state.add_place(place);
        (state.places.len() > count).then_some(state)
    }

    /// The state of a key whose row a repair has written as `self` says. `present` is its state so far.
    pub fn after_repair(mut self, present: Option<Self>) -> Self {
        if let Some(present) = present {
            self.add_places_of(&present);
            (self.kind, self.offset, self.timestamp_ms) =
                (present.kind, present.offset, present.timestamp_ms);
        }
        self
    }

    pub(crate) fn add_place(&mut self, place: Place<'a>) {
        if self.places.len() < MAX_PLACES && self.paths().all(|path| path != place.path) {
            self.places.push(place);
        }
    }
}

#[inline]
fn long(bytes: &mut &[u8]) -> Option<i64> {
    let (number, rest) = wire::long(bytes).ok()?;
    *bytes = rest;
    Some(number)
}

#[inline]
fn sized<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (value, rest) = wire::sized(bytes).ok()?;
    *bytes = rest;
    Some(value)
}
