//! The partition path.

use super::error::KeyError;
use super::field_formatter::{DEFAULT_PARTITION, FieldFormatter};
use super::path_escapes::{dashes_to_slashes, escape};
use super::timestamp::formatter::TimestampFormatter;
use crate::hudi::options::keygen_type::KeyGeneratorType;
use crate::hudi::options::lookup::tidy_list;
use crate::hudi::options::mode::KeyGenMode;
use crate::hudi::options::names::{
    HIVE_STYLE, PATH_FIELDS, SLASH_DATES, TIMESTAMP_TYPE, URL_ENCODE,
};
use crate::hudi::options::release::{Release, SlashDates};
use crate::hudi::options::setup::Setup;
use crate::hudi::options::slots::{Role, Slot};
use crate::java::text;
use crate::table::Keys;
use crate::table::event_time::Window;
use crate::value::Fields;

/// How a path is built. An option that has no effect on these segments is stored as off, so that
/// equivalent settings compare equal.
pub(crate) struct PartitionPath {
    pub segments: Vec<Segment>,
    pub hive_style: bool,
    pub url_encode: bool,
    pub slashes: SlashDates,
    pub timestamps: Option<TimestampFormatter>,
}

pub(crate) struct Segment {
    pub slot: Slot,
    pub is_time: bool,
}

impl PartitionPath {
    pub(crate) fn new(kind: KeyGeneratorType, setup: &mut Setup<'_>) -> Result<Self, String> {
        let mut segments = Vec::new();
        for (name, role) in read_fields(kind, setup)? {
            if name.is_empty() || name.contains(':') || text::trim(name) != name {
                setup.warn(format!(
                    "{PATH_FIELDS}: the {} generator looks for a field named exactly {name:?}, and \
                     files records that lack it under one default path. Spaces count, and only the \
                     Custom generator takes field:TYPE",
                    kind.label()
                ));
            }
            segments.push(Segment {
                slot: setup.slots.add(name, role),
                is_time: role == Role::Timestamp,
            });
        }
        let has_time = segments.iter().any(|segment| segment.is_time);
        if !has_time && setup.options.get(TIMESTAMP_TYPE).is_some() {
            setup.warn(format!(
                "the hoodie.keygen.timebased options have no effect on this {} generator. They need \
                 the TimestampBased generator, which Hudi never infers, or a field:TIMESTAMP in the Custom one",
                kind.label()
            ));
        }
        let hive_style = setup.flag(HIVE_STYLE) && !segments.is_empty();
        Ok(Self {
            hive_style,
            url_encode: setup.flag(URL_ENCODE) && !segments.is_empty(),
            slashes: match setup.mode {
                KeyGenMode::SparkRows => row_writer_slashes(&segments, hive_style, setup)?,
                _ => read_slashes(kind, &segments, hive_style, setup),
            },
            timestamps: has_time
                .then(|| TimestampFormatter::new(setup))
                .transpose()?,
            segments,
        })
    }

    #[inline]
    pub(crate) fn push(
        &self,
        fields: &impl Fields,
        window: Window,
        formatter: &FieldFormatter,
        out: &mut Keys,
    ) -> Result<(), KeyError> {
        for (i, Segment { slot, is_time }) in self.segments.iter().enumerate() {
            let path = &mut out.partition_path;
            if i > 0 {
                path.push('/');
            }
            if self.hive_style {
                path.push_str(&slot.name);
                path.push('=');
            }
            let start = path.len();
            let field = fields.get(slot.index);
            if let Some(timestamps) = self.timestamps.as_ref().filter(|_| *is_time) {
                timestamps.push(&slot.name, field, window, formatter, out)?;
                if self.url_encode {
                    escape(&mut out.partition_path, start);
                }
                continue;
            }
            formatter.push(&slot.name, field, path)?;
            if path.len() == start {
                path.push_str(DEFAULT_PARTITION);
                out.default_partition = true;
                continue;
            }
            if self.url_encode {
                escape(path, start);
            } else {
                out.slash_in_value |= path.as_bytes()[start..].contains(&b'/');
            }
            if self.slashes != SlashDates::Ignored {
                dashes_to_slashes(path, start, self.slashes);
            }
        }
        Ok(())
    }

    /// The path with each value as `{field}`.
    pub(crate) fn describe(&self) -> String {
        if self.segments.is_empty() {
            return "none".into();
        }
        let segments = self.segments.iter().map(|Segment { slot, is_time }| {
            let label = if self.hive_style {
                format!("{}=", slot.name)
            } else {
                String::new()
            };
            let time = self
                .timestamps
                .as_ref()
                .filter(|_| *is_time)
                .map(TimestampFormatter::describe);
            format!(
                "{label}{{{}{}}}",
                slot.name,
                time.map(|time| format!(": {time}")).unwrap_or_default()
            )
        });
        let encoded = if self.url_encode { " URL-encoded" } else { "" };
        segments.collect::<Vec<_>>().join("/") + encoded
    }
}

fn read_fields<'a>(
    kind: KeyGeneratorType,
    setup: &mut Setup<'a>,
) -> Result<Vec<(&'a str, Role)>, String> {
    let setting = setup.options.get(PATH_FIELDS);
    if matches!(
        kind,
        KeyGeneratorType::Nonpartitioned | KeyGeneratorType::GlobalDelete
    ) {
        if kind == KeyGeneratorType::Nonpartitioned
            && setting.is_some_and(|fields| !fields.is_empty())
        {
            setup.warn(format!(
                "the Nonpartitioned generator ignores {PATH_FIELDS}"
            ));
        }
        return Ok(Vec::new());
    }
    let label = kind.label();
    let needs_field = || {
        format!(
            "the {label} generator needs {PATH_FIELDS}; for a table without partitions, use the Nonpartitioned one"
        )
    };
    let setting = setting.ok_or_else(needs_field)?;
    match kind {
        KeyGeneratorType::Complex => Ok(tidy_list(setting)
            .into_iter()
            .map(|name| (name, Role::Partition))
            .collect()),
        KeyGeneratorType::Custom => match text::split(setting, ',')
            .map(text::trim)
            .collect::<Vec<_>>()[..]
        {
            [""] => Ok(Vec::new()),
            [] if !setup.release.only_commas => Err(format!(
                "{PATH_FIELDS} is {setting:?}; for a table without partitions, leave it empty"
            )),
            ref entries => entries.iter().copied().map(typed_field).collect(),
        },
        _ if setting.is_empty() => Err(needs_field()),
        _ if setting.contains(',') => Err(format!(
            "{PATH_FIELDS} is {setting:?}, but the {label} generator takes one field. For several, \
             use the Complex generator, or the Custom one with field:SIMPLE and field:TIMESTAMP"
        )),
        KeyGeneratorType::Timestamp => Ok(vec![(setting, Role::Timestamp)]),
        _ => Ok(vec![(setting, Role::Partition)]),
    }
}

fn typed_field(entry: &str) -> Result<(&str, Role), String> {
    match text::split(entry, ':').collect::<Vec<_>>()[..] {
        [name, kind] if kind.eq_ignore_ascii_case("SIMPLE") => Ok((name, Role::Partition)),
        [name, kind] if kind.eq_ignore_ascii_case("TIMESTAMP") => Ok((name, Role::Timestamp)),
        [""] => Err(format!(
            "{PATH_FIELDS} has a blank entry, which the Custom generator refuses"
        )),
        _ => {
            let name = entry.split(':').next().unwrap_or(entry);
            Err(format!(
                "{PATH_FIELDS}: the Custom generator needs a type after each field, with no space. \
                 For {entry:?}, write {name}:SIMPLE for the value as it is, or {name}:TIMESTAMP for a formatted time"
            ))
        }
    }
}

fn read_slashes(
    kind: KeyGeneratorType,
    segments: &[Segment],
    hive_style: bool,
    setup: &mut Setup<'_>,
) -> SlashDates {
    if !setup.flag(SLASH_DATES) {
        return SlashDates::Ignored;
    }
    let applies = segments.iter().any(|segment| !segment.is_time)
        && (kind == KeyGeneratorType::Custom || segments.len() == 1);
    if setup.release.slashes == SlashDates::Ignored {
        let since = Release::first(|release| release.slashes != SlashDates::Ignored);
        setup.warn(format!(
            "Hudi {} ignores {SLASH_DATES}, which came in {since}; dashes stay dashes",
            setup.release.name
        ));
    } else if !applies {
        setup.warn(format!(
            "{SLASH_DATES} has no effect on formatted times, or on a Complex path of several fields"
        ));
        return SlashDates::Ignored;
    } else if hive_style {
        setup.warn(format!("{SLASH_DATES} with {HIVE_STYLE} gives paths such as day=2026/01/05, which Hive cannot read"));
    }
    setup.release.slashes
}

/// Spark's row writer never turns a dash into a slash. In 1.2.0 it fails where it tries to.
fn row_writer_slashes(
    segments: &[Segment],
    hive_style: bool,
    setup: &mut Setup<'_>,
) -> Result<SlashDates, String> {
    let applies = setup.flag(SLASH_DATES) && segments.iter().any(|segment| !segment.is_time);
    let name = setup.release.name;
    match setup.release.slashes {
        _ if !applies => {}
        SlashDates::Always if !hive_style => {
            return Err(format!(
                "with {SLASH_DATES}, Spark's row writer fails on every record in Hudi {name}"
            ));
        }
        SlashDates::Guarded => {
            return Err(format!(
                "lakekey has not been able to check what Spark's row writer makes of {SLASH_DATES} in Hudi {name}"
            ));
        }
        _ => setup.warn(format!(
            "Spark's row writer ignores {SLASH_DATES} here; dashes stay dashes"
        )),
    }
    Ok(SlashDates::Ignored)
}
