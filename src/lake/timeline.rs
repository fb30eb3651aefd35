//! Reads the commits of a Hudi table's timeline.

use std::collections::BTreeSet;

use futures_util::{StreamExt, TryStreamExt, stream};
use lakekey_core::hudi::timeline::Timeline;
use serde_json::Value;

use super::error::ReadError;
use super::objects::{CONCURRENT_REQUESTS, Objects};

/// How many instants the files of a timeline belong to.
pub(super) fn count_instants(names: &[&str]) -> usize {
    let times = names
        .iter()
        .filter_map(|name| name.split(['.', '_']).next());
    let times = times.filter(|time| time.parse::<u64>().is_ok());
    times.collect::<BTreeSet<_>>().len()
}

/// Reads the completed commits among the files `names` of the timeline's `folder`.
pub(super) async fn read_timeline(
    objects: &Objects,
    folder: &str,
    names: &[&str],
) -> Result<Timeline, ReadError> {
    let mut timeline = Timeline::new(names.iter().copied());
    let mut commits = stream::iter(timeline.commits().to_vec())
        .map(async |name| {
            let read = objects.read(&format!("{folder}/{name}")).await;
            read.map(|bytes| (name, bytes))
        })
        .buffered(CONCURRENT_REQUESTS);
    while let Some((name, bytes)) = commits.try_next().await? {
        // A missing commit was archived after the listing. Hudi reads an empty file as an empty
        // commit.
        if let Some(bytes) = bytes.filter(|bytes| !bytes.is_empty()) {
            let damaged = |why| {
                format!(
                    "the commit {} is damaged: {why}",
                    objects.location.join(folder).join(&name)
                )
            };
            timeline.enter(&name, &parse_commit(&bytes).map_err(damaged)?);
        }
    }
    Ok(timeline)
}

/// A commit is JSON up to table version 6, and an Avro container file in later versions.
fn parse_commit(bytes: &[u8]) -> Result<Value, Box<dyn std::error::Error>> {
    if !bytes.starts_with(b"Obj") {
        return Ok(serde_json::from_slice(bytes)?);
    }
    let record = apache_avro::Reader::new(bytes)?.next();
    Ok(record.ok_or("it holds no record")??.try_into()?)
}
