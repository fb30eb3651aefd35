//! Reads chosen columns of a block of Avro records.

use std::io::{Read, Seek};
use std::ops::ControlFlow;
use std::sync::Arc;

use super::blocks::{Block, int, sized};
use super::error::LogError;
use crate::avro::{Plan, Schema, Scratch};
use crate::convert::{Converter, Printer};
use crate::hudi::storage::snapshot::{BATCH_ROWS, META_COLUMNS, WHOLE_ROW};
use crate::table::stored::{ColumnName, Rows, found};
use crate::value::{Fields, Logical, Value, steps_of};

/// Reads one block after another, and compiles a plan whenever the schema changes.
pub struct AvroBlocks {
    /// The meta fields, and then the requested columns.
    columns: Vec<ColumnName>,
    compiled: Option<(Arc<str>, Arc<Schema>, Plan)>,
}

impl AvroBlocks {
    pub fn new(columns: &[ColumnName]) -> Self {
        Self {
            columns: [&META_COLUMNS.map(steps_of), columns].concat(),
            compiled: None,
        }
    }

    /// Passes the block's records to `visit` in batches, until it breaks.
    pub fn read<B>(
        &mut self,
        file: &mut (impl Read + Seek),
        block: &Block,
        mut visit: impl FnMut(&mut Rows) -> ControlFlow<B>,
    ) -> Result<Option<B>, LogError> {
        let slots = 0..self.columns.len();
        let whole_row = self.columns.iter().position(|name| name == &[WHOLE_ROW]);
        let (schema, plan) = self.plan(&block.header.schema)?;
        let types = slots.clone().map(|slot| plan.column_type(slot));
        let mut rows = Rows::of_types(&Vec::from_iter(types.skip(META_COLUMNS.len())));
        let mut scratch = Scratch::default();
        let mut datum = Vec::new();

        let mut content = block.open(file)?;
        let _version = int(&mut content)?;
        for _ in 0..int(&mut content)? {
            sized(&mut content, &mut datum)?;
            let record = plan.read(&datum, &mut scratch).map_err(LogError::damaged)?;
            if record.size() < datum.len() {
                return Err(LogError::damaged("a record is longer than its fields"));
            }
            let print =
                |_| Printer::new(schema, Some(Converter::Spark)).print(schema.root(), &datum);
            let text = whole_row.and_then(print).map(|row| row.to_string());
            rows.push(slots.clone().map(|slot| match &text {
                Some(text) if whole_row == Some(slot) => {
                    found(Value::String(text.as_bytes()), Logical::None)
                }
                _ => record.get(slot),
            }));
            if rows.count() == BATCH_ROWS {
                if let ControlFlow::Break(value) = visit(&mut rows) {
                    return Ok(Some(value));
                }
                rows.truncate(0);
            }
        }
        match content.limit() {
            0 => Ok(visit(&mut rows).break_value()),
            _ => Err(LogError::damaged("it has more records than it counts")),
        }
    }

    fn plan(&mut self, text: &Arc<str>) -> Result<(&Schema, &Plan), LogError> {
        let compiled = match self.compiled.take().filter(|(known, ..)| known == text) {
            Some(compiled) => compiled,
            None => {
                let schema = Schema::parse(text, &[])
                    .map_err(|why| LogError::damaged(format!("its schema is invalid: {why}")))?;
                let schema = Arc::new(schema);
                let plan = Plan::compile(&schema, &self.columns);
                (text.clone(), schema, plan)
            }
        };
        let (_, schema, plan) = self.compiled.insert(compiled);
        Ok((schema, plan))
    }
}
