//! Notices an ordering field whose plain numbers are times in more than one unit.

use std::collections::BTreeMap;

use crate::enrich::Rules;
use crate::table::Keys;
use crate::table::event_time::{Unit, Window};
use crate::text::grouped;

/// How many ordering values would be a plausible time in each unit.
pub struct OrderingUnits {
    field: String,
    window: Window,
    counts: BTreeMap<Unit, u64>,
    others: u64,
}

impl OrderingUnits {
    pub fn new(rules: &Rules, now_ms: i64) -> Self {
        let settings = rules.settings();
        let ordering = rules.table().merge().ordering.first();
        Self {
            field: ordering.map(|field| field.name.clone()).unwrap_or_default(),
            window: Window {
                earliest_ms: settings.earliest_ms,
                latest_ms: now_ms.saturating_add(settings.max_ahead_ms),
            },
            counts: BTreeMap::new(),
            others: 0,
        }
    }

    pub fn note(&mut self, keys: &Keys) {
        let Some(number) = keys.ordering_number else {
            return;
        };
        // An ordinary counter would look like a plausible number of days.
        match self
            .window
            .fitting_unit(number)
            .filter(|unit| *unit != Unit::Days)
        {
            Some(unit) => *self.counts.entry(unit).or_default() += 1,
            None => self.others += 1,
        }
    }

    /// The field and its commonest unit, if most of its values are times.
    pub fn commonest(&self) -> Option<(&str, Unit)> {
        let (unit, _) = self.counts.iter().max_by_key(|(_, count)| **count)?;
        (self.counts.values().sum::<u64>() > self.others).then_some((&self.field, *unit))
    }

    /// A sentence, if the units are mixed.
    pub fn mixture(&self) -> Option<String> {
        let (field, unit) = self.commonest().filter(|_| self.counts.len() > 1)?;
        let count =
            |(unit, count): (&Unit, &u64)| format!("{} in {}", grouped(*count), unit.as_str());
        let counts: Vec<_> = self.counts.iter().map(count).collect();
        Some(format!(
            "The ordering field {field:?} holds times in mixed units ({}), so an update in the \
             coarser unit loses to every row in the finer. To hold the odd ones back, set \
             [timestamps] fields = {{ {field:?} = {:?} }}.",
            counts.join(", "),
            unit.as_str()
        ))
    }
}
