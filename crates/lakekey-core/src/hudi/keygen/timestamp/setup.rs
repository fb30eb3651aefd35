//! Reads the timestamp options, and refuses those on which Hudi would fail.

use crate::hudi::keygen::java_regex;
use strum::VariantArray;

use super::formatter::TimestampFormatter;
use super::input::{TextInput, TimestampInput};
use super::patterns::compile_pattern;
use crate::hudi::options::names::{
    INPUT_DELIMITER, INPUT_FORMAT, OUTPUT_FORMAT, OUTPUT_ZONE, PARSER_CLASS, SCALAR_UNIT,
    TIMESTAMP_TYPE,
};
use crate::hudi::options::release::Release;
use crate::hudi::options::setup::Setup;
use crate::java::date_pattern::{Parser, Pattern};
use crate::java::gregorian::{DAY_MS, Date};
use crate::java::text;
use crate::java::zone::Zone;
use crate::table::event_time::Unit;

const STOCK_PARSER: &str = "org.apache.hudi.keygen.parser.HoodieDateTimeParser";
const TYPES: &str =
    "EPOCHMILLISECONDS, UNIX_TIMESTAMP, EPOCHMICROSECONDS, SCALAR, DATE_STRING or MIXED";

impl TimestampFormatter {
    pub(crate) fn new(setup: &mut Setup<'_>) -> Result<Self, String> {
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
        let output = compile_pattern(OUTPUT_FORMAT, format, setup)?;
        let (input_zone, output_zone) = setup.zones()?;

        let (input, null_segment) = match unit {
            Some(unit) => {
                let zone = number_zone(unit, output_zone.as_ref(), setup);
                let mut null_segment = String::new();
                output.print(&mut null_segment, unit.to_ms(1), &zone);
                (TimestampInput::Number(unit), Some(null_segment))
            }
            None => {
                let input =
                    read_text_input(&output, input_zone.as_ref(), output_zone.as_ref(), setup)?;
                let null_zone = input_zone.or(output_zone.clone()).unwrap_or_else(Zone::utc);
                let null_segment = input.null_segment(&null_zone, &output);
                (TimestampInput::Text(input), null_segment)
            }
        };
        let zone_is_default = output_zone.is_none();
        let zone = output_zone.unwrap_or_else(|| setup.jvm_zone.zone.clone());
        if output.uses("z") && (prints_in_region(&input) || !zone.is_nameless()) {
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
            null_segment,
        })
    }
}

/// The zone in which numeric timestamps are printed.
fn number_zone(unit: Unit, output_zone: Option<&Zone>, setup: &mut Setup<'_>) -> Zone {
    let zone = match output_zone {
        Some(zone) => zone.clone(),
        None => setup.rely_on_jvm_zone(&format!("with no {OUTPUT_ZONE}, Hudi prints times")),
    };
    if unit == Unit::Days && zone.offset_ms(setup.now_ms) < 0 {
        setup.warn(format!(
            "a count of days is midnight in UTC, which in {} is the evening before, so \
                         each path is a day early. Set {OUTPUT_ZONE} to UTC",
            zone.id()
        ));
    }
    zone
}

/// Whether parsed text may be printed in a zone that has a name, and not only an offset.
fn prints_in_region(input: &TimestampInput) -> bool {
    match input {
        TimestampInput::Text(TextInput {
            print_in: Some(zone),
            ..
        }) => !zone.is_nameless(),
        TimestampInput::Text(input) => input.formats.iter().any(|(format, _)| format.uses("zZ")),
        TimestampInput::Number(_) => false,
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
            unit.to_ascii_lowercase().parse().map_err(|_| {
                let known: Vec<_> = Unit::VARIANTS.iter().map(|unit| unit.as_str()).collect();
                format!(
                    "{SCALAR_UNIT} is {unit:?}; it must be one of {}",
                    known.join(", ")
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
    // Joda-Time reads the clock in the JVM's zone.
    let local_ms = setup.now_ms + setup.jvm_zone.zone.offset_ms(setup.now_ms);
    let today = local_ms.div_euclid(DAY_MS);
    let this_year = Date::from_days(today).year;
    let mut formats = Vec::new();
    for source in sources.iter().map(|source| text::trim(source)) {
        let pattern = compile_pattern(INPUT_FORMAT, source, setup)?;
        let parser = Parser::new(&pattern, today)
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
