//! The text of a repair's plan and outcome.

use std::path::Path;

use lakekey_core::audit::table::source::Obstacle;
use lakekey_core::text::{counted, printable};

use crate::inspect::repair::{Sent, Summary};

pub(crate) fn plan(summary: &Summary) -> String {
    let keys = |count| counted(count, "key");
    let mut lines = vec![match summary.wrong_keys {
        0 => "Nothing to do: no row was found wrong.".into(),
        count => format!(
            "{} to mend, by {} and {}.",
            keys(count),
            counted(summary.deletes, "delete"),
            counted(summary.upserts, "upsert")
        ),
    }];
    lines.extend(summary.examples.iter().map(|step| {
        let [key, path] = [&step.record_key, &step.partition_path].map(|text| printable(text, 120));
        format!("  {}  key {key}  path {path}", step.action)
    }));
    if (summary.examples.len() as u64) < summary.deletes + summary.upserts {
        lines.push("  and so on; --out FILE writes every step".into());
    }
    for (obstacle, count) in &summary.left {
        lines.push(format!("{} left: {}.", keys(*count), explain(*obstacle)));
    }
    if summary.postponed_keys > 0 {
        let keys = keys(summary.postponed_keys);
        lines.push(format!(
            "{keys} left for the next run, which may start once the writer has caught up."
        ));
    }
    if summary.keys_in_several_paths > 0 {
        let keys = keys(summary.keys_in_several_paths);
        lines.push(format!(
            "{keys} in several paths, and left so. If a key names one row, add --unique-keys."
        ));
    }
    lines.join("\n") + "\n"
}

fn explain(obstacle: Obstacle) -> String {
    let why = match obstacle {
        Obstacle::HeldBack => {
            return "the newest event is a dead letter; see `lakekey dlq list`".into();
        }
        Obstacle::Tie => {
            return "two copies tie, and the input no longer says which is right".into();
        }
        Obstacle::TwoInOneFolder => "two copies are in one folder",
        Obstacle::GlobalIndex => "under this index a delete would remove the right copy too",
        Obstacle::Outranked => "the stored row would win over its event",
        Obstacle::NoDeleteEvent => "the writer would take no delete event for these rows",
    };
    format!("{why}; use --out FILE, and apply that with Spark")
}

pub(crate) fn written(file: &Path) -> String {
    format!(
        "\nThe plan is in {}. With the writer stopped, apply it with examples/spark/repair.py.\n",
        file.display()
    )
}

pub(crate) fn sent(sent: &Sent, saved: Option<&Path>) -> String {
    let mut text = format!(
        "\nSent {} and {}, which the writer's next run applies.\n",
        counted(sent.deletes, "delete"),
        counted(sent.upserts, "upsert")
    );
    text.extend(saved.map(|file| format!("The rows to delete are saved in {}.\n", file.display())));
    if sent.overtaken_keys > 0 {
        let keys = counted(sent.overtaken_keys, "key");
        text += &format!("{keys} left alone, since newer events arrived meanwhile.\n");
    }
    text
}
