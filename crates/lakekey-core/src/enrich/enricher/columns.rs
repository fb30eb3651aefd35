//! Compares each schema with the table's columns when its first row is about to be delivered.

use std::sync::Arc;

use parking_lot::Mutex;

use super::early_verdict::EarlyVerdict;
use super::findings::{FindingKind, SchemaFinding};
use super::prepared::Prepared;
use crate::enrich::evolution::ColumnHistory;
use crate::enrich::rules::Rules;
use crate::enrich::verdict::Stop;
use crate::framing::SchemaRef;

/// What an enricher does about a schema that would harm the table.
#[derive(Clone, Default)]
pub enum SchemaChanges {
    /// Schemas are not compared.
    #[default]
    Ignore,
    /// The change is reported as a finding, and the record is delivered.
    Report(Arc<Mutex<ColumnHistory>>),
    /// The change gives a [`Stop`].
    Stop(Arc<Mutex<ColumnHistory>>),
}

impl SchemaChanges {
    #[inline]
    pub(super) fn admit(
        &self,
        rules: &Rules,
        prepared: &Prepared,
        id: Option<SchemaRef>,
        findings: &mut Vec<SchemaFinding>,
    ) -> Result<(), EarlyVerdict> {
        if !prepared.is_admitted.get() {
            self.compare(rules, prepared, id, findings)?;
            prepared.is_admitted.set(true);
        }
        Ok(())
    }

    #[cold]
    fn compare(
        &self,
        rules: &Rules,
        prepared: &Prepared,
        id: Option<SchemaRef>,
        findings: &mut Vec<SchemaFinding>,
    ) -> Result<(), EarlyVerdict> {
        let (Self::Report(history) | Self::Stop(history)) = self else {
            return Ok(());
        };
        let Some(new) = prepared.row_columns(rules) else {
            return Ok(());
        };
        let mut history = history.lock();
        let harms = history.harms(&new);
        if matches!(self, Self::Stop(_)) && !harms.is_empty() {
            let mut accepted = Box::new(history.clone());
            accepted.enter(&new);
            return Err(EarlyVerdict::Stop(Stop::SchemaChange { harms, accepted }));
        }
        let finding = |kind| move |message| SchemaFinding { id, message, kind };
        findings.extend(harms.into_iter().map(finding(FindingKind::HarmfulChange)));
        let gaps = history.gaps(&new);
        findings.extend(gaps.into_iter().map(finding(FindingKind::Change)));
        history.enter(&new);
        Ok(())
    }
}
