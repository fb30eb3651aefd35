//! A delete that has only its Kafka key to name its row: a tombstone, or an envelope with no
//! `before`.

use super::amendment::Amendment;
use super::early_verdict::EarlyVerdict;
use super::follow::{FollowBuffers, Follower};
use super::key_reader::{KeyReader, KeySource};
use super::made_row::{MadeRow, RowMaker};
use super::prepared::Prepared;
use super::tracked::Tracked;
use crate::enrich::message::SchemaPlace;
use crate::enrich::read::avro::AvroChange;
use crate::enrich::reading::Reading;
use crate::enrich::rules::Rules;
use crate::enrich::track::KeyStates;
use crate::enrich::track::columns::Columns;
use crate::table::Keys;

pub(super) struct DeleteByKey<'e> {
    pub rules: &'e Rules,
    /// For the schema that the delete is to be written in.
    pub prepared: &'e Prepared,
    pub schema: SchemaPlace,
    pub source: KeySource<'e>,
    /// The envelope's datum.
    pub event: Option<&'e [u8]>,
    pub reading: Option<&'e Reading>,
    pub now_ms: i64,
}

impl DeleteByKey<'_> {
    /// Completes the delete, if its key is tracked and known.
    #[cold]
    pub(super) fn follow<'a>(
        &self,
        states: Option<&mut dyn KeyStates>,
        key_reader: &mut KeyReader,
        buffers: &mut FollowBuffers,
        made: &'a mut Vec<MadeRow>,
    ) -> Result<Amendment<'a>, EarlyVerdict> {
        if states.is_none() || !self.prepared.may_track {
            return Ok(Amendment::Keep);
        }
        let mut keys = Keys::default();
        let facts = match key_reader.read(self.rules, self.source, &mut keys) {
            Ok(facts) => facts,
            Err(EarlyVerdict::Pending) => return Err(EarlyVerdict::Pending),
            Err(_) => return Ok(Amendment::Keep),
        };
        let maker = self.maker(&keys.record_key, &facts.columns);
        let follower = Follower {
            tracked: Tracked::new(states, &maker, key_reader, self.source)?,
            maker,
            made,
            buffers,
            timestamp_ms: self.source.message.timestamp_ms,
            now_ms: self.now_ms,
        };
        follower.delete(None::<&AvroChange<'_>>, None)
    }

    pub(super) fn maker<'m>(&'m self, record_key: &'m str, columns: &'m [u8]) -> RowMaker<'m> {
        RowMaker {
            rules: self.rules,
            prepared: self.prepared,
            schema: Some(self.schema),
            origin: self.source.message.origin,
            record_key,
            event: self.event,
            key_columns: Columns(columns),
            json: self.reading.and_then(|reading| {
                reading.json_text(Some(self.source.message), self.source.json_types)
            }),
        }
    }
}
