//! Sends a plan's events to the output.

use std::collections::HashSet;

use indicatif::ProgressBar;
use lakekey_core::enrich::{Enricher, Message, Observed, Restatement};
use serde::Serialize;
use tokio::runtime::Handle;

use super::fix::{Fix, Upsert, WholeCopy};
use super::plan::Plan;
use crate::config::PipelineConfig;
use crate::error::Error;
use crate::kafka::Partition;
use crate::pipeline::{Outlet, RepairedState};
use crate::time;

#[derive(Default, Serialize)]
pub(crate) struct Sent {
    pub deletes: u64,
    pub upserts: u64,
    /// Keys that were left alone, since an event of theirs arrived after the table was compared.
    pub overtaken_keys: u64,
}

impl Plan {
    /// Every row is acknowledged before the first delete is sent, so a failure loses none.
    pub(crate) fn send(&self, config: PipelineConfig, runtime: &Handle) -> Result<Sent, Error> {
        if self.by_events().next().is_none() {
            return Ok(Sent::default());
        }
        Outlet::with(config, runtime, |outlet| {
            let overtaken = self.overtaken_keys()?;
            let fixes = Vec::from_iter(
                self.by_events()
                    .filter(|fix| !overtaken.contains(&*fix.record_key)),
            );
            outlet.store_states(&self.states_after(&fixes)?)?;
            let mut sent = Sent {
                overtaken_keys: overtaken.len() as u64,
                ..Sent::default()
            };
            let mut maker = self.maker();
            // A row that lakekey makes takes nothing from the template but its topic.
            let bare = Message {
                key: None,
                value: None,
                headers: &Vec::<(&std::ffi::CStr, &[u8])>::new(),
                ..self.template.message()
            };
            let mut send_made = |outlet: &mut Outlet<'_>, fix: &Fix, copy: &WholeCopy, what| {
                let made = maker.restate(&fix.record_key, copy, what, |row, _| {
                    outlet.send(&bare, row, fix.offset)
                });
                made?.map_err(Error::Failed)?
            };
            let input = &self.comparison.input;
            let mut enricher = Enricher::new(input.rules.clone());
            for fix in &fixes {
                match &fix.upsert {
                    None | Some(Upsert::Stored(_)) => continue,
                    Some(Upsert::Mended(copy)) => send_made(outlet, fix, copy, Restatement::Mend)?,
                    Some(Upsert::Event(event)) => {
                        let message = &event.message();
                        // This waits for its schema.
                        input.observe(&mut enricher, message, |_| ())?;
                        let row = enricher
                            .process(message, &input.registry, time::now_ms())
                            .forwarded();
                        let changed = || {
                            Error::Failed("an event is no longer good; run the repair again".into())
                        };
                        outlet.send(message, row.ok_or_else(changed)?, fix.offset)?;
                    }
                }
                sent.upserts += 1;
            }
            outlet.flush()?;
            for fix in &fixes {
                for copy in &fix.deletes {
                    send_made(outlet, fix, copy, Restatement::Delete)?;
                    sent.deletes += 1;
                }
            }
            outlet.flush()?;
            Ok(sent)
        })
    }

    /// The pipeline is paused, so any event that this does not see will follow the repair's.
    fn overtaken_keys(&self) -> Result<HashSet<&str>, Error> {
        let input = &self.comparison.input;
        let mut scan = input.scan(&input.admin.partitions_of(&input.topics)?)?;
        for (partition, end) in &self.comparison.ends {
            scan.skip_to(partition, *end);
        }
        let planned: HashSet<_> = self.by_events().map(|fix| &*fix.record_key).collect();
        let mut overtaken = HashSet::new();
        let mut enricher = Enricher::new(input.rules.clone());
        input.messages(scan, &ProgressBar::hidden(), |message| {
            input.observe(&mut enricher, message, |observed| match observed {
                Observed::Event(event) => overtaken.extend(planned.get(event.record_key)),
                Observed::Truncate => overtaken.extend(&planned),
                Observed::NoRow | Observed::Unkeyed => {}
            })
        })?;
        Ok(overtaken)
    }

    fn states_after(&self, fixes: &[&Fix]) -> Result<Vec<RepairedState>, Error> {
        let rules = &self.comparison.input.rules;
        let mut maker = self.maker();
        let mut states = Vec::new();
        for fix in fixes.iter().filter(|_| rules.may_track()) {
            let origin = match &fix.upsert {
                Some(Upsert::Event(event)) => Some(event.message().origin),
                _ => None,
            };
            states.extend(maker.observe(fix, |seen| seen.seed(rules))?.map(|state| {
                RepairedState {
                    record_key: fix.record_key.clone(),
                    partition: origin.map(|origin| Partition::new(origin.topic, origin.partition)),
                    state,
                }
            }));
        }
        Ok(states)
    }
}
