//! What the commits on a table's active timeline have written.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use jiff::civil::DateTime;
use jiff::tz::Offset;
use serde_json::Value;

use super::file_names::{BaseFileName, LogFileName, is_instant};
use crate::hudi::options::jvm_zone::JvmZone;
use crate::hudi::options::release::RELEASES;
use crate::hudi::options::table_config::stored_version;
use crate::hudi::table::HudiSettings;
use crate::java::zone::JdkZone;

/// The actions that write files. Compaction and clustering end as one of the first three.
const COMPLETED: [&str; 3] = ["commit", "deltacommit", "replacecommit"];
const PENDING: [&str; 4] = ["inflight", "compaction", "logcompaction", "clustering"];
/// The keys of Streamer's checkpoint: from table version 8 on, and before it.
const CHECKPOINT_KEYS: [&str; 2] = ["streamer.checkpoint.key.v2", "deltastreamer.checkpoint.key"];

/// The folder of the timeline, from the table's base path. Fails if the table's version is not
/// supported.
pub fn folder(table: &BTreeMap<String, String>) -> Result<String, String> {
    let version = stored_version(table).unwrap_or(0);
    let newest = RELEASES[RELEASES.len() - 1].table_version;
    if version > newest {
        return Err(format!(
            "it has table version {version}, and lakekey reads versions up to {newest}"
        ));
    }
    let own = table.get("hoodie.timeline.path");
    Ok(match version {
        ..8 => ".hoodie".into(),
        _ => format!(".hoodie/{}", own.map_or("timeline", String::as_str)),
    })
}

/// The time of an instant, which Hudi writes in its JVM's zone unless the table says otherwise.
pub fn instant_ms(instant: &str, settings: &HudiSettings) -> Option<i64> {
    let stated = settings
        .table
        .as_ref()?
        .get("hoodie.table.timeline.timezone");
    let is_utc = stated.is_some_and(|zone| zone == "UTC");
    let zone = JvmZone::new(settings.jvm_timezone.as_deref().filter(|_| !is_utc)).ok()?;
    let (seconds, millis) = instant.split_at_checked(14)?;
    let local = DateTime::strptime("%Y%m%d%H%M%S", seconds).ok()?;
    let local_ms = Offset::UTC.to_timestamp(local).ok()?.as_millisecond();
    Some(JdkZone::new(zone.zone).instant_ms(local_ms) + millis.parse().unwrap_or(0))
}

/// The bytes of a log file that one completed commit wrote.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LogWrite {
    pub instant: String,
    pub bytes: Range<u64>,
}

/// What the commits did to one partition.
#[derive(Default)]
pub(super) struct PartitionHistory {
    pub replaced_groups: BTreeSet<String>,
    /// The newest base file of each file group.
    pub base_files: BTreeMap<String, String>,
    pub log_files: BTreeMap<String, Vec<LogWrite>>,
}

#[derive(Default)]
pub struct Timeline {
    /// The oldest active instant. Older ones were archived, and so had completed.
    first: Option<String>,
    /// When each commit completed. Before table version 8 that is unknown, and its instant is here.
    completed: BTreeMap<String, String>,
    /// The files of the completed commits, in the order of their completion.
    commits: Vec<String>,
    partitions: BTreeMap<String, PartitionHistory>,
    checkpoint: Option<String>,
    /// The instant of the newest commit that is no table service.
    last_write: Option<String>,
}

impl Timeline {
    /// `names` are the files in the timeline's folder. Pass the metadata of each of
    /// [`Self::commits`] to [`Self::enter`] next.
    pub fn new<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        let mut timeline = Self::default();
        let mut commits = Vec::new();
        let mut instants = BTreeSet::new();
        let mut savepoints = BTreeSet::new();
        for name in names {
            let Some((times, state)) = name.split_once('.') else {
                continue;
            };
            let (instant, completion) = times.split_once('_').unwrap_or((times, times));
            let action = state.split('.').next().unwrap_or(state);
            if !is_instant(instant) {
                continue;
            } else if action == "savepoint" {
                savepoints.insert(instant);
            } else if COMPLETED.contains(&action) || PENDING.contains(&action) {
                instants.insert(instant);
            }
            if COMPLETED.contains(&state) {
                timeline.completed.insert(instant.into(), completion.into());
                commits.push((completion, name));
            }
        }
        commits.sort_unstable();
        timeline.commits = commits.iter().map(|(_, name)| (*name).into()).collect();
        // A savepoint can keep a commit on the timeline while later ones are archived.
        let first = instants.difference(&savepoints).next().or(instants.first());
        timeline.first = first.map(|instant| (*instant).into());
        timeline
    }

    pub fn commits(&self) -> &[String] {
        &self.commits
    }

    /// Applies the metadata of the next commit, whose file is called `name`.
    pub fn enter(&mut self, name: &str, commit: &Value) {
        let lists = |name| commit[name].as_object().into_iter().flatten();
        for (partition, ids) in lists("partitionToReplaceFileIds") {
            let ids = ids.as_array().into_iter().flatten();
            let history = self.partitions.entry(partition.trim_matches('/').into());
            let groups = &mut history.or_default().replaced_groups;
            groups.extend(ids.filter_map(Value::as_str).map(str::to_owned));
        }
        let instant = name.split(['.', '_']).next().unwrap_or(name);
        let stats = lists("partitionToWriteStats").filter_map(|(_, stats)| stats.as_array());
        for stat in stats.flatten() {
            self.enter_write(instant, stat);
        }
        let operation = commit["operationType"].as_str();
        if !matches!(operation, Some("COMPACT" | "LOG_COMPACT" | "CLUSTER")) {
            self.last_write = self.last_write.take().max(Some(instant.into()));
        }
        let mut checkpoints = CHECKPOINT_KEYS
            .iter()
            .filter_map(|key| commit["extraMetadata"][key].as_str());
        if let Some(checkpoint) = checkpoints.find(|text| !text.is_empty()) {
            self.checkpoint = Some(checkpoint.into());
        }
    }

    fn enter_write(&mut self, instant: &str, stat: &Value) {
        let path = stat["path"].as_str().unwrap_or_default();
        let (partition, name) = path.rsplit_once('/').unwrap_or(("", path));
        let number = |name: &str| stat[name].as_u64().unwrap_or(0);
        if let Some(file) = BaseFileName::parse(name) {
            let history = self.partitions.entry(partition.into()).or_default();
            let known = history.base_files.get(file.group);
            let known = known.and_then(|name| BaseFileName::parse(name));
            if known.is_none_or(|known| known.instant < file.instant) {
                history.base_files.insert(file.group.into(), name.into());
            }
        } else if LogFileName::parse(name).is_some()
            // A commit also lists the leftovers of its retried tasks, with no records.
            && (number("numWrites") > 0 || number("numDeletes") > 0)
        {
            let history = self.partitions.entry(partition.into()).or_default();
            let writes = history.log_files.entry(name.into()).or_default();
            writes.push(LogWrite {
                instant: instant.into(),
                bytes: number("logOffset")..number("fileSizeInBytes"),
            });
        }
    }

    /// The instant of the newest commit that wrote events.
    pub fn last_write(&self) -> Option<&str> {
        self.last_write.as_deref()
    }

    /// Streamer's newest checkpoint. The commits of table services have none.
    pub fn checkpoint(&self) -> Option<&str> {
        self.checkpoint.as_deref()
    }

    /// The partitions that the commits wrote files to.
    pub fn partitions(&self) -> impl Iterator<Item = &str> {
        let written = self.partitions.iter();
        written
            .filter(|(_, history)| !history.base_files.is_empty() || !history.log_files.is_empty())
            .map(|(name, _)| name.as_str())
    }

    pub(super) fn history(&self, partition: &str) -> Option<&PartitionHistory> {
        self.partitions.get(partition)
    }

    pub(super) fn is_committed(&self, instant: &str) -> bool {
        self.completed.contains_key(instant) || self.is_archived(instant)
    }

    pub(super) fn is_archived(&self, instant: &str) -> bool {
        self.first.as_deref().is_some_and(|first| instant < first)
    }

    /// When an instant completed, if the timeline says so, and else the instant itself.
    pub(super) fn completion<'a>(&'a self, instant: &'a str) -> &'a str {
        self.completed.get(instant).map_or(instant, String::as_str)
    }
}
