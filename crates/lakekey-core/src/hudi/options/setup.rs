//! The state that a table's parts share while they are built from the options.

use super::jvm_zone::JvmZone;
use super::lookup::{Options, tidy_list};
use super::mode::KeyGenMode;
use super::names::{KEY_FIELDS, NAMES};
use super::release::{Release, SingleFieldKey};
use super::slots::FieldSlots;
use super::writer::Writer;
use crate::java::text;
use crate::java::zone::{JdkZone, Zone};

pub(crate) struct Setup<'a> {
    pub release: &'static Release,
    pub writer: Writer,
    pub mode: KeyGenMode,
    pub single_field_key: SingleFieldKey,
    pub options: Options<'a>,
    pub jvm_zone: JvmZone,
    pub now_ms: i64,
    pub slots: FieldSlots,
    pub warnings: Vec<String>,
}

impl Setup<'_> {
    pub(crate) fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// Warns of values that end in a blank, which writers treat differently and editors do not
    /// show.
    pub(crate) fn warn_of_trailing_blanks(&mut self) {
        for name in NAMES {
            if let Some(value) = self.options.get(name).filter(|v| v.ends_with([' ', '\t'])) {
                self.warn(format!(
                    "{name} is {value:?}, and the blank at its end counts. Hudi Streamer drops it \
                     from a --props file; remove it, unless the writer keeps it"
                ));
            }
        }
    }

    pub(crate) fn flag(&mut self, name: &str) -> bool {
        let value = self.options.get(name).unwrap_or("false");
        if !text::is_true(value) && !value.eq_ignore_ascii_case("false") {
            self.warn(format!("{name} is {value:?}, which Hudi reads as false"));
        }
        text::is_true(value)
    }

    /// Returns the JVM's zone, and warns that results depend on it. `usage` begins the warning.
    pub(crate) fn rely_on_jvm_zone(&mut self, usage: &str) -> Zone {
        let zone = self.jvm_zone.zone.clone();
        self.warn(if self.jvm_zone.stated {
            format!("{usage} in the writer JVM's time zone, so keys or paths change if a writer runs anywhere but in {}", zone.id())
        } else {
            format!("{usage} in the writer JVM's time zone. lakekey assumes UTC; state the zone with [hudi] jvm_timezone")
        });
        self.warn_of_changed_rules(&zone);
        zone
    }

    pub(crate) fn warn_of_changed_rules(&mut self, zone: &Zone) {
        if JdkZone::new(zone.clone()).differs_from_joda(self.now_ms) {
            self.warn(format!(
                "the clocks of {} have changed since Joda-Time 2.12.5, which Spark 3.5 ships. lakekey \
                 keeps that version's rules, as such a writer does; one with a newer joda-time jar \
                 may disagree. A fixed offset, such as GMT+5, is the same everywhere",
                zone.id()
            ));
        }
    }

    /// The number of key fields, as Hudi counts them when it selects a key generator.
    pub(crate) fn counted_key_fields(&self) -> usize {
        let list = self.options.get(KEY_FIELDS).unwrap_or_default();
        if self.release.tidies_key_list {
            tidy_list(list).len()
        } else {
            text::split(list, ',').count()
        }
    }
}
