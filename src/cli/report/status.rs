//! The table of `lakekey status`.

use lakekey_core::text::{self, counted, grouped, printable};

use crate::inspect::status::{State, Status};

pub(crate) fn table(all: &[Status]) -> String {
    let rows = Vec::from_iter(all.iter().map(row));
    let heading = ["pipeline", "state", "lag", "last commit", "dead letters"];
    let mut text = text::table(
        heading,
        rows.iter().map(|row| row.each_ref().map(String::as_str)),
    );
    for status in all {
        let name = printable(&status.name, 300);
        if let Some(reason) = &status.reason {
            let way_on = if status.state == State::Stopped {
                ". See `lakekey resume`"
            } else {
                ""
            };
            text += &format!("\n{name}: {}{way_on}.\n", printable(reason, 2000));
        }
        if status.behind_open_transactions > 0 {
            let records = counted(status.behind_open_transactions, "record");
            text += &format!("\n{name}: a producer's open transaction holds up {records}.\n");
        }
    }
    text
}

fn row(status: &Status) -> [String; 5] {
    let state = match status.state {
        State::Running => "running",
        State::WaitingForInput => "waiting for input",
        State::NotRunning => "not running",
        State::Stopped => "stopped",
        State::Unknown => "unknown",
    };
    let letters = status.dead_letters.iter();
    let letters = Vec::from_iter(
        letters.map(|(reason, count)| format!("{} {}", grouped(*count), printable(reason, 40))),
    );
    let cells = [
        printable(&status.name, 300),
        state.into(),
        status.lag.map(grouped).unwrap_or_default(),
        status.last_commit_age_seconds.map(age).unwrap_or_default(),
        letters.join(", "),
    ];
    cells.map(|cell| if cell.is_empty() { "-".into() } else { cell })
}

fn age(seconds: i64) -> String {
    match seconds {
        ..120 => format!("{seconds} s ago"),
        120..7200 => format!("{} min ago", seconds / 60),
        7200..172_800 => format!("{} h ago", seconds / 3600),
        _ => format!("{} days ago", seconds / 86_400),
    }
}
