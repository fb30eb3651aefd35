//! Turns the counts into findings: what each means for the table, and what to do about it.

use std::collections::BTreeSet;

use super::load::is_uneven;
use super::report::{Finding, KeyCounts, Load, Paths, Report};
use crate::enrich::{NULL_ITEM_ADVICE, Reason, UNAVAILABLE_ADVICE};
use crate::hudi::Index;
use crate::text::{counted, grouped, percent};

/// Pairs of a number of paths and a median size. Paths are too small if there are at least that
/// many and their median is below that size.
const SMALL_PATHS: [(u64, u64); 2] = [(200, 10), (10_000, 1_000)];

/// The advice for rows that move, and for deletes that do not say where their row is.
const SPANNING_INDEX: &str = "an index that spans the table: hoodie.index.type=RECORD_INDEX with \
    hoodie.metadata.record.index.enable=true and hoodie.record.index.update.partition.path=true, or \
    GLOBAL_SIMPLE, which reads the whole table at each write";

/// The advice for a record key that is in two input topics.
pub const SHARED_KEYS_ADVICE: &str = "If they are different rows, as of two shards, one replaces the \
    other wherever the index takes them for one. Add a field that tells them apart to the record \
    key, or give each input a table of its own";

pub(super) fn add_findings(report: &mut Report, index: Index) {
    let mut findings = Vec::new();
    let mut find = |kind, message| findings.push(Finding { kind, message });
    check_records(report, &mut find);
    let Report {
        paths,
        keys,
        load,
        notes,
        is_tracked,
        completed_deletes,
        ..
    } = report;

    check_paths(paths, &mut find);
    check_keys(keys, index, *is_tracked, &mut find, notes);
    if *completed_deletes > 0 {
        notes.push(format!(
            "{} without a path or an ordering value. Tracking completes each whose row it has seen \
             in the input or in [hudi] table, and holds the others back.",
            counted(*completed_deletes, "delete")
        ));
    }
    match imbalance(load) {
        Some(message) if load.partitions_assumed => notes.push(message),
        Some(message) => find("uneven_load", message),
        None => {}
    }
    if let Some(against) = report
        .against
        .as_ref()
        .filter(|against| against.changed_records > 0)
    {
        find(
            "release_changes",
            format!(
                "{} would come out differently under Hudi {}. An upsert whose key, path or bucket has changed \
             misses its row and makes a duplicate.",
                counted(against.changed_records, "record"),
                against.release
            ),
        );
    }
    if keys.key_sample > 1 {
        notes.push(format!(
            "There were too many keys to follow, so 1 key in {} was sampled and the key counts are estimates.",
            keys.key_sample
        ));
    }
    report.findings = findings;
}

/// For a table that is ordered by `field`, which holds the input's offsets.
pub(super) fn add_offset_order(report: &mut Report, field: &str) {
    if let count @ 1.. = report.keys.keys_in_several_input_partitions {
        report.findings.push(Finding {
            kind: "keys_in_several_input_partitions",
            message: format!(
                "{} read from more than one input partition. Kafka keeps no order between \
                 partitions, so {field} may let an older event win. Unless the topic has gained \
                 partitions, have the producer key its records.",
                counted(count, "key")
            ),
        });
    }
}

/// Reports the records at which a run would stop and wait for `lakekey resume`.
pub(super) fn add_stops(report: &mut Report, truncates: u64, schema_changes: BTreeSet<String>) {
    if truncates > 0 {
        report.findings.push(Finding {
            kind: "truncates",
            message: format!(
                "{} of the source's table, whose rows would stay in Hudi's. A run stops at each.",
                counted(truncates, "truncate")
            ),
        });
    }
    report
        .findings
        .extend(schema_changes.into_iter().map(|change| Finding {
            kind: "schema_change",
            message: format!("A run stops at a new schema, in which {change}."),
        }));
}

fn check_records(report: &Report, find: &mut impl FnMut(&'static str, String)) {
    if report.records == 0 {
        find(
            "no_records",
            "There were no records, so nothing was tested.".to_owned(),
        );
    }
    if report.rejected > 0 {
        let records = counted(report.rejected, "record");
        find(
            "rejected",
            format!("{records} would be rejected, and never reach the table."),
        );
    }
    if let Some(deletes) = report.rejections.get(Reason::IncompleteDelete.as_str()) {
        find(
            "incomplete_deletes",
            format!(
                "{} without a path or an ordering value, whose rows would stay in the table. Have the database log whole rows \
                 (PostgreSQL: REPLICA IDENTITY FULL; MySQL: binlog_row_image=FULL), have the keys tracked ([tracking] enabled = true), or set {SPANNING_INDEX}.",
                counted(deletes.count, "delete")
            ),
        );
    }
    if report.null_in_array > 0 {
        find(
            "null_in_array",
            format!(
                "{} with a null in an array, each of which fails the writer's whole batch. The notes name \
                 the field. To store them, {NULL_ITEM_ADVICE}.",
                counted(report.null_in_array, "record")
            ),
        );
    }
    if report.unavailable_value > 0 {
        find(
            "unavailable_value",
            format!(
                "{} with a large column that the database did not log. To deliver such events whole, \
                 {UNAVAILABLE_ADVICE}.",
                counted(report.unavailable_value, "record")
            ),
        );
    }
    if !report.bad_timestamps.is_empty() {
        let records = counted(report.bad_timestamps.values().sum(), "bad timestamp");
        let fits = report
            .bad_timestamp_details
            .values()
            .flat_map(|faults| &faults.would_fit);
        let advice = fits
            .max_by_key(|(_, count)| **count)
            .map(|(fits, count)| format!("; {} would fit as {fits}", grouped(*count)));
        find(
            "bad_timestamps",
            format!("{records}{}.", advice.unwrap_or_default()),
        );
    }
}

fn check_keys(
    keys: &KeyCounts,
    index: Index,
    is_tracked: bool,
    find: &mut impl FnMut(&'static str, String),
    notes: &mut Vec<String>,
) {
    if keys.keys_in_several_paths > 0 {
        let seen = format!(
            "{} seen under more than one path.",
            counted(keys.keys_in_several_paths, "key")
        );
        match index {
            // This is what such an index is for, so it is a cost and not a fault.
            Index::Global { updates_path: true } => notes.push(format!(
                "{seen} The index is global, so each move is a delete plus an insert, and every write needs a table-wide lookup."
            )),
            Index::Global { updates_path: false } => find("keys_in_several_paths", format!(
                "{seen} The index is global, at the cost of a table-wide lookup, but does not update the partition path: \
                 the row stays under its first path. With hoodie.record.index.update.partition.path=true, or its like for another index, each move is a delete plus an insert."
            )),
            Index::PerPartition | Index::Bucket if is_tracked => notes.push(format!(
                "{seen} They are tracked, so each row is deleted from the path that it leaves."
            )),
            Index::PerPartition | Index::Bucket => find("keys_in_several_paths", format!(
                "{seen} The index is not global, so the table would hold duplicate rows, one under each path. \
                 Partition by fields that never change, have the keys tracked ([tracking] enabled = true), or set {SPANNING_INDEX}."
            )),
        }
    }
    if keys.keys_in_several_inputs > 0 {
        find(
            "keys_in_several_inputs",
            format!(
                "The inputs share keys: {} read from more than one topic. {SHARED_KEYS_ADVICE}.",
                counted(keys.keys_in_several_inputs, "record key")
            ),
        );
    }
    if keys.collapsed_keys > 0 {
        find(
            "collapsed_keys",
            format!(
                "{} made from different field values. Those records would overwrite each other{}.",
                counted(keys.collapsed_keys, "key"),
                match index {
                    Index::Global { .. } => "",
                    Index::PerPartition | Index::Bucket => " where they share a path",
                }
            ),
        );
    }
}

fn check_paths(paths: &Paths, find: &mut impl FnMut(&'static str, String)) {
    let count = paths.partition_paths;
    let median = paths.median_path_records;
    if !paths.partition_paths_exact
        || SMALL_PATHS
            .iter()
            .any(|&(many, small)| count >= many && median < small)
    {
        find(
            "small_paths",
            format!(
                "Too many small partitions: half of the {} paths hold {} or fewer. Each path needs files of its own, \
             so choose a coarser path.",
                grouped(count),
                counted(median, "record")
            ),
        );
    }
    if paths.default_partition.records > 0 {
        find(
            "default_partition",
            format!(
                "{} would land in the default partition, for a partition field that is null, empty or not in the schema.",
                counted(paths.default_partition.records, "record")
            ),
        );
    }
    if let Some(path) = paths.look_alike_paths.first() {
        find(
            "look_alike_paths",
            format!(
                "The path {path:?} differs from another only in blanks. A metastore may take the two for \
                 one, and its sync then fails. Trim the values at their source."
            ),
        );
    }
    if paths.slash_in_value.records > 0 {
        find(
            "slash_in_value",
            format!(
                "{} with a '/' in a partition value, which makes extra folder levels. URL encoding prevents that.",
                counted(paths.slash_in_value.records, "record")
            ),
        );
    }
}

fn imbalance(load: &Load) -> Option<String> {
    is_uneven(&load.records).then(|| {
        let advice = match &load.suggested_spread {
            Some(better) => format!(
                "[output] spread = {} would bring that to {}.",
                better.spread,
                percent(better.busiest_share)
            ),
            None if load.routing == "partition-path" => {
                "No spread evens it, because a few keys get most of the records.".to_owned()
            }
            None => format!("A spread does not apply to {} routing.", load.routing),
        };
        format!(
            "The busiest of {} output partitions would get {} of the records. {advice}",
            load.partitions,
            percent(load.busiest_share)
        )
    })
}
