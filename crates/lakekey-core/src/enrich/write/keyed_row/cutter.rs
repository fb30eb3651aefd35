//! Finds the bytes of a record that are its row, without decoding them.

use std::sync::Arc;

use super::schema::{KeyedForm, RowType};
use crate::avro::{Plan, Schema, Scratch, wire};
use crate::enrich::settings::Unwrap;
use crate::enrich::verdict::KeyedBody;
use crate::hudi::IS_DELETED;
use crate::value::{Fields, Value};

/// Cuts the row out of the records of one schema.
pub(crate) struct RowCutter {
    /// Has two slots for each image: the row, and its own delete flag. Those of `before` come last.
    plan: Plan,
    is_envelope: bool,
    own_flag: Option<&'static [u8]>,
}

/// Buffers that one thread reuses from row to row.
#[derive(Default)]
pub(crate) struct CutterBuffers {
    scratch: Scratch,
    flagged: Vec<u8>,
}

impl RowCutter {
    pub(crate) fn new(form: &KeyedForm, schema: &Arc<Schema>) -> Result<Self, String> {
        let is_envelope = form.unwrap == Unwrap::Debezium;
        let rows = match is_envelope {
            true => vec![vec!["after".to_owned()], vec!["before".to_owned()]],
            false => vec![Vec::new()],
        };
        let with_flag = |row: Vec<String>| [row.clone(), [row, vec![IS_DELETED.into()]].concat()];
        let RowType { own_flag, .. } = form.row(schema)?;
        Ok(Self {
            own_flag,
            plan: Plan::compile(
                schema,
                &rows.into_iter().flat_map(with_flag).collect::<Vec<_>>(),
            ),
            is_envelope,
        })
    }

    /// `None` if the datum holds no such row. A delete always comes out marked as one.
    #[inline]
    pub(crate) fn cut<'a>(
        &self,
        datum: &'a [u8],
        is_before: bool,
        is_delete: bool,
        buffers: &'a mut CutterBuffers,
    ) -> Option<KeyedBody<'a>> {
        let is_deleted = self.own_flag.is_none().then_some(is_delete);
        let own_flag = self.own_flag.filter(|_| is_delete);
        let body = |row| {
            Some(KeyedBody {
                is_deleted,
                operation: None,
                row,
                is_before: Some(is_before),
                input_schema: None,
            })
        };
        if !self.is_envelope && own_flag.is_none() {
            return body(datum);
        }
        let record = self.plan.read(datum, &mut buffers.scratch).ok()?;
        let value = |slot| record.get(slot).value();
        let slot = 2 * usize::from(is_before);
        value(slot).filter(|value| *value == Value::Record)?;
        let row = &datum[..record.end(slot)];
        let Some(optional_true) = own_flag else {
            return body(&row[record.start(slot)..]);
        };
        let (head, flag) = row.split_at(record.start(slot + 1));
        let (flag, tail) = match value(slot + 1)? {
            Value::Null => (optional_true, wire::int(flag).ok()?.1),
            _ => (&[1][..], &flag[1..]),
        };
        buffers.flagged.clear();
        for part in [&head[record.start(slot)..], flag, tail] {
            buffers.flagged.extend_from_slice(part);
        }
        body(&buffers.flagged)
    }
}
