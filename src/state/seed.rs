//! The seed: what is known of the keys that no partition has seen in the current generation.
//!
//! It is made of the table's rows, and of what earlier generations knew. Neither says which input
//! partition a key will come from, so each instance makes the whole seed for itself.

use std::collections::HashMap;

use indicatif::ProgressBar;
use lakekey_core::enrich::{KeyState, MAX_KEY_BYTES, Rules, TableSeed};
use lakekey_core::table::stored::Rows;
use lakekey_core::text::counted;
use parking_lot::Mutex;

use super::local::{RANK_BYTES, Range};
use super::store::StoreError;
use super::topic::StateTopic;
use super::topic_reader::{Interruption, TopicReader};
use crate::config::TableConfig;
use crate::contract::state::Generations;
use crate::kafka::Partition;
use crate::lake::{TableFiles, TableScan};
use crate::telemetry::health::Outage;
use crate::telemetry::metrics::Cause;

const BATCH: usize = 50_000;

/// Where a state came from. The table's rows have generation 0, and the others their own plus 1.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Rank {
    generation: u32,
    partition: i32,
}

impl Rank {
    const TABLE: Self = Self {
        generation: 0,
        partition: 0,
    };

    fn split(value: &[u8]) -> Option<(Self, KeyState<'_>)> {
        let (generation, rest) = value.split_first_chunk()?;
        let (partition, state) = rest.split_first_chunk()?;
        let rank = Self {
            generation: u32::from_be_bytes(*generation),
            partition: i32::from_be_bytes(*partition),
        };
        Some((rank, KeyState::decode(state)?))
    }

    fn join(self, state: &KeyState<'_>) -> Vec<u8> {
        let mut value = [self.generation.to_be_bytes(), self.partition.to_be_bytes()].concat();
        debug_assert_eq!(value.len(), RANK_BYTES);
        state.encode(&mut value);
        value
    }
}

/// Fills an empty range.
pub(super) struct SeedBuilder<'a> {
    range: &'a mut Range,
    batch: HashMap<Vec<u8>, Vec<u8>>,
    /// How many states it has been given.
    pub count: u64,
}

impl<'a> SeedBuilder<'a> {
    pub(super) fn new(range: &'a mut Range) -> Self {
        Self {
            range,
            batch: HashMap::new(),
            count: 0,
        }
    }

    pub(super) fn add_table(
        &mut self,
        config: &TableConfig,
        rules: &Rules,
        reader: &TopicReader<'_>,
    ) -> Result<(), Interruption> {
        let (Some(base), Some(_)) = (&config.base, &config.hudi.table) else {
            return Ok(());
        };
        let outage = |why: String| {
            Interruption::Outage(Outage {
                cause: Cause::Store,
                message: format!("cannot seed the state from the table: {why}"),
            })
        };
        let table = TableFiles::open(base, &config.hudi).map_err(|e| outage(e.to_string()))?;
        let seed = &TableSeed::new(rules.table());
        let scan = TableScan {
            table: &table,
            columns: &seed.columns(),
            limit: None,
            progress: &ProgressBar::hidden(),
        };
        tracing::info!("seeding the state from the table at {base}");
        let shared = Mutex::new((&mut *self, Ok(())));
        let coverage = scan.run(|_| {
            |_, rows: &Rows| {
                let (builder, outcome) = &mut *shared.lock();
                if outcome.is_ok() {
                    *outcome = builder.add_rows(seed, rows);
                    reader.metrics.restored.inc_by(rows.count() as u64);
                }
            }
        });
        shared.into_inner().1?;
        let coverage = coverage.map_err(|error| outage(error.to_string()))?;
        if let Some(unread) = coverage.damaged_files.first() {
            return Err(outage(format!("{}: {}", unread.file, unread.error)));
        }
        // Waiting would not help, and the keys that it holds are only left unknown.
        if let Some(unread) = coverage.unsupported_files.first() {
            tracing::warn!("the seed lacks {}: {}", unread.file, unread.error);
        }
        tracing::info!("the table has {}", counted(self.count, "row"));
        Ok(())
    }

    fn add_rows(&mut self, seed: &TableSeed, rows: &Rows) -> Result<(), StoreError> {
        let mut state = Vec::new();
        for row in 0..rows.count() {
            let path = String::from_utf8_lossy(rows.partition_paths.text(row));
            state.clear();
            seed.encode(&path, |column| rows.fields[column].get(row), &mut state);
            self.add(rows.record_keys.text(row), Rank::TABLE, &state)?;
        }
        Ok(())
    }

    /// Adds what the earlier generations knew of the keys of `input`.
    pub(super) fn add_generations(
        &mut self,
        topic: &StateTopic,
        input: &str,
        generations: Generations,
        reader: &TopicReader<'_>,
    ) -> Result<(), Interruption> {
        let partitions = Vec::from_iter(Partition::all(&topic.name, topic.partitions));
        reader.for_each(reader.settled_scan(&partitions)?, |key, value, _, _| {
            if let Some((generation, partition)) = key.place_in(input)
                && (generations.oldest..generations.current).contains(&generation)
                && let Some((record_key, state)) = key.record_key.zip(value)
            {
                let generation = generation + 1;
                let rank = Rank {
                    generation,
                    partition,
                };
                self.add(record_key, rank, state)?;
            }
            Ok(())
        })
    }

    /// Keeps the newer state of a key. If neither is sure to have replaced the other, the table may
    /// have the row in the places of both.
    fn add(&mut self, key: &[u8], rank: Rank, state: &[u8]) -> Result<(), StoreError> {
        // lakekey delivers no longer key, and the store would refuse a far longer one.
        let Some(new) = KeyState::decode(state).filter(|_| key.len() <= MAX_KEY_BYTES) else {
            return Ok(());
        };
        let mut stored = self.batch.remove(key).unwrap_or_default();
        if stored.is_empty() {
            self.range.get(key, &mut stored)?;
        }
        let value = match Rank::split(&stored) {
            Some((of_old, _)) if of_old.generation > rank.generation => stored,
            Some((of_old, old))
                if of_old.generation == rank.generation
                    && (of_old != rank || rank == Rank::TABLE) =>
            {
                let ((rank, mut newer), older) = match new.timestamp_ms >= old.timestamp_ms {
                    true => ((rank, new), old),
                    false => ((of_old, old), new),
                };
                newer.add_places_of(&older);
                rank.join(&newer)
            }
            _ => rank.join(&new),
        };
        self.batch.insert(key.into(), value);
        self.count += 1;
        match self.batch.len() >= BATCH {
            true => self.flush(),
            false => Ok(()),
        }
    }

    pub(super) fn flush(&mut self) -> Result<(), StoreError> {
        let changes = self
            .batch
            .iter()
            .map(|(k, state)| (&k[..], Some(&state[..])));
        self.range.write(&Vec::from_iter(changes))?;
        self.batch.clear();
        Ok(())
    }
}
