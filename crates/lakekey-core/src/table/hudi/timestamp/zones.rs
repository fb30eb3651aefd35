//! The zone options, and the writer JVM's zone that Hudi falls back on.

use crate::java::text;
use crate::java::zone::{JdkZone, Zone};
use crate::table::hudi::Setup;
use crate::table::hudi::options::{INPUT_ZONE, OUTPUT_ZONE, ZONE};

#[derive(Clone)]
pub(in crate::table::hudi) struct JvmZone {
    pub zone: Zone,
    stated: bool,
}

impl JvmZone {
    pub(in crate::table::hudi) fn new(id: Option<&str>) -> Result<Self, String> {
        let Some(id) = id else {
            return Ok(Self {
                zone: Zone::utc(),
                stated: false,
            });
        };
        if matches!(id, "EST" | "MST" | "AST") {
            return Err(format!(
                "[hudi] jvm_timezone is {id:?}, which the JDK and Joda-Time may read as different zones. \
                 Give a region, such as America/New_York, or an offset, such as GMT-5"
            ));
        }
        Ok(Self {
            zone: resolve("[hudi] jvm_timezone", id)?,
            stated: true,
        })
    }
}

impl Setup<'_> {
    /// The JVM's zone, for a use that `usage` begins a sentence about.
    pub(in crate::table::hudi) fn rely_on_jvm_zone(&mut self, usage: &str) -> Zone {
        let zone = self.jvm_zone.zone.clone();
        self.warn(if self.jvm_zone.stated {
            format!("{usage} in the writer JVM's time zone, so keys or paths change if a writer runs anywhere but in {}", zone.id())
        } else {
            format!("{usage} in the writer JVM's time zone. lakekey assumes UTC; state the zone with [hudi] jvm_timezone")
        });
        self.warn_of_changed_rules(&zone);
        zone
    }

    /// The input and output zones. `timezone` replaces both, even when it is blank.
    pub(super) fn zones(&mut self) -> Result<(Option<Zone>, Option<Zone>), String> {
        let Some(shared) = self.options.get(ZONE) else {
            return Ok((self.zone(INPUT_ZONE)?, self.zone(OUTPUT_ZONE)?));
        };
        for option in [INPUT_ZONE, OUTPUT_ZONE] {
            if self.options.get(option).is_some_and(|id| id != shared) {
                self.warn(format!("Hudi ignores {option}, because {ZONE} is set"));
            }
        }
        let zone = self.zone(ZONE)?;
        Ok((zone.clone(), zone))
    }

    fn zone(&mut self, option: &str) -> Result<Option<Zone>, String> {
        let Some(id) = self
            .options
            .get(option)
            .filter(|id| !text::trim(id).is_empty())
        else {
            return Ok(None);
        };
        let zone = resolve(option, id)?;
        if let Some(region) = Zone::short_id_meaning(id) {
            self.warn(format!("{option} is {id:?}, which Hudi reads as {region}, with any daylight saving that has"));
        }
        if id.starts_with("Etc/GMT") && zone.offset_ms(0) != 0 {
            let offset = Zone::fixed(zone.offset_ms(0)).id();
            self.warn(format!(
                "{option} is {id:?}, which is the offset {offset}: the sign in such ids is reversed"
            ));
        }
        self.warn_of_changed_rules(&zone);
        Ok(Some(zone))
    }

    fn warn_of_changed_rules(&mut self, zone: &Zone) {
        if JdkZone::new(zone.clone()).differs_from_joda(self.now_ms) {
            self.warn(format!(
                "the clocks of {} have changed since Joda-Time 2.12.5, which Spark 3.5 ships. lakekey \
                 keeps that version's rules, as such a writer does; one with a newer joda-time jar \
                 may disagree. A fixed offset, such as GMT+5, is the same everywhere",
                zone.id()
            ));
        }
    }
}

fn resolve(option: &str, id: &str) -> Result<Zone, String> {
    Zone::from_java_id(id).ok_or_else(|| {
        let effect = if id.starts_with("SystemV/") || id == "America/Coyhaique" { "refuse it" } else { "read it as GMT (UTC) without a word" };
        let advice = match suggestion(id) {
            Some(known) => format!("Did you mean {known}?"),
            None => "Give a region, such as Asia/Kolkata, or an offset, such as GMT+5:30.".into(),
        };
        format!(
            "{option} is {id:?}, which is not a time zone id that Hudi knows, so it would {effect}. \
             {advice} If a table was already written with this value, its zone is UTC"
        )
    })
}

fn suggestion(id: &str) -> Option<String> {
    let bare = id.trim_matches(|c: char| c.is_whitespace() || "\"'".contains(c));
    let offset = format!("GMT{}", bare.trim_start_matches(char::is_alphabetic));
    if offset != "GMT" && Zone::from_java_id(&offset).is_some() {
        return Some(offset);
    }
    crate::text::slips(bare, Zone::joda_ids())
        .filter(|(distance, known)| {
            *distance <= known.len() / 5 && Zone::from_java_id(known).is_some()
        })
        .min()
        .map(|(_, known)| known.to_owned())
}
