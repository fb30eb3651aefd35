//! Converts partitions and offsets to and from librdkafka's `TopicPartitionList`.

use rdkafka::error::KafkaResult;
use rdkafka::{Offset, TopicPartitionList};

use super::types::{Commit, Commits, Offsets, Partition};

pub(super) fn to_list<'a>(
    entries: impl IntoIterator<Item = (&'a Partition, Offset)>,
) -> TopicPartitionList {
    let mut list = TopicPartitionList::new();
    for (partition, offset) in entries {
        // Only a negative offset is refused, which leaves the entry without one.
        let _ = list
            .add_partition(&partition.topic, partition.number)
            .set_offset(offset);
    }
    list
}

pub(super) fn offset_list(offsets: &Offsets) -> TopicPartitionList {
    to_list(offsets.iter().map(|(p, at)| (p, Offset::Offset(*at))))
}

pub(super) fn partition_list<'a>(
    partitions: impl IntoIterator<Item = &'a Partition>,
) -> TopicPartitionList {
    to_list(partitions.into_iter().map(|p| (p, Offset::Invalid)))
}

pub(super) fn commit_list(commits: &Commits) -> TopicPartitionList {
    let list = to_list(commits.iter().map(|(p, c)| (p, Offset::Offset(c.offset))));
    for (mut entry, commit) in list.elements().into_iter().zip(commits.values()) {
        entry.set_metadata(&commit.metadata);
    }
    list
}

/// The entries that have an offset. A call can succeed while single entries fail.
pub(super) fn commits_of(list: TopicPartitionList) -> KafkaResult<Commits> {
    let mut commits = Commits::new();
    for entry in list.elements() {
        entry.error()?;
        if let Offset::Offset(offset) = entry.offset() {
            let partition = Partition::new(entry.topic(), entry.partition());
            let metadata = entry.metadata().into();
            commits.insert(partition, Commit { offset, metadata });
        }
    }
    Ok(commits)
}

pub(super) fn offsets_of(list: TopicPartitionList) -> KafkaResult<Offsets> {
    let commits = commits_of(list)?.into_iter();
    Ok(commits.map(|(p, commit)| (p, commit.offset)).collect())
}
