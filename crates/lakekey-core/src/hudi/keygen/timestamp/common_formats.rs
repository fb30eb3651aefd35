//! Suggests an input format for text that the configured formats do not match.

use std::sync::LazyLock;

use crate::java::date_pattern::{Parser, Pattern};
use crate::java::zone::Zone;

/// The first format that matches is suggested, so stricter formats come first.
static COMMON_FORMATS: LazyLock<Vec<(String, Parser)>> = LazyLock::new(|| {
    let times = [
        "HH:mm:ss",
        "HH:mm:ss.SSS",
        "HH:mm:ss.SSSSSS",
        "HH:mm:ss.SSSSSSSSS",
        "HH:mm",
    ];
    let mut formats = Vec::new();
    for date in [
        "yyyy-MM-dd",
        "yyyy/MM/dd",
        "MM/dd/yyyy",
        "dd/MM/yyyy",
        "dd-MM-yyyy",
        "dd.MM.yyyy",
    ] {
        formats.push(date.to_owned());
        let between: &[_] = if date == "yyyy-MM-dd" {
            &["'T'", " "]
        } else {
            &[" "]
        };
        for (between, time) in between
            .iter()
            .flat_map(|between| times.map(|time| (between, time)))
        {
            formats.extend(["", "Z", " Z"].map(|offset| format!("{date}{between}{time}{offset}")));
        }
    }
    let others = [
        "yyyyMMdd",
        "yyyyMMddHHmmss",
        "yyyyMMdd'T'HHmmssZ",
        "dd-MMM-yyyy",
        "dd MMM yyyy",
        "EEE MMM dd HH:mm:ss z yyyy",
    ];
    formats.extend(others.map(str::to_owned));
    let parser = |format: &str| Parser::new(&Pattern::compile(format).ok()?, 0).ok();
    formats
        .into_iter()
        .filter_map(|format| parser(&format).map(|parser| (format, parser)))
        .collect()
});

pub(super) fn fitting_format(text: &[u8]) -> Option<&'static str> {
    fitting_formats(text).next()
}

pub(crate) fn fitting_formats(text: &[u8]) -> impl Iterator<Item = &'static str> {
    /// 1900 to 2200. Joda would read `01-03-26` as the year 1.
    const LIKELY_MS: std::ops::Range<i64> = -2_208_988_800_000..7_258_118_400_000;
    let fits = move |(format, parser): &&(String, Parser)| {
        // Joda would also read a count of seconds as a date and most of a time.
        let fills_it =
            text.len() == format.len() || !format.bytes().all(|byte| byte.is_ascii_alphabetic());
        fills_it
            && parser
                .parse(text, &Zone::utc())
                .is_ok_and(|parsed| LIKELY_MS.contains(&parsed.instant_ms))
    };
    COMMON_FORMATS
        .iter()
        .filter(fits)
        .map(|(format, _)| format.as_str())
}
