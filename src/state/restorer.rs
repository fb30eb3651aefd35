//! The thread that brings the local copies of a pipeline's partitions up to date.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use lakekey_core::enrich::Rules;
use lakekey_core::text::counted;
use parking_lot::Mutex;

use super::folder::StateFolder;
use super::local::{LocalStore, Range, Restores, Source};
use super::record::{Marker, Scope};
use super::seed::SeedBuilder;
use super::store::{Restore, RestoreStatus, Restored};
use super::topic::StateTopic;
use super::topic_reader::{Copy, Interruption, TopicReader};
use crate::config::PipelineConfig;
use crate::contract::state::Generations;
use crate::error::Error;
use crate::kafka::{Admin, Partition, REQUEST_TIMEOUT};
use crate::telemetry::metrics::Metrics;
use crate::time::{Backoff, now_ms};

/// The partitions of one assignment ask within moments of each other, and then share one scan.
const GATHERING: Duration = Duration::from_millis(30);
/// A new topic needs a moment to get its leaders, so an outage is not reported before this.
const QUIET_TIME: Duration = Duration::from_secs(3);

/// What a [`Restorer`] is given.
pub(crate) struct RestorerParts {
    pub config: PipelineConfig,
    pub rules: Rules,
    pub input: Arc<Admin>,
    pub output: Arc<Admin>,
    pub folder: Arc<StateFolder>,
    /// By input topic.
    pub generations: BTreeMap<String, Generations>,
    /// The partition count for a new state topic.
    pub partitions: u32,
    pub metrics: Metrics,
}

type Request = (Scope, Weak<Mutex<RestoreStatus>>);

#[derive(Clone)]
pub(crate) struct Restorer(Arc<Shared>);

struct Shared {
    parts: RestorerParts,
    /// `None` while no thread runs.
    queue: Mutex<Option<Vec<Request>>>,
    /// Only the thread uses it.
    memory: Mutex<Memory>,
}

#[derive(Default)]
struct Memory {
    /// Stands in for the id of a state topic that has none, so that no other process's copy counts.
    process: u64,
    restores: BTreeMap<Scope, Arc<AtomicU64>>,
    all_restores: Arc<AtomicU64>,
    /// By input topic.
    seeds: BTreeMap<String, Range>,
}

impl Restorer {
    pub(crate) fn new(parts: RestorerParts) -> Self {
        let memory = Memory {
            process: fastrand::u64(..),
            ..Memory::default()
        };
        Self(Arc::new(Shared {
            parts,
            queue: Mutex::default(),
            memory: memory.into(),
        }))
    }
}

impl Restore for Restorer {
    fn start(&self, scope: Scope, ticket: Weak<Mutex<RestoreStatus>>) {
        let mut queue = self.0.queue.lock();
        if let Some(waiting) = &mut *queue {
            return waiting.push((scope, ticket));
        }
        let shared = self.0.clone();
        let span = tracing::Span::current();
        let thread = thread::Builder::new().name("lakekey-restore".into());
        match thread.spawn(move || span.in_scope(|| shared.run())) {
            Ok(_) => *queue = Some(vec![(scope, ticket)]),
            Err(error) => report(&ticket, RestoreStatus::Failed(error.into())),
        }
    }
}

fn report(ticket: &Weak<Mutex<RestoreStatus>>, status: RestoreStatus) {
    if let Some(ticket) = ticket.upgrade() {
        *ticket.lock() = status;
    }
}

impl Shared {
    /// Ends when no request is left.
    fn run(&self) {
        let mut requests = Vec::new();
        let mut backoff = Backoff::default();
        let mut failing_since = None;
        loop {
            thread::sleep(GATHERING);
            let mut queue = self.queue.lock();
            requests.append(queue.get_or_insert_default());
            requests.retain(|(_, ticket): &Request| ticket.strong_count() > 0);
            self.parts
                .metrics
                .restoring_partitions
                .set(requests.len() as i64);
            if requests.is_empty() {
                *queue = None;
                return;
            }
            drop(queue);
            let attempt = panic::catch_unwind(AssertUnwindSafe(|| self.restore(&requests)));
            let panicked = || Error::Failed("the restore of the state panicked".into()).into();
            match attempt.unwrap_or_else(|_| Err(panicked())) {
                Ok(all) => {
                    failing_since = None;
                    for ((_, ticket), restored) in requests.drain(..).zip(all) {
                        report(&ticket, RestoreStatus::Done(restored));
                    }
                }
                Err(Interruption::Cancelled) => {}
                Err(Interruption::Failed(error)) => {
                    for (_, ticket) in requests.drain(..) {
                        report(&ticket, RestoreStatus::Failed(error.clone()));
                    }
                }
                Err(Interruption::Outage(outage)) => {
                    if failing_since.get_or_insert_with(Instant::now).elapsed() > QUIET_TIME {
                        for (_, ticket) in &requests {
                            report(ticket, RestoreStatus::Stalled(outage.clone()));
                        }
                    }
                    thread::sleep(backoff.next_delay());
                }
            }
        }
    }

    /// One attempt. It keeps what it has read, even if it fails.
    fn restore(&self, requests: &[Request]) -> Result<Vec<Restored>, Interruption> {
        let parts = &self.parts;
        let memory = &mut *self.memory.lock();
        let began = Instant::now();
        let name = &parts.config.tracking.topic;
        parts.folder.open()?;
        let topic = StateTopic::find_or_create(&parts.output, name, parts.partitions)?;
        let reader = TopicReader {
            admin: &parts.output,
            group: &parts.config.input.group,
            metrics: &parts.metrics,
            is_wanted: &|| requests.iter().any(|(_, ticket)| ticket.strong_count() > 0),
        };
        let inputs = Vec::from_iter(requests.iter().map(|(scope, _)| scope.input.clone()));
        let partitions: BTreeSet<_> = inputs.iter().map(|p| topic.partition_for(p)).collect();
        let scan = reader.settled_scan(&Vec::from_iter(partitions))?;
        let log_starts = scan.starts().clone();
        let mut copies = Vec::new();
        for (scope, _) in requests {
            let restores = memory.restores.entry(scope.clone()).or_default();
            restores.fetch_add(1, Ordering::SeqCst);
            let partition = topic.partition_for(&scope.input);
            let log = log_starts[&partition]..=scan.ends()[&partition];
            copies.push(self.open_copy(memory, &topic, scope, partition, log)?);
        }
        let read_before = parts.metrics.restored.get();
        reader.catch_up(scan, &mut copies)?;
        memory.all_restores.fetch_add(1, Ordering::SeqCst);
        let input_starts = parts.input.starts(&inputs, REQUEST_TIMEOUT)?;
        let mut all = Vec::new();
        for ((scope, _), copy) in requests.iter().zip(copies) {
            let log_start = log_starts[&copy.state_partition];
            let is_whole = |m: &Marker| m.topic_id == topic.id && m.log_start == log_start;
            let marker = copy.range.header.marker.clone().filter(is_whole);
            let has_table = parts.config.table.base.is_some();
            let mut seed = None;
            if marker.as_ref().is_none_or(|marker| marker.needs_seed) {
                seed = self.seed(memory, &topic, scope, marker.is_none(), &reader)?;
            }
            let restores = Restores {
                of_partition: memory.restores[scope].clone(),
                of_pipeline: memory.all_restores.clone(),
            };
            all.push(Restored {
                first_marker: Marker {
                    needs_seed: seed.is_some() || !has_table,
                    topic_id: topic.id.clone(),
                    log_start,
                    ..Marker::default()
                },
                store: Box::new(LocalStore::new(copy.range, seed, restores)),
                state_partition: copy.state_partition.number.unsigned_abs(),
                marker,
                has_table,
                input_start: input_starts[&scope.input],
            });
        }
        tracing::info!(
            "restored the state of {} from {} in {:.1} s",
            counted(all.len() as u64, "partition"),
            counted(parts.metrics.restored.get() - read_before, "record"),
            began.elapsed().as_secs_f64()
        );
        Ok(all)
    }

    /// Opens a partition's local copy, and empties it unless the rest of `log` would complete it.
    fn open_copy(
        &self,
        memory: &Memory,
        topic: &StateTopic,
        scope: &Scope,
        state_partition: Partition,
        log: std::ops::RangeInclusive<i64>,
    ) -> Result<Copy, Interruption> {
        let scope = scope.name();
        let mut range = Range::open(&self.parts.folder, format!("{}/{scope}", topic.name))?;
        let source = source(memory, topic, state_partition.to_string());
        let header = &range.header;
        let is_in_log = header.offset <= *log.end() && (header.offset >= *log.start());
        if header.source != source || !is_in_log || self.is_outdated(&range) {
            range.clear()?;
            range.header.source = source;
        }
        Ok(Copy {
            scope,
            state_partition,
            range,
        })
    }

    /// A copy this old may have missed both the delete of a key and the end of its state.
    fn is_outdated(&self, range: &Range) -> bool {
        let lifetime = self.parts.config.tracking.forget_deleted_after;
        u128::try_from(now_ms() - range.header.written_at_ms)
            .is_ok_and(|ms| ms > lifetime.as_millis())
    }

    /// The seed of the scope's input topic, unless it is empty. A state that `is_new` needs the
    /// table's rows as they are now.
    fn seed(
        &self,
        memory: &mut Memory,
        topic: &StateTopic,
        scope: &Scope,
        is_new: bool,
        reader: &TopicReader<'_>,
    ) -> Result<Option<Range>, Interruption> {
        let parts = &self.parts;
        let input = &*scope.input.topic;
        let generations = parts.generations[input];
        let table = parts.config.table.base.as_ref().map(ToString::to_string);
        let source = source(memory, topic, table.unwrap_or_default());
        let in_use = memory.seeds.get(input);
        let seed = match in_use.filter(|seed| seed.is_open() && seed.header.source == source) {
            Some(seed) => seed.clone(),
            None => {
                let name = format!("{}/{}/{input}/seed", topic.name, scope.generation);
                let mut range = Range::open(&parts.folder, name)?;
                if is_new || range.header.source != source || self.is_outdated(&range) {
                    range.clear()?;
                    let mut builder = SeedBuilder::new(&mut range);
                    builder.add_table(&parts.config.table, &parts.rules, reader)?;
                    if generations.oldest < generations.current {
                        builder.add_generations(topic, input, generations, reader)?;
                    }
                    builder.flush()?;
                    range.header.offset = builder.count as i64;
                    range.header.source = source;
                    range.write(&[])?;
                }
                memory.seeds.insert(input.into(), range.clone());
                range
            }
        };
        Ok(Some(seed).filter(|seed| seed.header.offset > 0))
    }
}

fn source(memory: &Memory, topic: &StateTopic, what: String) -> Option<Source> {
    let description = match topic.id {
        Some(_) => what,
        None => format!("{what} in process {:x}", memory.process),
    };
    Some(Source {
        topic_id: topic.id.clone(),
        description,
    })
}
