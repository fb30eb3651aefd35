//! Which blocks of a file slice count, and whether any that a commit wrote is lost.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::blocks::{Block, BlockKind, LogIndex};
use crate::hudi::storage::slices::LogFile;
use crate::hudi::storage::timeline::Timeline;

/// The blocks to merge, in order, each with the index of its file in `files`.
pub fn live_blocks<'a>(files: &'a [LogIndex], timeline: &Timeline) -> Vec<(usize, &'a Block)> {
    let mut order = Vec::new();
    let mut by_instant: HashMap<&str, Vec<_>> = HashMap::new();
    for (number, file) in files.iter().enumerate() {
        for block in &file.blocks {
            let instant = &*block.header.instant;
            if block.kind == BlockKind::Rollback {
                by_instant.remove(&*block.header.target);
            } else if timeline.is_committed(instant) {
                order.push(instant);
                by_instant.entry(instant).or_default().push((number, block));
            }
        }
    }
    // A log compaction takes the place of the instants that it merged, and may itself have been
    // merged by a later one.
    let mut successors: HashMap<&str, &str> = HashMap::new();
    let mut compactions = HashSet::new();
    for &instant in order.iter().rev() {
        let first = by_instant.get(instant).and_then(|blocks| blocks.first());
        let merged = first.map_or("", |(_, block)| &block.header.compacted);
        if !merged.is_empty() && compactions.insert(instant) {
            let last = successors.get(instant).copied().unwrap_or(instant);
            successors.extend(merged.split(',').map(|original| (original, last)));
        }
    }
    let mut live = Vec::new();
    for instant in order {
        let instant = successors.get(instant).unwrap_or(&instant);
        live.extend(by_instant.remove(instant).unwrap_or_default());
    }
    live
}

impl LogIndex {
    /// Why committed rows of `log` are lost, or may be. The leftovers of a failed write are no loss.
    pub fn loss(&self, log: &LogFile) -> Option<String> {
        let length = log.file.bytes;
        for write in &log.writes {
            let (instant, Range { start, end }) = (&write.instant, &write.bytes);
            let mut corrupt = self.corrupt.iter();
            if length < *end {
                return Some(format!(
                    "it is cut short: the commit {instant} left {end} bytes, and it has {length}"
                ));
            } else if let Some(bytes) = corrupt.find(|c| c.start < *end && *start < c.end) {
                return Some(format!(
                    "the block at byte {}, which the commit {instant} wrote, is corrupt",
                    bytes.start
                ));
            } else if !self.blocks.iter().any(|b| *b.header.instant == **instant) {
                return Some(format!(
                    "it has no block of the commit {instant}, which wrote to it"
                ));
            }
        }
        let doubtful = self.corrupt.first().filter(|_| log.has_archived_writes)?;
        Some(format!(
            "the block at byte {} is corrupt, and an archived commit may have written it",
            doubtful.start
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hudi::storage::log::blocks::Header;

    /// `20` is a block of that instant, `20-10` rolls 10 back, and `20=10,11` merges 10 and 11.
    fn live(blocks: &str) -> String {
        let block = |text: &str| {
            let (instant, other) = text.split_once(['-', '=']).unwrap_or((text, ""));
            let (kind, target, compacted) = match text.contains('-') {
                true => (BlockKind::Rollback, other, ""),
                false => (BlockKind::Avro, "", other),
            };
            let header = Header {
                instant: instant.into(),
                target: target.into(),
                compacted: compacted.into(),
                ..Header::default()
            };
            Block {
                kind,
                offset: 0,
                content: 0..0,
                header,
            }
        };
        let files = [LogIndex {
            blocks: blocks.split(' ').map(block).collect(),
            corrupt: Vec::new(),
        }];
        let names = ["20", "30", "40", "50", "60"].map(|time| format!("{time}.deltacommit"));
        let timeline = Timeline::new(names.iter().map(String::as_str));
        let live = live_blocks(&files, &timeline).into_iter();
        Vec::from_iter(live.map(|(_, block)| &*block.header.instant)).join(" ")
    }

    #[test]
    fn a_block_counts_if_it_is_committed_and_not_rolled_back() {
        assert_eq!(live("10 11 12-11 20 25 30 30 70"), "10 20 30 30");
    }

    #[test]
    fn a_log_compaction_stands_where_its_blocks_stood() {
        assert_eq!(live("10 20 40 30=10,20"), "30 40");
        assert_eq!(live("10 20 30=10,20 40 60 50=30,40"), "50 60");
        assert_eq!(live("10 20 35=10,20"), "10 20");
    }
}
