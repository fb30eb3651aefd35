//! Applies the rules of `[mend]` to a record before it is read.

use std::sync::Arc;

use super::early_verdict::{EarlyVerdict, ready};
use super::schema_cache::Compiled;
use super::state::{Enricher, ReaderKey};
use crate::avro::Schema;
use crate::enrich::mend::mender::Mender;
use crate::enrich::mend::splice::{self, Edit};
use crate::enrich::message::{Lookup, NamedSchema, Schemas};
use crate::framing::{Body, Framed, Part};
use crate::json::Json;

impl Enricher {
    /// The corrections to a datum of the schema that `key` stands for.
    #[inline]
    pub(super) fn edits(
        &mut self,
        key: ReaderKey,
        schema: &Arc<Schema>,
        datum: &[u8],
        as_written: &dyn Fn(&[String]) -> Option<Json<'static>>,
        now_ms: i64,
    ) -> Vec<Edit> {
        let mender = self
            .menders
            .get_or_insert(key, || Mender::new(&self.rules, schema));
        mender.edits(
            &self.rules,
            datum,
            as_written,
            now_ms,
            &mut self.mend_scratch,
        )
    }

    /// The body to read in place of a Kafka value's. One that cannot be read is left for the read
    /// step to reject.
    #[inline(never)]
    pub(super) fn mend_value<'a>(
        &mut self,
        value: &[u8],
        framed: Framed<'a>,
        topic: &str,
        schemas: &dyn Schemas,
        now_ms: i64,
    ) -> Result<Body<'a>, EarlyVerdict> {
        self.reading.is_current = false;
        let Framed { id, body, .. } = framed;
        let key = ReaderKey::Value(id, self.topic_number(topic));
        let schema = match self.menders.peek(&key) {
            Some(mender) => mender.schema.clone(),
            None => match schemas.lookup(NamedSchema {
                id,
                topic,
                part: Part::Value,
            }) {
                Lookup::Rejected(_) => return Ok(body),
                lookup => ready(lookup)?,
            },
        };
        let mut inflated = Vec::new();
        let Ok(datum) = body.datum(&mut inflated) else {
            return Ok(body);
        };
        let frame = self
            .rules
            .settings()
            .framing
            .frame(id, framed.is_id_in_header);
        let prefix = match body {
            Body::Plain(datum) => &value[..value.len() - datum.len()],
            _ => frame.prefix(),
        };
        Ok(match self.mend_datum(key, &schema, prefix, datum, now_ms) {
            true => Body::Buffered,
            false => body,
        })
    }

    /// Whether the datum was mended, and is now the buffered body.
    pub(super) fn mend_datum(
        &mut self,
        key: ReaderKey,
        schema: &Arc<Schema>,
        prefix: &[u8],
        datum: &[u8],
        now_ms: i64,
    ) -> bool {
        self.reading.is_current = false;
        let edits = self.edits(key, schema, datum, &|_| None, now_ms);
        if !edits.is_empty()
            && let Some(mended) = splice::in_avro(schema, datum, &edits)
        {
            self.reading = Default::default();
            self.reading.note_edits(edits, [prefix, &mended].concat());
            self.buffer_datum(key, mended);
        }
        self.reading.is_current
    }
}

impl Compiled for Mender {
    fn schema(&self) -> &Schema {
        &self.schema
    }
}
