//! How the orders with a wrong time reach the table: by a rule, or by an edit of their dead letter.

use std::collections::HashMap;
use std::ops::ControlFlow;

use lakekey_core::enrich::dead_letter::DeadLetter;
use lakekey_core::enrich::superseded::{Identity, identity};
use lakekey_core::enrich::{Content, Reason};
use lakekey_core::json::Json;
use tokio::runtime::Handle;

use super::config::DEAD_LETTERS;
use crate::error::Error;
use crate::kafka::{Admin, InputRecord, REQUEST_TIMEOUT, Scan, Side};
use crate::pipeline::{self, Mode, Pipeline, Selection, SharedClients};
use crate::registry::Registry;
use crate::scan;

/// How many orders were mended in each way.
pub(crate) struct Mended {
    pub in_seconds: u64,
    pub null: u64,
    pub edited: u64,
}

impl Mended {
    /// Does what a person would with `dlq list --json` and `dlq replay --file`, for the times that
    /// no rule can read.
    pub(super) fn after_edits(running: &Pipeline, runtime: &Handle) -> Result<Self, Error> {
        let selection = Selection {
            listed: Some(HashMap::from_iter(edits(running, runtime)?)),
            ..Selection::default()
        };
        // A faulty order is never changed again, so there is no newer event to look for.
        let mode = Mode::Replay {
            includes_superseded: true,
        };
        let replay = Pipeline::for_letters(running.config.clone(), mode, selection)?;
        pipeline::run(&replay, &SharedClients::new(runtime).into())?;
        let by_rule = |rule| {
            running
                .metrics
                .mended
                .with_label_values(&["created_at", rule])
                .get()
        };
        Ok(Self {
            in_seconds: by_rule("units"),
            null: by_rule("from"),
            edited: replay.metrics.finished("delivered"),
        })
    }
}

type Edit = (Identity, Option<Vec<u8>>);

fn edits(pipeline: &Pipeline, runtime: &Handle) -> Result<Vec<Edit>, Error> {
    let admin = Admin::connect(&pipeline.config.kafka, Side::Output, runtime)?;
    let registry =
        Registry::new(&pipeline.config.registry, runtime.clone()).map_err(Error::Usage)?;
    let mut edits = Vec::new();
    let failure =
        Scan::of_topics(&admin, &[DEAD_LETTERS.into()], "demo-report")?.for_each(|record| {
            let has_bad_time = |letter: &DeadLetter<'_>| {
                matches!(Reason::named(&letter.reason), Reason::Timestamp(_))
            };
            if let Some(letter) = DeadLetter::read(&record).filter(has_bad_time) {
                let message = record.message(letter.origin);
                let poll = || Content::of(pipeline.rules.settings(), &message, &registry);
                match scan::await_ready(&registry, REQUEST_TIMEOUT, poll) {
                    Ok(content) => edits.push((
                        identity(&message),
                        content.as_ref().and_then(with_time_of_update),
                    )),
                    Err(outage) => return ControlFlow::Break(Error::Failed(outage)),
                }
            }
            ControlFlow::Continue(())
        })?;
    failure.map_or(Ok(edits), Err)
}

fn with_time_of_update(content: &Content) -> Option<Vec<u8>> {
    let mut row: Json<'_> = content.row()?;
    row.set("created_at", row.get("updated_at")?.clone());
    content.with_row(&row).ok()?
}
