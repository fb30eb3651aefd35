//! What a bounded run prints at its end.

use std::time::Duration;

use lakekey_core::enrich::Reason;
use lakekey_core::text::{self, counted, grouped};

use crate::pipeline::{Mode, Pipeline};

/// How many superseded letters a summary names.
const LISTED: usize = 20;

pub(crate) fn summary(pipeline: &Pipeline, elapsed: Duration) -> String {
    let metrics = &pipeline.metrics;
    let [delivered, dead, dropped] =
        ["delivered", "dead_lettered", "dropped"].map(|o| metrics.finished(o));
    if pipeline.selection.discards {
        let left = if pipeline.stop.is_complete() {
            ""
        } else {
            " Stopped before the end."
        };
        return format!(
            "Discarded {}; {} still waiting.{left}\n",
            counted(dropped, "dead letter"),
            grouped(dead)
        );
    }
    let (read, held) = match pipeline.mode {
        Mode::Replay { .. } if pipeline.selection.is_partial() => ("dead letters", "still waiting"),
        Mode::Replay { .. } => ("dead letters", "still failing"),
        Mode::Follow | Mode::UntilEnd => ("records", "dead-lettered"),
    };
    let rejected = |reason: Reason| metrics.rejected.with_label_values(&[reason.as_str()]).get();
    let superseded = rejected(Reason::Superseded);
    let mut summary = format!(
        "Read {} {read} in {:.1} s: {} delivered, {} {held}, {} dropped.\n",
        grouped(metrics.consumed.get()),
        elapsed.as_secs_f64(),
        grouped(delivered),
        grouped(dead - superseded),
        grouped(dropped),
    );
    if dead > superseded {
        let reasons = Reason::all().filter(|reason| *reason != Reason::Superseded);
        let rows = reasons.filter_map(|reason| {
            let count = rejected(reason);
            (count > 0).then(|| [reason.as_str().into(), grouped(count)])
        });
        summary += &text::table(["reason", "dead letters"], rows);
    }
    if let copies @ 1.. = metrics.forwarded_deletes.get() {
        let copies = counted(copies, "incomplete delete");
        summary += &format!("Of the dead letters, {copies} went to the output as well.\n");
    }
    if superseded > 0 {
        summary += &format!("Passed over as superseded: {}.\n", grouped(superseded));
        let rows = pipeline.superseded(LISTED);
        summary += &text::table(["source", "superseded by"], rows);
        summary += "`lakekey dlq list --reason superseded` shows them all, and `--include-superseded` \
                    replays them.\n";
    }
    if !pipeline.stop.is_complete() {
        summary += "Stopped before the end; the next run goes on from here.\n";
    }
    summary
}
