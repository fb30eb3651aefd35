//! What an audit keeps of each event.

use crate::audit::table::copies::take_digest;
use crate::avro::wire;
use crate::enrich::Reason;
use crate::table::stored::packed::{take_long, take_sized};

/// The first byte of an encoded event.
const EVENT: u8 = 1;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum EventKind {
    #[default]
    Upsert,
    Delete,
    /// A tombstone, or a delete that lacks its row's path or ordering value.
    KeyOnlyDelete,
}

#[derive(Debug, Clone, Default)]
pub struct SourceEvent {
    pub kind: EventKind,
    /// The number of its input partition, among those that the audit reads.
    pub input: usize,
    pub offset: i64,
    pub timestamp_ms: i64,
    /// `None` if the event does not give one.
    pub path: Option<String>,
    /// Why the settings make a dead letter of it.
    pub held_for: Option<Reason>,
    pub is_mended: bool,
    /// Empty for a delete, and for an event that cannot be decoded.
    pub(super) digest: Vec<u8>,
    /// The packed ordering values. Empty if they are unknown.
    pub(super) ordering: Vec<u8>,
}

impl SourceEvent {
    pub fn is_delete(&self) -> bool {
        self.kind != EventKind::Upsert
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        let is_own = |reason: Reason| Some(reason) == self.held_for;
        let reason = self.held_for.and_then(|_| Reason::all().position(is_own));
        out.extend([
            EVENT,
            self.kind as u8,
            self.is_mended.into(),
            self.path.is_some().into(),
        ]);
        wire::put_long(out, self.input as i64);
        wire::put_long(out, self.offset);
        wire::put_long(out, self.timestamp_ms);
        wire::put_long(out, reason.map_or(-1, |index| index as i64));
        wire::put_sized(out, self.path.as_deref().unwrap_or_default().as_bytes());
        wire::put_long(out, self.digest.len() as i64 / 4);
        out.extend_from_slice(&self.digest);
        out.extend_from_slice(&self.ordering);
    }

    pub(super) fn decode(bytes: &[u8]) -> Option<Self> {
        let [EVENT, kind, is_mended, has_path, rest @ ..] = bytes else {
            return None;
        };
        let kinds = [
            EventKind::Upsert,
            EventKind::Delete,
            EventKind::KeyOnlyDelete,
        ];
        let bytes = &mut &*rest;
        Some(Self {
            kind: *kinds.get(usize::from(*kind))?,
            input: take_long(bytes)? as usize,
            offset: take_long(bytes)?,
            timestamp_ms: take_long(bytes)?,
            held_for: (take_long(bytes)?.try_into().ok())
                .and_then(|index| Reason::all().nth(index)),
            path: Some(String::from_utf8_lossy(take_sized(bytes)?).into())
                .filter(|_| *has_path == 1),
            is_mended: *is_mended == 1,
            digest: take_digest(bytes)?,
            ordering: bytes.to_vec(),
        })
    }
}
