//! The changes for one wrong row, and the events that they become.

use lakekey_core::audit::table::source::Channel;
use lakekey_core::enrich::{Enricher, Observation, Observed, OutputRow, Restatement, StoredRow};
use lakekey_core::json::Json;
use serde::Serialize;

use super::events::KeptEvent;
use crate::error::Error;
use crate::inspect::audit::SourceInput;
use crate::kafka::REQUEST_TIMEOUT;
use crate::{scan, time};

pub(super) struct Fix {
    pub record_key: String,
    pub channel: Channel,
    pub deletes: Vec<WholeCopy>,
    pub upsert: Option<Upsert>,
    /// The greatest value of a keyed row's offset field among its copies. A repair's rows tie with
    /// that, so they win over the stored rows and lose to every later event.
    pub offset: i64,
}

/// A stored row with all its columns.
#[derive(Clone)]
pub(super) struct WholeCopy {
    pub path: String,
    /// JSON in Spark's spelling.
    pub row: String,
}

pub(super) enum Upsert {
    /// It is written as it is, after the deletes have removed it too.
    Stored(WholeCopy),
    Mended(WholeCopy),
    Event(KeptEvent),
}

/// One change, for a person to read.
#[derive(Serialize)]
pub(crate) struct Step {
    pub action: &'static str,
    pub record_key: String,
    pub partition_path: String,
}

/// Makes events in the form that the input has.
pub(super) struct EventMaker<'a> {
    pub input: &'a SourceInput,
    pub template: &'a KeptEvent,
    pub enricher: Enricher,
}

impl<'a> EventMaker<'a> {
    pub(super) fn new(input: &'a SourceInput, template: &'a KeptEvent) -> Self {
        let enricher = Enricher::new(input.rules.clone());
        Self {
            input,
            template,
            enricher,
        }
    }

    /// Passes the event to `take`. The inner error says why there is none.
    pub(super) fn restate<T>(
        &mut self,
        record_key: &str,
        copy: &WholeCopy,
        restatement: Restatement,
        mut take: impl FnMut(OutputRow<'_>, &Observation<'_>) -> T,
    ) -> Result<Result<T, String>, Error> {
        let Ok(columns) = &Json::parse(&copy.row) else {
            return Ok(Err("the row is nested too deeply".into()));
        };
        let stored = StoredRow {
            record_key,
            partition_path: &copy.path,
            columns,
        };
        let registry = &self.input.registry;
        let template = self.template.message();
        let poll = || {
            let made =
                self.enricher
                    .restate(&template, registry, &stored, restatement, time::now_ms());
            made.map_ok(|(row, observation)| take(row, &observation))
        };
        scan::await_ready(registry, REQUEST_TIMEOUT, poll).map_err(Error::Failed)
    }

    /// Passes the row that a fix writes to `take`. `None` if it writes no new one.
    pub(super) fn observe<T>(
        &mut self,
        fix: &Fix,
        mut take: impl FnMut(&Observation<'_>) -> Option<T>,
    ) -> Result<Option<T>, Error> {
        match &fix.upsert {
            None | Some(Upsert::Stored(_)) => Ok(None),
            Some(Upsert::Mended(copy)) => {
                let made = self.restate(&fix.record_key, copy, Restatement::Mend, |_, seen| {
                    take(seen)
                });
                made?.map_err(Error::Failed)
            }
            Some(Upsert::Event(event)) => {
                self.input
                    .observe(&mut self.enricher, &event.message(), |seen| match seen {
                        Observed::Event(seen) => take(&seen),
                        _ => None,
                    })
            }
        }
    }
}
