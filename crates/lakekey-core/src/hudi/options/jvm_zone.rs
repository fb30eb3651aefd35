//! Time zone ids, and the zone of the writer's JVM, on which Hudi falls back.

use crate::java::zone::Zone;

#[derive(Clone)]
pub(crate) struct JvmZone {
    pub zone: Zone,
    /// Whether `[hudi] jvm_timezone` is set. If not, the zone is assumed to be UTC.
    pub stated: bool,
}

impl JvmZone {
    pub(crate) fn new(id: Option<&str>) -> Result<Self, String> {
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
            zone: resolve_zone("[hudi] jvm_timezone", id)?,
            stated: true,
        })
    }
}

pub(crate) fn resolve_zone(option: &str, id: &str) -> Result<Zone, String> {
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
    crate::text::edit_distances(bare, Zone::joda_ids())
        .filter(|(distance, known)| {
            *distance <= known.len() / 5 && Zone::from_java_id(known).is_some()
        })
        .min()
        .map(|(_, known)| known.to_owned())
}
