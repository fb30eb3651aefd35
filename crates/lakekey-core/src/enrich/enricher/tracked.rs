//! Decides whether a record's key is tracked, and looks up what is remembered of it.

use std::task::Poll;

use super::early_verdict::EarlyVerdict;
use super::key_reader::{KeyReader, KeySource};
use super::made_row::RowMaker;
use crate::enrich::decide::decider::MAX_KEY_BYTES;
use crate::enrich::track::Tracking;
use crate::enrich::track::state::{KeyState, KeyStates, Kind};

pub(super) struct Tracked<'e> {
    pub states: &'e mut dyn KeyStates,
    is_source_key: bool,
}

#[derive(Default)]
pub(super) struct Prior<'a> {
    pub state: Option<KeyState<'a>>,
    /// Whether the partition has had an event of the key.
    pub has_own: bool,
    /// Whether the ordering values in `state` are such an event's.
    pub is_own: bool,
}

impl<'e> Tracked<'e> {
    /// `None` if the settings leave this record's key untracked.
    #[inline]
    pub(super) fn new(
        states: Option<&'e mut (dyn KeyStates + '_)>,
        maker: &RowMaker<'_>,
        key_reader: &mut KeyReader,
        source: KeySource<'_>,
    ) -> Result<Option<Self>, EarlyVerdict> {
        let Some(states) = states.filter(|_| maker.prepared.may_track) else {
            return Ok(None);
        };
        if maker.record_key.len() > MAX_KEY_BYTES {
            return Ok(None);
        }
        let rules = maker.rules;
        let is_source_key =
            key_reader.is_source_key(rules, source, maker.prepared, maker.record_key)?;
        let is_tracked = is_source_key || rules.settings().tracking == Tracking::On;
        Ok(is_tracked.then_some(Self {
            states,
            is_source_key,
        }))
    }

    #[inline]
    pub(super) fn look_up<'b>(
        &mut self,
        key: &str,
        own: &'b mut Vec<u8>,
        seeded: &'b mut Vec<u8>,
    ) -> Result<Prior<'b>, EarlyVerdict> {
        let decode = |found: Poll<bool>, bytes: &'b [u8]| match found {
            Poll::Pending => Err(EarlyVerdict::Pending),
            Poll::Ready(is_found) => Ok(is_found.then(|| KeyState::decode(bytes)).flatten()),
        };
        let own = decode(self.states.own(key, self.is_source_key, own), own)?;
        let is_held = |state: &KeyState<'_>| matches!(state.kind, Kind::DeleteHeld { .. });
        let has_own = own.as_ref().is_some_and(|state| state.offset >= 0);
        if own.as_ref().is_some_and(|state| !is_held(state)) {
            return Ok(Prior {
                state: own,
                has_own,
                is_own: has_own,
            });
        }
        let state = match (own, decode(self.states.seeded(key, seeded), seeded)?) {
            // The row that a delete did not find is known now.
            (Some(mut held), Some(row)) => {
                held.ordering = row.ordering;
                held.add_places_of(&row);
                Some(held)
            }
            (own, seeded) => own.or(seeded),
        };
        Ok(Prior {
            state,
            has_own,
            is_own: false,
        })
    }
}
