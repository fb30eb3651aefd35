//! All that is worked out once for each schema that records are written with.

use std::sync::Arc;

use super::keyed::{CutterSpace, KeyedBody, RowCutter};
use super::reader::{Form, Reader};
use super::{Reason, Rejection, Rules, Unwrap, debezium, encrypted};
use crate::avro::{Resolution, Resolved, Schema};
use crate::table::hudi::Finding;

pub(super) struct Prepared {
    /// Kept alive, since a file's schema is known by its address.
    _writer: Arc<Schema>,
    /// Reads what `resolve` gives.
    pub reader: Reader,
    resolution: Option<Resolution>,
    /// Set if the output holds keyed rows.
    cutter: Option<Result<RowCutter, String>>,
    /// Set if a field of the key or the path is ciphertext.
    pub encrypted: Option<String>,
    /// When to ask again whether the reader's schema is still the newest.
    pub recheck_at_ms: i64,
}

impl Prepared {
    /// For values that were written with `writer`, and are read with `reader` if there is one.
    pub(super) fn for_values(
        rules: &Rules,
        writer: &Arc<Schema>,
        reader: Option<&Arc<Schema>>,
    ) -> Self {
        let settings = rules.settings();
        let has_rows = settings.unwrap != Unwrap::Debezium || !debezium::is_heartbeat(writer);
        let reader = reader.filter(|_| has_rows);
        let own = Reader::new(rules, reader.unwrap_or(writer));
        Self {
            _writer: writer.clone(),
            encrypted: encrypted::objection(rules, writer, &own),
            reader: own,
            resolution: reader.map(|reader| Resolution::new(writer, reader)),
            cutter: (settings.keyed_form().filter(|_| has_rows))
                .map(|form| RowCutter::new(&form, writer)),
            recheck_at_ms: if reader.is_some() { i64::MIN } else { i64::MAX },
        }
    }

    pub(super) fn for_kafka_keys(rules: &Rules, writer: &Arc<Schema>) -> Self {
        let reader = Reader::flat(rules, writer);
        Self {
            _writer: writer.clone(),
            encrypted: encrypted::objection(rules, writer, &reader),
            reader,
            resolution: None,
            cutter: None,
            recheck_at_ms: i64::MAX,
        }
    }

    /// The datum as the reader's schema has it.
    #[inline]
    pub(super) fn resolve<'a>(
        &self,
        datum: &'a [u8],
        space: &'a mut Resolved,
    ) -> Result<&'a [u8], Rejection> {
        match &self.resolution {
            None => Ok(datum),
            Some(resolution) => (resolution.apply(datum, space))
                .map_err(|error| Rejection::new(Reason::DecodeError, error)),
        }
    }

    /// The part of a keyed row that comes from the datum as it was written, if the output has such.
    #[inline]
    pub(super) fn keyed_body<'a>(
        &self,
        written: &'a [u8],
        is_before: bool,
        is_delete: bool,
        space: &'a mut CutterSpace,
    ) -> Result<Option<KeyedBody<'a>>, Rejection> {
        let why = match &self.cutter {
            None => return Ok(None),
            Some(Err(why)) => why,
            Some(Ok(cutter)) => match cutter.cut(written, is_before, is_delete, space) {
                None => "only the reader schema finds a row in the event, so it gives no keyed row",
                body => return Ok(body),
            },
        };
        Err(Rejection::new(Reason::BadSchema, why))
    }

    pub(super) fn review(&self, rules: &Rules) -> Vec<Finding> {
        let mut findings = self.reader.review(rules);
        let mismatch = self.resolution.as_ref().and_then(Resolution::mismatch);
        findings.extend(mismatch.map(|why| Finding {
            fatal: false,
            message: format!("the reader schema cannot read all that this schema allows: {why}"),
        }));
        let uncut = self
            .cutter
            .as_ref()
            .and_then(|cutter| cutter.as_ref().err());
        for why in self.encrypted.iter().chain(uncut) {
            findings.push(Finding {
                fatal: true,
                message: why.clone(),
            });
        }
        if self.cutter.is_some() && matches!(self.reader.form, Form::UnopenedEnvelope) {
            findings.push(Finding {
                fatal: false,
                message:
                    "each keyed row will hold a whole envelope, and no delete will be marked; \
                          set [input] unwrap = \"debezium\""
                        .into(),
            });
        }
        findings
    }
}
