//! Which generator the options ask for: by class, else by type, else as Spark's factory infers.
//! Spark's data source skips the type, and Flink has rules of its own.

use super::options::{CLASS, KEY_FIELDS, PATH_FIELDS, TYPE, tidy_list};
use super::{Extensions, Route, Setup};
use crate::java::text;

const PACKAGE: &str = "org.apache.hudi.keygen.";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Simple,
    Complex,
    Timestamp,
    Custom,
    Nonpartitioned,
    GlobalDelete,
}

/// Each kind with its type and its two classes. Spark's class hands Avro records to the other.
#[rustfmt::skip]
const KINDS: [(Kind, &str, [&str; 2]); 6] = [
    (Kind::Simple, "SIMPLE", ["SimpleKeyGenerator", "SimpleAvroKeyGenerator"]),
    (Kind::Complex, "COMPLEX", ["ComplexKeyGenerator", "ComplexAvroKeyGenerator"]),
    (Kind::Timestamp, "TIMESTAMP", ["TimestampBasedKeyGenerator", "TimestampBasedAvroKeyGenerator"]),
    (Kind::Custom, "CUSTOM", ["CustomKeyGenerator", "CustomAvroKeyGenerator"]),
    (Kind::Nonpartitioned, "NON_PARTITION", ["NonpartitionedKeyGenerator", "NonpartitionedAvroKeyGenerator"]),
    (Kind::GlobalDelete, "GLOBAL_DELETE", ["GlobalDeleteKeyGenerator", "GlobalAvroDeleteKeyGenerator"]),
];

impl Kind {
    pub(super) fn from_class(class: &str) -> Option<Self> {
        let name = class.strip_prefix(PACKAGE)?;
        KINDS
            .iter()
            .find(|(_, _, classes)| classes.contains(&name))
            .map(|row| row.0)
    }

    pub(super) fn from_type(name: &str) -> Option<Self> {
        KINDS
            .iter()
            .find(|(_, own, _)| own.eq_ignore_ascii_case(name))
            .map(|row| row.0)
    }

    pub(super) fn class(self) -> String {
        format!("{PACKAGE}{}", KINDS[self as usize].2[0])
    }

    pub(super) fn avro_class(self) -> String {
        format!("{PACKAGE}{}", KINDS[self as usize].2[1])
    }

    pub(super) fn label(self) -> &'static str {
        KINDS[self as usize].2[0].trim_end_matches("KeyGenerator")
    }
}

pub(super) enum Choice<'a> {
    BuiltIn(Kind),
    Extension(&'a str),
}

pub(super) fn choose<'a>(
    setup: &mut Setup<'a>,
    extensions: &Extensions,
) -> Result<Choice<'a>, String> {
    let by_class = match setup.options.non_empty(CLASS) {
        Some(class) if extensions.has(class) => {
            return match setup.route {
                Route::Direct => Ok(Choice::Extension(class)),
                route => Err(format!(
                    "lakekey gives {class} each Avro record as it stands, not as it comes{}; set \
                     [hudi] writer = \"avro\", and allow for the writer in the generator",
                    route.describe()
                )),
            };
        }
        Some(class) => Some(Kind::from_class(class).ok_or_else(|| unknown_class(class))?),
        None => None,
    };
    let kind = match (by_class, setup.options.non_empty(TYPE)) {
        _ if setup.route.is_flink() => setup.flink_kind(by_class)?,
        (Some(kind), _) => kind,
        (None, Some(name)) if setup.route.is_spark() => {
            let kind = infer(setup)?;
            if Kind::from_type(name) != Some(kind) {
                setup.warn(format!(
                    "Spark ignores {TYPE}, which is {name:?}, and infers the {} generator; for another, set {CLASS}",
                    kind.label()
                ));
            }
            kind
        }
        (None, Some(name)) => Kind::from_type(name).ok_or_else(|| {
            format!(
                "{TYPE} is {name:?}; it must be one of {}",
                KINDS.map(|row| row.1).join(", ")
            )
        })?,
        (None, None) => infer(setup)?,
    };
    Ok(Choice::BuiltIn(kind))
}

fn infer(setup: &Setup<'_>) -> Result<Kind, String> {
    let Some(path) = setup.options.non_empty(PATH_FIELDS) else {
        return Ok(Kind::Nonpartitioned);
    };
    let entries: Vec<_> = text::split(path, ',').collect();
    if setup.release.infers_custom && entries.is_empty() {
        return Err(format!(
            "{PATH_FIELDS} is {path:?}; for a table without partitions, leave it empty"
        ));
    }
    let kind = if setup.release.infers_custom && entries[0].contains(':') {
        Kind::Custom
    } else if entries.len() == 1 && counted_key_fields(setup) <= 1 {
        Kind::Simple
    } else {
        Kind::Complex
    };
    Ok(kind)
}

/// The number of key fields that Hudi goes by when it picks a generator.
pub(super) fn counted_key_fields(setup: &Setup<'_>) -> usize {
    let list = setup.options.get(KEY_FIELDS).unwrap_or_default();
    if setup.release.tidies_key_list {
        tidy_list(list).len()
    } else {
        text::split(list, ',').count()
    }
}

fn unknown_class(class: &str) -> String {
    let name = class.rsplit('.').next().unwrap_or(class);
    let hint = crate::text::slips(name, KINDS.iter().flat_map(|row| row.2))
        .min()
        .filter(|(distance, _)| *distance <= 2)
        .map(|(_, known)| format!(" Did you mean {PACKAGE}{known}?"))
        .unwrap_or_default();
    format!(
        "{CLASS} is {class:?}, which is none of Hudi's six key generators.{hint} lakekey runs no \
         Java: to use a generator of your own, port it to the KeyGenerator trait as \
         docs/how-to/custom-generator.md and examples/custom_generator.rs show"
    )
}
