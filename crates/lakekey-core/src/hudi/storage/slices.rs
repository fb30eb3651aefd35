//! The newest file slice of each file group: its base file, and the log files on top of it.

use std::collections::BTreeMap;

use super::file_names::{BaseFileName, LogFileName, native_log_group};
use super::timeline::{LogWrite, PartitionHistory, Timeline};

/// Marks a folder as a partition.
const PARTITION_MARKER: &str = ".hoodie_partition_metadata";
/// The base files of this instant hold only Hudi's own columns.
const BOOTSTRAP: &str = "00000000000001";

#[derive(Debug, Default, PartialEq, Eq)]
pub struct FileSlice {
    pub base_file: Option<DataFile>,
    /// In the order in which they are merged.
    pub log_files: Vec<LogFile>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DataFile {
    /// Its path from the table's base path.
    pub name: String,
    pub bytes: u64,
}

#[derive(Debug, PartialEq, Eq)]
pub struct LogFile {
    pub file: DataFile,
    /// What the commits on the active timeline wrote to it.
    pub writes: Vec<LogWrite>,
    /// Whether an archived commit may have written to it too.
    pub has_archived_writes: bool,
}

impl FileSlice {
    /// The name of its first file.
    pub fn name(&self) -> &str {
        self.files().next().map_or("", |file| &file.name)
    }

    pub fn files(&self) -> impl Iterator<Item = &DataFile> {
        let logs = self.log_files.iter().map(|log| &log.file);
        self.base_file.iter().chain(logs)
    }
}

/// The live files of one partition.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct LiveFiles {
    pub slices: Vec<FileSlice>,
    /// Files that a commit wrote, and that are not there.
    pub missing_files: Vec<String>,
    /// Files that lakekey cannot read, each with the reason. Their slices are left out.
    pub unsupported_files: Vec<(String, String)>,
    /// The log files of the slices that are left out.
    pub unread_log_files: u64,
}

/// The names of a file group's live files, whether or not they are there.
#[derive(Default)]
struct FileGroup<'a> {
    base_file: Option<(BaseFileName<'a>, &'a str)>,
    log_files: BTreeMap<LogFileName<'a>, &'a str>,
    native_log: Option<&'a str>,
}

/// The files in one partition's folder.
pub struct Folder<'a> {
    pub partition: &'a str,
    /// The size of each file, by its name.
    pub files: &'a BTreeMap<String, u64>,
}

impl Folder<'_> {
    /// `table_version` says which instant a log file is named after.
    pub fn live_files(&self, timeline: &Timeline, table_version: u32) -> LiveFiles {
        let mut live = LiveFiles::default();
        let unknown = PartitionHistory::default();
        let is_marked = || self.files.keys().any(|n| n.starts_with(PARTITION_MARKER));
        let history = timeline.history(self.partition);
        let Some(history) = history.or_else(|| is_marked().then_some(&unknown)) else {
            return live;
        };
        let groups = self.file_groups(timeline, history, table_version);
        let is_current = |(id, _): &(&str, _)| !history.replaced_groups.contains(*id);
        for (_, group) in groups.into_iter().filter(is_current) {
            if let Some((name, why)) = group.unsupported_file() {
                live.unsupported_files.push((self.path(name), why));
                live.unread_log_files += group.log_files.len() as u64;
                continue;
            }
            let mut find = |name: &str| {
                let bytes = self.files.get(name).copied();
                let name = self.path(name);
                if bytes.is_none() {
                    live.missing_files.push(name.clone());
                }
                bytes.map(|bytes| DataFile { name, bytes })
            };
            let base_file = group.base_file.and_then(|(_, name)| find(name));
            let log_files = group.log_files.iter().filter_map(|(parsed, name)| {
                Some(LogFile {
                    file: find(name)?,
                    writes: history.log_files.get(*name).cloned().unwrap_or_default(),
                    has_archived_writes: timeline.is_archived(parsed.instant),
                })
            });
            let slice = FileSlice {
                base_file,
                log_files: log_files.collect(),
            };
            if slice.files().next().is_some() {
                live.slices.push(slice);
            }
        }
        live
    }

    fn file_groups<'a>(
        &'a self,
        timeline: &Timeline,
        history: &'a PartitionHistory,
        table_version: u32,
    ) -> BTreeMap<&'a str, FileGroup<'a>> {
        let mut groups: BTreeMap<_, FileGroup<'_>> = BTreeMap::new();
        // The files that commits list come last, so that they win over the leftovers of a retried
        // task.
        for name in self.files.keys().chain(history.base_files.values()) {
            if let Some(file) = BaseFileName::parse(name)
                && timeline.is_committed(file.instant)
            {
                let newest = &mut groups.entry(file.group).or_default().base_file;
                if (newest.as_ref()).is_none_or(|(known, _)| known.instant <= file.instant) {
                    *newest = Some((file, name));
                }
            } else if let Some(group) = native_log_group(name) {
                groups.entry(group).or_default().native_log = Some(name);
            }
        }
        for name in self.files.keys().chain(history.log_files.keys()) {
            // Before version 8 a log file is shared by commits, so only its blocks can be judged.
            if let Some(file) = LogFileName::parse(name)
                && (table_version < 8 || timeline.is_committed(file.instant))
            {
                let group = groups.entry(file.group).or_default();
                // A compaction merges the commits that had completed when it was planned.
                let completion = timeline.completion(file.instant);
                if (group.base_file.as_ref()).is_none_or(|(base, _)| base.instant <= completion) {
                    group.log_files.insert(file, name);
                }
            }
        }
        groups
    }

    fn path(&self, name: &str) -> String {
        match self.partition {
            "" => name.into(),
            partition => format!("{partition}/{name}"),
        }
    }
}

impl FileGroup<'_> {
    fn unsupported_file(&self) -> Option<(&str, String)> {
        match (&self.base_file, self.native_log) {
            (Some((file, name)), _) if file.format != "parquet" => Some((
                name,
                format!("its format is {}, and only Parquet is read", file.format),
            )),
            (Some((file, name)), _) if file.instant == BOOTSTRAP => Some((
                name,
                "it is bootstrapped, so its columns are outside the table".into(),
            )),
            (_, Some(name)) => Some((name, "it is a native log file, of a newer Hudi".into())),
            (_, None) => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn live(timeline: &Timeline, version: u32, names: &str) -> LiveFiles {
        let names = names.split(' ').chain([PARTITION_MARKER]);
        let files = &names.map(|name| (name.into(), 0)).collect();
        let partition = "p";
        Folder { partition, files }.live_files(timeline, version)
    }

    fn names(live: &LiveFiles) -> String {
        let files = live.slices.iter().flat_map(FileSlice::files);
        Vec::from_iter(files.map(|file| &file.name[2..])).join(" ")
    }

    #[test]
    fn the_newest_committed_or_archived_file_of_each_group_is_live() {
        for instants in [
            "20.inflight 30.commit 30.inflight 40.compaction.requested 50.clean hoodie.properties",
            "20.inflight 30_35.commit 30.commit.requested 40.clustering.inflight 50_51.rollback",
        ] {
            let files = "a_0_10.parquet a_0_20.parquet b_0_10.parquet b_0_30.parquet \
                         b_0_40.parquet c_0_45.parquet .b_0_30.parquet.crc notes.txt";
            let found = live(&Timeline::new(instants.split(' ')), 6, files);
            assert_eq!(names(&found), "a_0_10.parquet b_0_30.parquet");
        }
    }

    #[test]
    fn commits_that_were_archived_past_a_savepoint_count() {
        let timeline = Timeline::new(["10.commit", "10.savepoint", "30.commit"]);
        let found = live(&timeline, 6, "a_0_10.parquet a_0_20.parquet");
        assert_eq!(names(&found), "a_0_20.parquet");
    }

    #[test]
    fn before_version_8_a_pending_compaction_has_log_files_of_its_own() {
        let timeline = Timeline::new(["10.deltacommit", "20.commit", "30.compaction.requested"]);
        let files = "a_0_20.parquet .a_10.log.1_0 .a_20.log.10_0 .a_20.log.9_0 .a_30.log.1_0 \
                     .a_20.log.1_0.cdc ..a_20.log.9_0.crc";
        assert_eq!(
            names(&live(&timeline, 6, files)),
            "a_0_20.parquet .a_20.log.9_0 .a_20.log.10_0 .a_30.log.1_0"
        );
    }

    #[test]
    fn from_version_8_a_log_file_is_live_if_it_completed_after_the_compaction_began() {
        let instants = "10_11.deltacommit 15_25.deltacommit 20_30.commit 40.deltacommit.inflight";
        let files = "a_0_20.parquet .a_10.log.1_0 .a_15.log.1_0 .a_40.log.1_0 .b_10.log.1_0";
        assert_eq!(
            names(&live(&Timeline::new(instants.split(' ')), 8, files)),
            "a_0_20.parquet .a_15.log.1_0 .b_10.log.1_0"
        );
    }

    #[test]
    fn the_commits_say_what_was_replaced_retried_or_lost() {
        let mut timeline = Timeline::new(["10_40.commit", "20_30.replacecommit"]);
        assert_eq!(timeline.commits(), ["20_30.replacecommit", "10_40.commit"]);
        let commit = json!({
            "partitionToWriteStats": {"p": [
                {"path": "p/b_1_20.parquet"},
                {"path": "p/c_0_20.parquet"},
                {"path": "p/.b_20.log.1_0", "numDeletes": 1},
                {"path": "p/.b_20.log.2_0", "numWrites": 0},
            ]},
            "partitionToReplaceFileIds": {"p": ["a"]},
            "extraMetadata": {"deltastreamer.checkpoint.key": "orders,0:7"},
        });
        timeline.enter("20_30.replacecommit", &commit);
        timeline.enter("10_40.commit", &json!({"partitionToWriteStats": null}));
        let files = "a_0_10.parquet b_1_20.parquet b_2_20.parquet c_0_10.parquet d_0_10.orc \
                     .a_10.log.1_0 .d_20.log.1_0 e_0_10.parquet e_0_20_1.log.parquet";
        let found = live(&timeline, 8, files);
        assert_eq!(names(&found), "b_1_20.parquet");
        assert_eq!(found.missing_files, ["p/.b_20.log.1_0", "p/c_0_20.parquet"]);
        let unsupported = found.unsupported_files.iter().map(|(name, _)| name);
        assert_eq!(
            Vec::from_iter(unsupported),
            ["p/d_0_10.orc", "p/e_0_20_1.log.parquet"]
        );
        assert_eq!(found.unread_log_files, 1);
        assert_eq!(timeline.checkpoint(), Some("orders,0:7"));
        let copy = Folder {
            partition: "copy",
            files: &[("b_1_20.parquet".into(), 0)].into(),
        };
        assert_eq!(copy.live_files(&timeline, 8), LiveFiles::default());
    }
}
