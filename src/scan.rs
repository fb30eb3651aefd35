//! Reads a topic's records outside any worker, waits for their schemas, and gives their verdicts.

use std::ops::ControlFlow;
use std::task::Poll;
use std::time::{Duration, Instant};

use lakekey_core::convert::JsonSample;
use lakekey_core::enrich::{Enricher, KeyStates, Message, Rules, Verdict};
use lakekey_core::text::grouped;

use crate::error::Error;
use crate::kafka::{Admin, InputRecord, KafkaError, REQUEST_TIMEOUT, Record, Scan};
use crate::registry::Registry;
use crate::time;

const JSON_SAMPLE: Extent = Extent::Newest(1000);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);
/// A longer outage of the registry ends a pipeline's scan, which the pipeline then retries.
const REGISTRY_WAIT: Duration = Duration::from_secs(5);

/// Which records of a topic to read. A count is approximate, and shared among the partitions.
#[derive(Clone, Copy)]
pub(crate) enum Extent {
    All,
    Oldest(i64),
    Newest(i64),
}

/// Reads samples of topics for a command.
pub(crate) struct TopicSampler<'a> {
    pub admin: &'a Admin,
    /// The consumer's `group.id`. The group is never joined, and nothing is committed.
    pub group: &'a str,
}

impl TopicSampler<'_> {
    /// Visits each message without asking the registry for its schema.
    pub(crate) fn messages(
        &self,
        topic: &str,
        extent: Extent,
        mut visit: impl FnMut(&Message<'_>),
    ) -> Result<(), Error> {
        self.open(topic, extent)?.for_each(|record| {
            visit(&record.message(record.origin(topic)));
            ControlFlow::<()>::Continue(())
        })?;
        Ok(())
    }

    /// Visits each message with its [preview](Enricher::preview). `enricher` must have been made from
    /// `rules`. Returns whether a run would track some of them.
    pub(crate) fn verdicts(
        &self,
        topic: &str,
        extent: Extent,
        registry: &Registry,
        rules: &Rules,
        enricher: &mut Enricher,
        mut visit: impl FnMut(&Message<'_>, &Verdict<'_>),
    ) -> Result<bool, Error> {
        let mut is_tracked = false;
        let outage = for_each_message(self.open(topic, extent)?, registry, rules, |message| {
            break_on_error(await_ready(registry, REQUEST_TIMEOUT, || {
                match enricher.preview(message, registry, time::now_ms(), &mut is_tracked) {
                    Verdict::Pending => Poll::Pending,
                    verdict => {
                        visit(message, &verdict);
                        Poll::Ready(())
                    }
                }
            }))
        })?;
        outage.map_or(Ok(is_tracked), |cause| Err(Error::Failed(cause)))
    }

    /// What the newest values show of a topic of JSON.
    pub(crate) fn json(&self, topic: &str) -> Result<JsonSample, Error> {
        let mut sample = JsonSample::default();
        let add = |message: &Message<'_>| {
            message
                .value
                .into_iter()
                .for_each(|value| sample.add(value))
        };
        self.messages(topic, JSON_SAMPLE, add)?;
        Ok(sample)
    }

    fn open(&self, topic: &str, extent: Extent) -> Result<Scan, KafkaError> {
        let mut scan = Scan::of_topics(self.admin, &[topic.into()], self.group)?;
        match extent {
            Extent::All => {}
            Extent::Oldest(count) => scan.keep_oldest(count),
            Extent::Newest(count) => scan.keep_newest(count),
        }
        Ok(scan)
    }
}

/// Reads for a pipeline that is starting: it logs its progress, and reports an outage of the
/// registry as a transient error.
pub(crate) struct VerdictReader<'a> {
    pub rules: &'a Rules,
    pub registry: &'a Registry,
    /// Names the scan in the progress log.
    pub task: String,
}

impl VerdictReader<'_> {
    /// Visits each message, and prefetches the schemas of those that follow.
    pub(crate) fn messages(
        &self,
        scan: Scan,
        mut visit: impl FnMut(&Message<'_>) -> Result<(), KafkaError>,
    ) -> Result<(), KafkaError> {
        let prefetch = |record: Record<'_>| prefetch_schema(self.registry, self.rules, &record);
        self.for_each(scan, prefetch, |record| {
            visit(&record.message(record.origin(&record.topic())))
        })
    }

    /// Waits for the message's schema, and passes the verdict to `take`.
    pub(crate) fn verdict<T>(
        &self,
        enricher: &mut Enricher,
        message: &Message<'_>,
        take: impl FnMut(&Verdict<'_>) -> T,
    ) -> Result<T, KafkaError> {
        await_verdict(self.registry, REGISTRY_WAIT, enricher, message, take)
            .map_err(KafkaError::Transient)
    }

    /// Like [`Self::verdict`], with the state of the message's input partition.
    pub(crate) fn tracked_verdict<T>(
        &self,
        enricher: &mut Enricher,
        states: &mut dyn KeyStates,
        message: &Message<'_>,
        mut take: impl FnMut(&Verdict<'_>) -> T,
    ) -> Result<T, KafkaError> {
        let verdict = await_ready(self.registry, REGISTRY_WAIT, || {
            match enricher.process_with(Some(states), message, self.registry, time::now_ms()) {
                Verdict::Pending => Poll::Pending,
                verdict => Poll::Ready(take(&verdict)),
            }
        });
        verdict.map_err(KafkaError::Transient)
    }

    /// Visits each record, well after `prefetch` has seen it.
    pub(crate) fn for_each(
        &self,
        scan: Scan,
        prefetch: impl FnMut(Record<'_>),
        mut visit: impl FnMut(&Record<'_>) -> Result<(), KafkaError>,
    ) -> Result<(), KafkaError> {
        let expected = grouped(scan.expected());
        let mut read = 0;
        let mut reported_at = Instant::now();
        let failure = scan.for_each_prefetching(prefetch, |record| {
            read += 1;
            if read % 1024 == 0 && reported_at.elapsed() > PROGRESS_INTERVAL {
                reported_at = Instant::now();
                tracing::info!("{}: {} of {expected}", self.task, grouped(read));
            }
            break_on_error(visit(&record))
        })?;
        failure.map_or(Ok(()), Err)
    }
}

/// Visits each message until `visit` breaks, and prefetches the schemas of those that follow.
pub(crate) fn for_each_message<B>(
    scan: Scan,
    registry: &Registry,
    rules: &Rules,
    mut visit: impl FnMut(&Message<'_>) -> ControlFlow<B>,
) -> Result<Option<B>, KafkaError> {
    scan.for_each_prefetching(
        |record| prefetch_schema(registry, rules, &record),
        |record| visit(&record.message(record.origin(&record.topic()))),
    )
}

/// Repeats `poll` until the schema that it needs has arrived. Fails if the registry is still down
/// after `wait`.
pub(crate) fn await_ready<T>(
    registry: &Registry,
    wait: Duration,
    mut poll: impl FnMut() -> Poll<T>,
) -> Result<T, String> {
    let mut ready = None;
    registry.await_schema(wait, || poll().map(|value| ready = Some(value)))?;
    Ok(ready.expect("the wait succeeds only after a poll that was ready"))
}

fn await_verdict<T>(
    registry: &Registry,
    wait: Duration,
    enricher: &mut Enricher,
    message: &Message<'_>,
    mut take: impl FnMut(&Verdict<'_>) -> T,
) -> Result<T, String> {
    await_ready(registry, wait, || {
        match enricher.process(message, registry, time::now_ms()) {
            Verdict::Pending => Poll::Pending,
            verdict => Poll::Ready(take(&verdict)),
        }
    })
}

fn prefetch_schema(registry: &Registry, rules: &Rules, record: &Record<'_>) {
    registry.prefetch(rules, &record.message(record.origin(&record.topic())));
}

fn break_on_error<E>(result: Result<(), E>) -> ControlFlow<E> {
    result.map_or_else(ControlFlow::Break, ControlFlow::Continue)
}
