//! Takes a record that has a value through the three steps, and then follows its row.

use super::amendment::Amendment;
use super::by_key::DeleteByKey;
use super::early_verdict::EarlyVerdict;
use super::findings::{FindingKind, SchemaFinding};
use super::follow::Follower;
use super::prepared::Prepared;
use super::state::{Enricher, ReaderKey};
use super::steps::{Read, RecordSource, Steps};
use super::tracked::Tracked;
use crate::enrich::read::change::Change;
use crate::enrich::rules::Rules;
use crate::enrich::track::KeyStates;
use crate::enrich::verdict::Verdict;
use crate::framing::Body;

impl Enricher {
    /// `prepare` compiles the record's schema, if the cache has nothing under `key`.
    pub(super) fn row<'a>(
        &'a mut self,
        key: ReaderKey,
        prepare: impl FnOnce(&Rules) -> Result<Prepared, EarlyVerdict>,
        body: Body<'a>,
        source: RecordSource<'_>,
        states: Option<&mut dyn KeyStates>,
        now_ms: i64,
    ) -> Result<Verdict<'a>, EarlyVerdict> {
        let rules = &self.rules;
        let findings = &mut self.findings;
        let prepare = || prepare(rules).inspect(|new| review(rules, key, new, findings));
        let prepared = self.readers.try_get_or_insert(key, prepare)?;
        let steps = Steps {
            rules,
            prepared,
            source,
            reading: self.reading.current(),
        };
        let deletes = &mut self.deletes;
        let keys = &mut self.keys;
        let key_reader = &mut self.key_reader;
        let cutter_buffers = &mut self.cutter_buffers;
        let columns = &self.columns;

        let decoded = match steps.read(body, &mut self.decode_buffers, deletes)? {
            Read::Row(decoded) => decoded,
            Read::DeleteWithoutRow(event, rejection) => {
                let RecordSource::Kafka { key, place } = source else {
                    return Err(rejection.into());
                };
                let by_key = DeleteByKey {
                    rules,
                    prepared,
                    schema: place,
                    source: key,
                    event: Some(event),
                    reading: steps.reading,
                    now_ms,
                };
                let buffers = &mut self.follow_buffers;
                let amendment = by_key.follow(states, key_reader, buffers, &mut self.made)?;
                if !matches!(amendment, Amendment::Keep) {
                    columns.admit(rules, prepared, Some(place.id), findings)?;
                }
                return amendment.apply(prepared, Err(rejection.into()));
            }
        };
        let decided = steps.decide(&decoded, now_ms, keys, deletes, &mut key_reader.text_keys);
        let keys = &*keys;
        let verdict = decided.and_then(|decided| {
            steps.list_writes(decided, keys, cutter_buffers, columns, findings)
        });
        let change = &decoded.change;
        let is_tracked = prepared.may_track && states.is_some();
        if !(is_tracked || (prepared.has_moves && change.earlier().is_some())) {
            return verdict;
        }

        let is_delete = prepared.decider.is_delete(rules.table(), change);
        let path = match &verdict {
            Ok(verdict) if verdict.forwarded().is_some() => Some(&*keys.partition_path),
            // A delete may be held back only for what its key's state can supply.
            Ok(_) | Err(EarlyVerdict::Rejected(_)) if is_delete && !keys.record_key.is_empty() => {
                None
            }
            _ => return verdict,
        };
        let maker = steps.maker(decoded.written, &keys.record_key);
        let follower = Follower {
            tracked: match source {
                RecordSource::Kafka { key, .. } => Tracked::new(states, &maker, key_reader, key)?,
                RecordSource::File(_) => None,
            },
            maker,
            made: &mut self.made,
            buffers: &mut self.follow_buffers,
            timestamp_ms: source.message().and_then(|message| message.timestamp_ms),
            now_ms,
        };
        let amendment = match is_delete {
            true => follower.delete(Some(change), path)?,
            false => follower.upsert(change, &keys.partition_path)?,
        };
        if path.is_none() && !matches!(amendment, Amendment::Keep) {
            columns.admit(rules, prepared, source.place().map(|at| at.id), findings)?;
        }
        amendment.apply(prepared, verdict)
    }
}

#[cold]
fn review(rules: &Rules, key: ReaderKey, prepared: &Prepared, findings: &mut Vec<SchemaFinding>) {
    let id = match key {
        ReaderKey::Value(id, _) => Some(id),
        ReaderKey::File(_) => None,
    };
    let messages = prepared.review(rules).into_iter().map(|f| f.message);
    findings.extend(messages.map(|message| SchemaFinding {
        id,
        message,
        kind: FindingKind::Types,
    }));
}
