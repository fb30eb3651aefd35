//! Compiles date patterns from the options, and warns of common mistakes in them.

use crate::hudi::options::setup::Setup;
use crate::java::date_pattern::Pattern;

pub(super) fn compile_pattern(
    option: &str,
    source: &str,
    setup: &mut Setup<'_>,
) -> Result<Pattern, String> {
    let pattern =
        Pattern::compile(source).map_err(|cause| format!("{option} has {source:?}: {cause}"))?;
    for mistake in common_mistakes(&pattern) {
        setup.warn(format!("{option} has {source:?}: {mistake}"));
    }
    Ok(pattern)
}

fn common_mistakes(pattern: &Pattern) -> impl Iterator<Item = &'static str> {
    let uses = |letters| pattern.uses(letters);
    let letters: String = pattern.letters().map(|(letter, _)| letter).collect();
    let next_to = |pairs: &[&str]| pairs.iter().any(|pair| letters.contains(pair));
    [
        (
            uses("m") && (!uses("HhKks") || !uses("M") && next_to(&["md", "dmy", "dmY"])),
            "mm is the minute; the month is MM",
        ),
        (next_to(&["HMs", "hMs"]) || letters.ends_with("HM"), "MM is the month; the minute is mm"),
        (uses("hK") && !uses("a"), "hh is the hour on a 12-hour clock, and there is no a for AM or PM; the hour of the day is HH"),
        (uses("Y"), "YYYY is the year of the era in Hudi's Joda-Time, but the week-year in Spark SQL and Java; yyyy is the year in all"),
        (uses("D") && uses("Mm") && (uses("M") || !uses("HhKk")), "DD is the day of the year; the day of the month is dd"),
        (uses("w") && uses("yY"), "around New Year a week belongs to another year than its days do; the year of a week is xxxx"),
        (uses("x") && !uses("w"), "xxxx is the year of the week, which is off by one around New Year; the year is yyyy"),
    ]
    .into_iter()
    .filter_map(|(applies, advice)| applies.then_some(advice))
}
