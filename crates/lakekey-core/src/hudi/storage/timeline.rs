//! Which files of a table are live, by the names and the commits on its active timeline.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::hudi::options::release::RELEASES;

/// Marks a folder as a partition.
const PARTITION_MARKER: &str = ".hoodie_partition_metadata";
/// The actions that write files. Compaction and clustering end as one of the first three.
const COMPLETED: [&str; 3] = ["commit", "deltacommit", "replacecommit"];
const PENDING: [&str; 4] = ["inflight", "compaction", "logcompaction", "clustering"];
/// The keys of Streamer's checkpoint: from table version 8 on, and before it.
const CHECKPOINT_KEYS: [&str; 2] = ["streamer.checkpoint.key.v2", "deltastreamer.checkpoint.key"];
/// The base files of this instant hold only Hudi's own columns.
const BOOTSTRAP: &str = "00000000000001";

/// The folder of the timeline, from the table's base path.
pub fn folder(table: &BTreeMap<String, String>) -> Result<String, String> {
    let number = |name: &str| table.get(name)?.trim().parse::<u32>().ok();
    let version = number("hoodie.table.version").unwrap_or(0);
    let newest = RELEASES[RELEASES.len() - 1].table_version;
    if version > newest {
        return Err(format!(
            "it has table version {version}, and lakekey reads timelines up to version {newest}"
        ));
    }
    let own = table.get("hoodie.timeline.path");
    Ok(match version {
        ..8 => ".hoodie".into(),
        _ => format!(".hoodie/{}", own.map_or("timeline", String::as_str)),
    })
}

/// `FILE-ID_WRITE-TOKEN_INSTANT.FORMAT`
struct BaseFile<'a> {
    group: &'a str,
    instant: &'a str,
    format: &'a str,
}

impl<'a> BaseFile<'a> {
    fn parse(name: &'a str) -> Option<Self> {
        let (stem, format) = name.rsplit_once('.').filter(|_| !name.starts_with('.'))?;
        let (group, _) = stem.split_once('_')?;
        let (_, instant) = stem.rsplit_once('_')?;
        let is_base = is_instant(instant) && ["parquet", "orc", "hfile", "lance"].contains(&format);
        is_base.then_some(Self {
            group,
            instant,
            format,
        })
    }
}

/// The file group and the instant of `.FILE-ID_INSTANT.log.VERSION_WRITE-TOKEN`.
fn log_file(name: &str) -> Option<(&str, &str)> {
    let (stem, rest) = name.strip_prefix('.')?.split_once(".log.")?;
    // Hadoop's checksum files and change logs hold no rows of the table.
    stem.rsplit_once('_')
        .filter(|_| !rest.ends_with(".crc") && !rest.ends_with(".cdc"))
}

fn is_instant(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The live files of one partition.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct LiveFiles {
    pub parquet_files: Vec<String>,
    /// Base files that a commit wrote, and that are not there.
    pub missing_files: Vec<String>,
    /// Base files in another format, or with their columns elsewhere.
    pub foreign_files: Vec<String>,
    pub log_files: u64,
}

#[derive(Default)]
pub struct Timeline {
    /// The oldest active instant. Older ones were archived, and so had completed.
    first: Option<String>,
    completed: BTreeSet<String>,
    /// The files of the completed commits, in the order of their completion.
    commits: Vec<String>,
    /// The ids of replaced file groups, by partition.
    replaced: BTreeMap<String, BTreeSet<String>>,
    /// By partition and file group, the newest base file that these commits wrote.
    written: BTreeMap<String, BTreeMap<String, String>>,
    checkpoint: Option<String>,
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
                timeline.completed.insert(instant.into());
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

    /// Applies the metadata of the next commit.
    pub fn enter(&mut self, commit: &Value) {
        let lists = |name| commit[name].as_object().into_iter().flatten();
        for (partition, ids) in lists("partitionToReplaceFileIds") {
            let ids = ids
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str);
            let groups = self.replaced.entry(partition.trim_matches('/').into());
            groups.or_default().extend(ids.map(str::to_owned));
        }
        let stats = lists("partitionToWriteStats").filter_map(|(_, stats)| stats.as_array());
        for path in stats.flatten().filter_map(|stat| stat["path"].as_str()) {
            let (partition, name) = path.rsplit_once('/').unwrap_or(("", path));
            let Some(file) = BaseFile::parse(name) else {
                continue;
            };
            let groups = self.written.entry(partition.into()).or_default();
            let known = groups
                .get(file.group)
                .and_then(|name| BaseFile::parse(name));
            if known.is_none_or(|known| known.instant < file.instant) {
                groups.insert(file.group.into(), name.into());
            }
        }
        let mut checkpoints = CHECKPOINT_KEYS
            .iter()
            .filter_map(|key| commit["extraMetadata"][key].as_str());
        if let Some(checkpoint) = checkpoints.find(|text| !text.is_empty()) {
            self.checkpoint = Some(checkpoint.into());
        }
    }

    /// Streamer's newest checkpoint. The commits of table services have none.
    pub fn checkpoint(&self) -> Option<&str> {
        self.checkpoint.as_deref()
    }

    /// The partitions that the commits wrote base files to.
    pub fn partitions(&self) -> impl Iterator<Item = &str> {
        self.written.keys().map(String::as_str)
    }

    /// Selects the live files among `names`, the files in the folder `partition`.
    pub fn live(&self, partition: &str, names: &[&str]) -> LiveFiles {
        let replaced = self.replaced.get(partition);
        let written = self.written.get(partition);
        let mut live = LiveFiles::default();
        if written.is_none() && !names.iter().any(|name| name.starts_with(PARTITION_MARKER)) {
            return live;
        }
        let is_current = |group: &str| replaced.is_none_or(|groups| !groups.contains(group));
        // The files that commits list come last, so that they win over the leftovers of a retried
        // task.
        let recorded = written.into_iter().flat_map(BTreeMap::values);
        let mut newest: BTreeMap<&str, (BaseFile<'_>, &str)> = BTreeMap::new();
        for name in names.iter().copied().chain(recorded.map(String::as_str)) {
            if let Some(file) = BaseFile::parse(name)
                && is_current(file.group)
                && self.is_committed(file.instant)
                && newest
                    .get(file.group)
                    .is_none_or(|(known, _)| known.instant <= file.instant)
            {
                newest.insert(file.group, (file, name));
            }
        }
        let logs = names.iter().filter_map(|name| log_file(name));
        let is_unmerged = |(group, instant): &(&str, &str)| {
            is_current(group)
                && newest
                    .get(group)
                    .is_none_or(|(base, _)| base.instant <= *instant)
        };
        live.log_files = logs.filter(is_unmerged).count() as u64;
        let listed: BTreeSet<_> = names.iter().collect();
        for (file, name) in newest.into_values() {
            let list = match file.format {
                _ if !listed.contains(&name) => &mut live.missing_files,
                "parquet" if file.instant != BOOTSTRAP => &mut live.parquet_files,
                _ => &mut live.foreign_files,
            };
            list.push(name.into());
        }
        live
    }

    fn is_committed(&self, instant: &str) -> bool {
        self.completed.contains(instant) || self.first.as_deref().is_some_and(|t| instant < t)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn live(timeline: &Timeline, names: &str) -> LiveFiles {
        let names: Vec<_> = names.split(' ').chain([PARTITION_MARKER]).collect();
        timeline.live("p", &names)
    }

    #[test]
    fn the_newest_committed_or_archived_file_of_each_group_is_live() {
        for names in [
            "20.inflight 30.commit 30.inflight 40.compaction.requested 50.clean hoodie.properties",
            "20.inflight 30_35.commit 30.commit.requested 40.clustering.inflight 50_51.rollback",
        ] {
            let files = "a_0_10.parquet a_0_20.parquet b_0_10.parquet b_0_30.parquet \
                         b_0_40.parquet c_0_45.parquet .b_0_30.parquet.crc notes.txt";
            let found = live(&Timeline::new(names.split(' ')), files);
            assert_eq!(found.parquet_files, ["a_0_10.parquet", "b_0_30.parquet"]);
        }
    }

    #[test]
    fn commits_that_were_archived_past_a_savepoint_count() {
        let timeline = Timeline::new(["10.commit", "10.savepoint", "30.commit"]);
        let found = live(&timeline, "a_0_10.parquet a_0_20.parquet");
        assert_eq!(found.parquet_files, ["a_0_20.parquet"]);
    }

    #[test]
    fn the_commits_say_what_was_replaced_retried_or_lost() {
        let mut timeline = Timeline::new(["10_40.commit", "20_30.replacecommit"]);
        assert_eq!(timeline.commits(), ["20_30.replacecommit", "10_40.commit"]);
        timeline.enter(&json!({
            "partitionToWriteStats": {"p": [{"path": "p/b_1_20.parquet"}, {"path": "p/c_0_20.parquet"}]},
            "partitionToReplaceFileIds": {"p": ["a"]},
            "extraMetadata": {"deltastreamer.checkpoint.key": "orders,0:7"},
        }));
        timeline.enter(&json!({"partitionToWriteStats": null}));
        let files = "a_0_10.parquet b_1_20.parquet b_2_20.parquet c_0_10.parquet d_0_10.orc \
                     .a_10.log.1_0 .b_10.log.1_0 .b_20.log.1_0 ..b_20.log.1_0.crc .e_20.log.1_0";
        let expected = LiveFiles {
            parquet_files: vec!["b_1_20.parquet".into()],
            missing_files: vec!["c_0_20.parquet".into()],
            foreign_files: vec!["d_0_10.orc".into()],
            log_files: 2,
        };
        assert_eq!(live(&timeline, files), expected);
        assert_eq!(timeline.checkpoint(), Some("orders,0:7"));
        assert_eq!(
            timeline.live("copy", &["b_1_20.parquet"]),
            LiveFiles::default()
        );
    }
}
