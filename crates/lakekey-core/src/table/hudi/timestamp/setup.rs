//! Reads the timestamp options, refusing what Hudi would fail on and warning of the usual slips.

use super::{Input, TextInput, Timestamps};
use crate::java::date_pattern::{Parser, Pattern};
use crate::java::gregorian::{DAY_MS, Date};
use crate::java::text;
use crate::java::zone::Zone;
use crate::table::event_time::Unit;
use crate::table::hudi::options::{
    INPUT_DELIMITER, INPUT_FORMAT, OUTPUT_FORMAT, OUTPUT_ZONE, PARSER_CLASS, SCALAR_UNIT,
    TIMESTAMP_TYPE,
};
use crate::table::hudi::release::Release;
use crate::table::hudi::{Setup, java_regex};

const STOCK_PARSER: &str = "org.apache.hudi.keygen.parser.HoodieDateTimeParser";
const TYPES: &str =
    "EPOCHMILLISECONDS, UNIX_TIMESTAMP, EPOCHMICROSECONDS, SCALAR, DATE_STRING or MIXED";

impl Timestamps {
    pub(in crate::table::hudi) fn new(setup: &mut Setup<'_>) -> Result<Self, String> {
        if let Some(class) = setup
            .options
            .get(PARSER_CLASS)
            .filter(|class| *class != STOCK_PARSER)
        {
            return Err(format!(
                "{PARSER_CLASS} is {class:?}, but lakekey knows only Hudi's own parser; \
                 docs/how-to/custom-generator.md shows how to bring your own logic"
            ));
        }
        let unit = read_unit(setup)?;
        let format = setup.options.non_empty(OUTPUT_FORMAT).ok_or_else(|| {
            format!("{OUTPUT_FORMAT} is not set, and Hudi has no default for it. For a folder a day, use yyyy/MM/dd")
        })?;
        let output = compile(OUTPUT_FORMAT, format, setup)?;
        let (input_zone, output_zone) = setup.zones()?;

        let (input, of_null) = match unit {
            Some(unit) => {
                let zone = match &output_zone {
                    Some(zone) => zone.clone(),
                    None => {
                        setup.rely_on_jvm_zone(&format!("with no {OUTPUT_ZONE}, Hudi prints times"))
                    }
                };
                if unit == Unit::Days && zone.offset_ms(setup.now_ms) < 0 {
                    setup.warn(format!(
                        "a count of days is midnight in UTC, which in {} is the evening before, so \
                         each path is a day early. Set {OUTPUT_ZONE} to UTC",
                        zone.id()
                    ));
                }
                let mut of_null = String::new();
                output.print(&mut of_null, unit.to_ms(1), &zone);
                (Input::Number(unit), Some(of_null))
            }
            None => {
                let input =
                    read_text_input(&output, input_zone.as_ref(), output_zone.as_ref(), setup)?;
                let null_zone = input_zone.or(output_zone.clone()).unwrap_or_else(Zone::utc);
                let of_null = input.of_null(&null_zone, &output);
                (Input::Text(input), of_null)
            }
        };
        let zone_is_default = output_zone.is_none();
        let zone = output_zone.unwrap_or_else(|| setup.jvm_zone.zone.clone());
        let prints_in_region = match &input {
            Input::Text(TextInput {
                print_in: Some(zone),
                ..
            }) => !zone.is_nameless(),
            Input::Text(input) => input.formats.iter().any(|(format, _)| format.uses("zZ")),
            Input::Number(_) => false,
        };
        if output.uses("z") && (prints_in_region || !zone.is_nameless()) {
            return Err(format!(
                "{OUTPUT_FORMAT} is {format:?}: the zone names that z prints come from the writer's \
                 JDK and locale, so lakekey cannot reproduce them. Use ZZ for the offset or ZZZ for the id"
            ));
        }
        Ok(Self {
            input,
            output,
            zone,
            zone_is_default,
            of_null,
        })
    }
}

/// The unit of a numeric type, or `None` for text.
fn read_unit(setup: &mut Setup<'_>) -> Result<Option<Unit>, String> {
    let name = setup
        .options
        .get(TIMESTAMP_TYPE)
        .ok_or_else(|| format!("{TIMESTAMP_TYPE} is not set; it must be {TYPES}"))?;
    let scalar_unit = setup.options.get(SCALAR_UNIT);
    if name != "SCALAR" && scalar_unit.is_some() {
        setup.warn(format!(
            "{SCALAR_UNIT} has no effect unless {TIMESTAMP_TYPE} is SCALAR"
        ));
    }
    Ok(Some(match name {
        "DATE_STRING" => return Ok(None),
        "MIXED" => {
            setup.warn(format!("{TIMESTAMP_TYPE} MIXED takes only strings, despite its name; Hudi throws on a number"));
            return Ok(None);
        }
        "UNIX_TIMESTAMP" => Unit::Seconds,
        "EPOCHMILLISECONDS" => Unit::Milliseconds,
        "EPOCHMICROSECONDS" if setup.release.microseconds => Unit::Microseconds,
        "EPOCHMICROSECONDS" => {
            return Err(format!(
                "Hudi {} has no EPOCHMICROSECONDS, which came in {}. Set {TIMESTAMP_TYPE} to SCALAR \
                 and {SCALAR_UNIT} to microseconds",
                setup.release.name,
                Release::first(|release| release.microseconds)
            ));
        }
        "SCALAR" => {
            let unit = scalar_unit.unwrap_or("seconds");
            Unit::ALL
                .into_iter()
                .find(|known| known.as_str().eq_ignore_ascii_case(unit))
                .ok_or_else(|| {
                    format!(
                        "{SCALAR_UNIT} is {unit:?}; it must be one of {}",
                        Unit::ALL.map(Unit::as_str).join(", ")
                    )
                })?
        }
        _ => {
            return Err(format!(
                "{TIMESTAMP_TYPE} is {name:?}; it must be {TYPES}, in capitals"
            ));
        }
    }))
}

fn read_text_input(
    output: &Pattern,
    input_zone: Option<&Zone>,
    output_zone: Option<&Zone>,
    setup: &mut Setup<'_>,
) -> Result<TextInput, String> {
    let list = setup.options.get(INPUT_FORMAT).unwrap_or_default();
    let sources = split_formats(list, setup)?;
    let Some(first) = sources.first().filter(|_| !list.is_empty()) else {
        return Err(format!(
            "timestamps in strings need {INPUT_FORMAT}, such as yyyy-MM-dd'T'HH:mm:ss.SSSZ"
        ));
    };
    let this_year = Date::from_days(setup.now_ms.div_euclid(DAY_MS)).year;
    let mut formats = Vec::new();
    for source in sources.iter().map(|source| text::trim(source)) {
        let pattern = compile(INPUT_FORMAT, source, setup)?;
        let parser = Parser::new(&pattern, this_year)
            .map_err(|cause| format!("{INPUT_FORMAT} has {source:?}: {cause}"))?;
        if pattern
            .letters()
            .any(|(letter, count)| "yYx".contains(letter) && count == 2)
        {
            setup.warn(format!(
                "{INPUT_FORMAT} has {source:?}: the century of a two-digit year slides with the clock, \
                 and is now chosen from {} to {}",
                this_year - 80,
                this_year + 19
            ));
        }
        if source.ends_with("'Z'")
            && input_zone.unwrap_or(&setup.jvm_zone.zone).fixed_offset_ms() != Some(0)
        {
            setup.warn(format!(
                "{INPUT_FORMAT} has {source:?}: a quoted 'Z' is only a letter, so these times are not read as UTC. Write Z without quotes"
            ));
        }
        formats.push((pattern, parser));
    }
    // Text that is read and printed in one zone comes out the same, whichever zone that is.
    let zone_matters = (output_zone.is_some() || output.uses("zZ"))
        && formats.iter().any(|(format, _)| !format.uses("zZ"));
    let read_in = match input_zone {
        Some(zone) => zone.clone(),
        None if zone_matters => {
            setup.rely_on_jvm_zone("with no input zone, Hudi reads times that have no offset")
        }
        None => setup.jvm_zone.zone.clone(),
    };
    let print_in = output_zone.or(input_zone).cloned();
    Ok(TextInput {
        formats,
        read_in,
        print_in,
        null_format: Pattern::compile(first)?,
    })
}

fn split_formats<'a>(list: &'a str, setup: &Setup<'_>) -> Result<Vec<&'a str>, String> {
    let delimiter = setup
        .options
        .get(INPUT_DELIMITER)
        .map(text::trim)
        .filter(|regex| !regex.is_empty());
    let Some(delimiter) = delimiter else {
        return Ok(text::split(list, ',').collect());
    };
    let regex =
        java_regex::compile(delimiter).map_err(|cause| format!("{INPUT_DELIMITER}: {cause}"))?;
    if regex.find_iter(list).any(|found| found.is_empty()) {
        return Err(format!(
            "{INPUT_DELIMITER} is the regular expression {delimiter:?}, which matches between any two \
             letters and would cut the formats to pieces. For a vertical bar, write [|]"
        ));
    }
    let mut sources: Vec<_> = regex.split(list).collect();
    while sources.last() == Some(&"") {
        sources.pop();
    }
    Ok(sources)
}

fn compile(option: &str, source: &str, setup: &mut Setup<'_>) -> Result<Pattern, String> {
    let pattern =
        Pattern::compile(source).map_err(|cause| format!("{option} has {source:?}: {cause}"))?;
    for slip in slips(&pattern) {
        setup.warn(format!("{option} has {source:?}: {slip}"));
    }
    Ok(pattern)
}

fn slips(pattern: &Pattern) -> impl Iterator<Item = &'static str> {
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
    .filter_map(|(slipped, advice)| slipped.then_some(advice))
}
