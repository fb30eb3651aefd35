//! The time zones that a search tries: one for each distinct history of offsets in recent years.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use crate::java::gregorian::DAY_MS;
use crate::java::zone::Zone;

/// These come first, so that each represents the zones that have the same offsets.
const BEST_KNOWN: &str = "UTC America/New_York America/Chicago America/Denver America/Los_Angeles \
    Europe/London Europe/Berlin Europe/Athens Europe/Moscow Asia/Kolkata Asia/Shanghai Asia/Tokyo \
    Asia/Dubai Asia/Bangkok Asia/Karachi Asia/Dhaka Asia/Kathmandu America/Sao_Paulo \
    America/Bogota America/Phoenix Australia/Sydney Australia/Brisbane Pacific/Auckland \
    Pacific/Honolulu Africa/Johannesburg Africa/Lagos";

pub(super) fn distinct(now_ms: i64) -> Vec<String> {
    static ZONES: OnceLock<Vec<String>> = OnceLock::new();
    let find = || {
        let regions = Zone::joda_ids().filter(|id| id.contains('/') && !id.starts_with("Etc/"));
        let fixed = (-12..=14).map(|hours| format!("GMT{hours:+}"));
        let all = BEST_KNOWN.split(' ').chain(regions).map(str::to_owned);
        // Weekly, for three years.
        let instants: Vec<_> = (0..157).map(|week| now_ms - week * 7 * DAY_MS).collect();
        first_of_each(all.chain(fixed), &instants)
    };
    ZONES.get_or_init(find).clone()
}

/// One for each offset that is in force now.
pub(super) fn by_offset(now_ms: i64) -> Vec<String> {
    first_of_each(distinct(now_ms).into_iter(), &[now_ms])
}

fn first_of_each(ids: impl Iterator<Item = String>, instants: &[i64]) -> Vec<String> {
    let mut seen = BTreeSet::<Vec<_>>::new();
    let offsets = |zone: Zone| instants.iter().map(|ms| zone.offset_ms(*ms)).collect();
    ids.filter(|id| Zone::from_java_id(id).is_some_and(|zone| seen.insert(offsets(zone))))
        .collect()
}
