//! Catches misspelt option names, which Hudi would silently ignore.

use super::lookup::Properties;
use super::names::known_names;

/// Fails on a near miss of an option that affects keys. The writer has hundreds of other options,
/// so an unknown name alone is no error.
///
/// `has_extension` says that a user-defined generator is selected, which may keep its own options
/// under Hudi's prefixes.
pub(crate) fn check_spelling(options: &Properties, has_extension: bool) -> Result<(), String> {
    let names: Vec<_> = known_names().map(|name| (letters(&name), name)).collect();
    for option in options.keys() {
        if names.iter().any(|(_, name)| name == option) {
            continue;
        }
        let written = letters(option);
        let tolerance = if written.len() < 20 { 1 } else { 2 };
        let nearest = names
            .iter()
            .map(|(known, name)| (edit_distance(&written, known), name))
            .min_by_key(|(distance, _)| *distance);
        if let Some((distance, nearest)) = nearest
            && (distance <= tolerance || !has_extension && is_reserved(option))
        {
            return Err(format!(
                "Hudi has no option {option:?}; did you mean {nearest:?}?"
            ));
        }
    }
    Ok(())
}

/// A name that only lacks its prefix counts as a perfect match.
fn edit_distance(written: &str, known: &str) -> usize {
    if written.len() >= 12 && known.ends_with(written) {
        return 0;
    }
    strsim::damerau_levenshtein(written, known)
}

/// Whether the option has a prefix under which lakekey knows all of Hudi's options.
fn is_reserved(option: &str) -> bool {
    const IN_WRITE: [&str; 8] = [
        "recordkey",
        "partitionpath",
        "partition.",
        "partition_",
        "keygen",
        "hive_style",
        "urlencode",
        "url_encode",
    ];
    const IN_HOODIE: [&str; 4] = [
        "keygen.",
        "datasource.hive_style",
        "bucket.num",
        "index.bucket.num",
    ];
    let begins = |prefix, groups: &[&str]| {
        option
            .strip_prefix(prefix)
            .is_some_and(|rest| groups.iter().any(|group| rest.starts_with(group)))
    };
    option.starts_with("hoodie.") && option.contains(".keygen.timebased.")
        || begins("hoodie.datasource.write.", &IN_WRITE)
        || begins("hoodie.", &IN_HOODIE)
}

fn letters(name: &str) -> String {
    name.chars()
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}
