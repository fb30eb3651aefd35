//! Guesses whether an ordering field of plain numbers holds times, and in which unit.

use lakekey_core::audit::OrderingUnits;
use lakekey_core::enrich::{Enricher, Rules};
use lakekey_core::table::Origin;
use lakekey_core::value::{ColumnType, Logical};

use super::draft::{ConfigDraft, UNPROVED, quoted};
use super::topic::TopicSample;
use crate::time;

pub(super) fn describe(draft: &mut ConfigDraft, topic_sample: &TopicSample, rules: &Rules) {
    let now_ms = time::now_ms();
    let mut enricher = Enricher::new(rules.clone());
    let mut units = OrderingUnits::new(rules, now_ms);
    for (offset, (schema, datum)) in (0..).zip(&topic_sample.records) {
        let origin = Origin {
            topic: "",
            partition: 0,
            offset,
        };
        let verdict = enricher.process_datum(schema, datum, origin, now_ms);
        if let Some(keys) = verdict.output().and_then(|row| row.keys()) {
            units.note(keys);
        }
    }
    let is_plain = |(field, _): &(&str, _)| {
        let steps = field.split('.').map(str::to_owned);
        let path: Vec<_> = topic_sample.row.iter().cloned().chain(steps).collect();
        topic_sample.schema.column_type(&path) == ColumnType::Plain(Logical::None)
    };
    if let Some((field, unit)) = units.commonest().filter(is_plain) {
        let fields = format!("{{ {} = {} }}", quoted(field), quoted(unit.as_str()));
        let why = format!(
            "{UNPROVED} the ordering field's newest values are times in this unit, so those in \
             another are held back. Delete this if it is a counter."
        );
        draft.set("timestamps", "fields", fields, &why);
    }
}
