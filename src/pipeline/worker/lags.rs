//! The lag of each owned partition, from the workers' progress and the brokers' offsets.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use crate::kafka::{Offsets, Partition};
use crate::telemetry::metrics::{Lag, Metrics};

/// Shared by the workers and the monitor.
#[derive(Default)]
pub(crate) struct Lags(Mutex<BTreeMap<Partition, PartitionLag>>);

#[derive(Default)]
struct PartitionLag {
    finished: Option<i64>,
    start: Option<i64>,
    end: Option<i64>,
    series: Option<Lag>,
}

impl Lags {
    pub(crate) fn assign(&self, partition: &Partition) {
        self.0
            .lock()
            .insert(partition.clone(), PartitionLag::default());
    }

    pub(crate) fn revoke(&self, partition: &Partition) {
        self.0.lock().remove(partition);
    }

    /// Everything before `finished` is finished. `None` means that nothing is yet.
    pub(crate) fn advance(&self, metrics: &Metrics, partition: &Partition, finished: Option<i64>) {
        let mut all = self.0.lock();
        let Some(owned) = all.get_mut(partition) else {
            return;
        };
        owned.finished = finished;
        let Some(position) = finished.or(owned.start) else {
            return;
        };
        let Some(end) = owned.end.or(finished) else {
            return;
        };
        if owned.series.is_none() {
            owned.series = metrics.lag_of(partition);
        }
        if let Some(series) = &owned.series {
            series.set(end - position);
        }
    }

    /// Takes the partition's end from a fetch, which knows it sooner than the monitor does.
    pub(crate) fn saw_end(&self, partition: &Partition, end: i64) {
        if let Some(owned) = self.0.lock().get_mut(partition) {
            owned.end.get_or_insert(end);
        }
    }

    pub(crate) fn all(&self) -> Vec<Partition> {
        self.partitions(|_| true)
    }

    /// The partitions whose lag counts from the start of the log.
    pub(crate) fn unread(&self) -> Vec<Partition> {
        self.partitions(|owned| owned.finished.is_none())
    }

    fn partitions(&self, wanted: impl Fn(&PartitionLag) -> bool) -> Vec<Partition> {
        self.0
            .lock()
            .iter()
            .filter(|(_, owned)| wanted(owned))
            .map(|(p, _)| p.clone())
            .collect()
    }

    /// Takes the brokers' first and last offsets.
    pub(crate) fn measure(&self, starts: &Offsets, ends: &Offsets) {
        for (partition, owned) in self.0.lock().iter_mut() {
            owned.start = starts.get(partition).copied().or(owned.start);
            owned.end = ends.get(partition).copied().or(owned.end);
        }
    }
}
