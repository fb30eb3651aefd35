//! The rules that would cure rejected records, ready to paste.

use lakekey_core::enrich::Cure;
use lakekey_core::text::{grouped, printable};

/// `what` names the records, such as "dead letters".
pub(crate) fn render(cure: &Cure, what: &str) -> String {
    let untried = match cure.untried {
        0 => String::new(),
        count => format!(" ({} more were not tried)", grouped(count)),
    };
    let rules = String::from_iter(cure.toml.lines().map(|line| printable(line, 1000) + "\n"));
    format!(
        "These rules would cure {} of the {what}{untried}:\n\n{rules}",
        grouped(cure.cured)
    )
}
