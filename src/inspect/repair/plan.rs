//! Finds the fix for each wrong row.

use std::collections::BTreeMap;

use lakekey_core::audit::table::StoredCopy;
use lakekey_core::audit::table::source::{Channel, KeyHistory, Obstacle, Remedy, Survivor};
use lakekey_core::enrich::Restatement;
use lakekey_core::json::Json;
use serde::Serialize;

use super::events::{self, EventPlace, KeptEvent};
use super::fix::{EventMaker, Fix, Step, Upsert, WholeCopy};
use super::rows::{self, WholeRows};
use crate::error::Error;
use crate::inspect::audit::{Comparison, SourceAudit};

/// One run mends this many keys, and holds this many bytes of rows and as many of events.
const MAX_KEYS: usize = 500_000;
const MAX_BYTES: usize = 256 << 20;
const EXAMPLES: usize = 10;

pub(crate) struct Plan {
    pub(super) comparison: Comparison,
    pub(super) template: KeptEvent,
    /// In the order of their keys.
    pub(super) fixes: Vec<Fix>,
    /// The wrong keys that are past the limits of one run.
    postponed_keys: u64,
}

/// The names are those of the `--json` output.
#[derive(Serialize)]
pub(crate) struct Summary {
    pub wrong_keys: u64,
    pub deletes: u64,
    pub upserts: u64,
    /// How many keys each obstacle keeps from being mended in the chosen way.
    pub left: BTreeMap<Obstacle, u64>,
    pub postponed_keys: u64,
    /// Keys with rows in several paths, each of which is taken for a row of its own.
    pub keys_in_several_paths: u64,
    pub examples: Vec<Step>,
}

type Candidate = (String, KeyHistory);

impl Plan {
    /// Changes nothing.
    pub(crate) fn new(audit: &SourceAudit<'_>) -> Result<Self, Error> {
        let (comparison, candidates, postponed_keys) = find_candidates(audit)?;
        rows::require_whole(&comparison.report.coverage)?;
        let copies = candidates
            .iter()
            .flat_map(|(key, history)| history.copies.iter().map(move |copy| (&**key, copy)));
        let rows = rows::fetch(&comparison, copies, MAX_BYTES, &(audit.progress)("files"))?;
        let mut plan = Self {
            template: events::template(&comparison.input)?,
            comparison,
            fixes: Vec::new(),
            postponed_keys,
        };
        let awaited = plan.find_fixes(candidates, &rows)?;
        let progress = (audit.progress)("records");
        let mut events = events::fetch(
            &plan.comparison.input,
            awaited.values().copied(),
            MAX_BYTES,
            &progress,
        )?;
        for (index, mut fix) in std::mem::take(&mut plan.fixes).into_iter().enumerate() {
            if let Some(place) = awaited.get(&index) {
                fix.offset = fix.offset.max(place.1);
                fix.upsert = events.remove(place).map(Upsert::Event);
                if fix.upsert.is_none() {
                    plan.postponed_keys += 1;
                    continue;
                }
            }
            plan.fixes.push(fix);
        }
        Ok(plan)
    }

    /// Fills `fixes`. Returns the event that each still lacks, by its index.
    fn find_fixes(
        &mut self,
        candidates: Vec<Candidate>,
        rows: &WholeRows,
    ) -> Result<BTreeMap<usize, EventPlace>, Error> {
        let Comparison {
            input,
            slices,
            columns,
            judge,
            ..
        } = &mut self.comparison;
        let maker = &mut EventMaker::new(input, &self.template);
        let place = |copy: &StoredCopy| (slices.of(copy).to_owned(), copy.row);
        let whole = |copy: &StoredCopy| WholeCopy {
            path: copy.path.clone(),
            row: rows[&place(copy)].clone(),
        };
        let mut awaited = BTreeMap::new();
        for (key, mut history) in candidates {
            if !history
                .copies
                .iter()
                .all(|copy| rows.contains_key(&place(copy)))
            {
                self.postponed_keys += 1;
                continue;
            }
            for copy in history.copies.iter_mut().filter(|copy| copy.has_bad_path) {
                let mended = maker.restate(&key, &whole(copy), Restatement::Mend, |_, seen| {
                    columns.event(&input.rules, seen)
                })?;
                mended.iter().for_each(|event| copy.mend(event));
            }
            for row in judge.judge(&mut history) {
                if let Some(remedy) = judge.remedy(&row) {
                    if let Survivor::Event(input, offset) = remedy.survivor {
                        awaited.insert(self.fixes.len(), (input, offset));
                    }
                    let copies = Vec::from_iter(row.copies.iter().map(whole));
                    self.fixes.push(fix(maker, &key, &remedy, &copies)?);
                }
            }
        }
        Ok(awaited)
    }

    /// `is_for_spark` says that the plan goes into a file, and not to the output.
    pub(crate) fn summary(&self, is_for_spark: bool) -> Result<Summary, Error> {
        let report = &self.comparison.report;
        let has_unique_keys = self.comparison.judge.feed.has_unique_keys;
        let mut summary = Summary {
            wrong_keys: self.fixes.len() as u64 + self.postponed_keys,
            deletes: 0,
            upserts: 0,
            left: BTreeMap::new(),
            postponed_keys: self.postponed_keys,
            keys_in_several_paths: if has_unique_keys {
                0
            } else {
                report.keys.keys_in_several_paths
            },
            examples: Vec::new(),
        };
        let mut maker = self.maker();
        for fix in &self.fixes {
            match fix.channel {
                Channel::Spark(_) if is_for_spark => {}
                Channel::Spark(obstacle) | Channel::None(obstacle) => {
                    *summary.left.entry(obstacle).or_default() += 1;
                    continue;
                }
                Channel::Events => {}
            }
            summary.deletes += fix.deletes.len() as u64;
            summary.upserts += u64::from(fix.upsert.is_some());
            if summary.examples.len() < EXAMPLES {
                let written = match &fix.upsert {
                    Some(Upsert::Stored(copy)) => Some(copy.path.clone()),
                    _ => maker.observe(fix, |seen| seen.partition_path.map(str::to_owned))?,
                };
                let deletes = fix.deletes.iter().map(|copy| ("delete", copy.path.clone()));
                let steps = deletes.chain(written.map(|path| ("upsert", path)));
                summary
                    .examples
                    .extend(steps.map(|(action, partition_path)| Step {
                        action,
                        record_key: fix.record_key.clone(),
                        partition_path,
                    }));
            }
        }
        Ok(summary)
    }

    pub(super) fn maker(&self) -> EventMaker<'_> {
        EventMaker::new(&self.comparison.input, &self.template)
    }

    pub(super) fn by_events(&self) -> impl Iterator<Item = &Fix> {
        self.fixes
            .iter()
            .filter(|fix| fix.channel == Channel::Events)
    }
}

/// The keys that are wrong, and then those whose path a rule may mend. Also counts those left out.
fn find_candidates(audit: &SourceAudit<'_>) -> Result<(Comparison, Vec<Candidate>, u64), Error> {
    let (mut wrong, mut suspect) = (Vec::new(), Vec::new());
    let mut postponed = 0;
    let comparison = audit.run(|judge, key, history| {
        let remedies = judge.judge(history);
        let is_wrong = remedies.iter().any(|row| judge.remedy(row).is_some());
        if is_wrong && wrong.len() + suspect.len() == MAX_KEYS {
            suspect.pop();
        }
        let has_room = wrong.len() + suspect.len() < MAX_KEYS;
        postponed += u64::from(is_wrong && !has_room);
        if has_room && (is_wrong || history.copies.iter().any(|copy| copy.has_bad_path)) {
            let list = if is_wrong { &mut wrong } else { &mut suspect };
            list.push((
                String::from_utf8_lossy(key).into_owned(),
                std::mem::take(history),
            ));
        }
    })?;
    wrong.append(&mut suspect);
    wrong.sort_by(|a: &Candidate, b| a.0.cmp(&b.0));
    Ok((comparison, wrong, postponed))
}

fn fix(
    maker: &mut EventMaker<'_>,
    key: &str,
    remedy: &Remedy,
    copies: &[WholeCopy],
) -> Result<Fix, Error> {
    let keyed = maker.input.rules.settings().keyed.as_ref();
    let offset = |copy: &WholeCopy| match Json::parse(&copy.row).ok()?.get(&keyed?.offset)? {
        Json::Number(digits) => digits.parse().ok(),
        _ => None,
    };
    let mut fix = Fix {
        record_key: key.into(),
        channel: remedy.channel,
        deletes: remedy
            .deletes
            .iter()
            .map(|index| copies[*index].clone())
            .collect(),
        upsert: match remedy.survivor {
            Survivor::Copy(index) if remedy.deletes.contains(&index) => {
                Some(Upsert::Stored(copies[index].clone()))
            }
            Survivor::Mended(index) => Some(Upsert::Mended(copies[index].clone())),
            Survivor::Copy(_) | Survivor::None | Survivor::Event(..) => None,
        },
        offset: copies.iter().filter_map(offset).max().unwrap_or(0),
    };
    for copy in &fix.deletes {
        if fix.channel == Channel::Events
            && let Err(why) = maker.restate(key, copy, Restatement::Delete, |_, _| ())?
        {
            tracing::debug!("no event can delete the key {key:?}: {why}");
            fix.channel = Channel::Spark(Obstacle::NoDeleteEvent);
        }
    }
    Ok(fix)
}
