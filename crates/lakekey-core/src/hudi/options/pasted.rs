//! Options that were pasted with the syntax of a shell, SQL or a program. Hudi takes that syntax
//! for part of the name or the value.

use super::lookup::Properties;
use super::names::{INPUT_DELIMITER, known_names};

/// A warning for each such option that affects keys.
pub(crate) fn warnings(options: &Properties) -> Vec<String> {
    let known: Vec<_> = known_names().collect();
    let mut warnings = Vec::new();
    for (name, value) in options {
        if known.contains(name) {
            // The delimiter is a regular expression, so any character may be intended.
            let stray = stray_syntax(name, value).filter(|_| !is_delimiter(name));
            warnings.extend(stray.map(|stray| {
                format!("{name} is {value:?}, and Hudi takes {stray} as part of the value")
            }));
        } else if let Some(meant) = known
            .iter()
            .filter(|known| name.contains(*known) || value.contains(*known))
            .max_by_key(|known| known.len())
            .filter(|_| !name.starts_with("hoodie."))
        {
            warnings.push(format!(
                "Hudi reads the line that mentions {meant} as an option named {name:?}, and \
                 ignores it; write it as {meant}=VALUE"
            ));
        }
    }
    warnings
}

fn is_delimiter(name: &str) -> bool {
    INPUT_DELIMITER.rsplit('.').next() == name.rsplit('.').next()
}

fn stray_syntax(name: &str, value: &str) -> Option<&'static str> {
    let value = value.trim_end();
    // Single quotes mark literal text in a date format, so only a wholly quoted one is suspect.
    let is_quoted = match name.ends_with("dateformat") {
        true => {
            value.starts_with('\'') && value.ends_with('\'') && value.matches('\'').count() == 2
        }
        false => value.contains('\''),
    };
    if is_quoted || value.contains(['"', '`', '“', '”', '‘', '’']) {
        Some("the quotes")
    } else if [" #", " //", " --"].iter().any(|mark| value.contains(mark)) {
        Some("the comment")
    } else if value.ends_with([';', '\\', ')'])
        || (value.ends_with(',') && !name.ends_with("field"))
    {
        Some("the last character")
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hudi::options::names::{OUTPUT_FORMAT, PATH_FIELDS, ZONE};

    fn warning(name: &str, value: &str) -> Option<String> {
        warnings(&[(name.into(), value.into())].into()).pop()
    }

    #[test]
    fn names_the_syntax_that_came_along() {
        let flag = format!("{PATH_FIELDS}=country");
        let call = format!(".option(\"{PATH_FIELDS}\",");
        for (name, value, phrase) in [
            (PATH_FIELDS, "\"country\"", "the quotes"),
            (PATH_FIELDS, "'country',", "the quotes"),
            (PATH_FIELDS, "country # by market", "the comment"),
            (PATH_FIELDS, "country;", "the last character"),
            (ZONE, "UTC \\", "the last character"),
            (OUTPUT_FORMAT, "'yyyy/MM/dd'", "the quotes"),
            (OUTPUT_FORMAT, "yyyy/MM/dd,", "the last character"),
            (
                "hoodie.deltastreamer.keygen.timebased.output.dateformat",
                "\"yyyy\"",
                "the quotes",
            ),
            ("--hoodie-conf", &flag, "named \"--hoodie-conf\""),
            ("SET", &flag, "named \"SET\""),
            (&call, "\"country\")", "ignores it"),
        ] {
            let warning = warning(name, value).unwrap_or_default();
            assert!(warning.contains(phrase), "{name}={value}: {warning}");
        }
    }

    #[test]
    fn leaves_alone_what_is_meant() {
        for (name, value) in [
            (PATH_FIELDS, "country:SIMPLE,at:TIMESTAMP"),
            (OUTPUT_FORMAT, "'year='yyyy'/month='MM'/'"),
            (INPUT_DELIMITER, ";"),
            ("hoodie.streamer.transformer.sql", "SELECT 'x' FROM <SRC>;"),
        ] {
            assert_eq!(warning(name, value), None);
        }
    }
}
