//! The units, formats and other fields that could explain the bad times of some rows.

use std::collections::{BTreeMap, BTreeSet};

use crate::avro::Schema;
use crate::convert::iso_instant_ms;
use crate::enrich::mend::time::Spelling;
use crate::enrich::mend_rule::MendRule;
use crate::enrich::read::form::Form;
use crate::enrich::rules::Rules;
use crate::hudi::{Role, fitting_formats};
use crate::json::Json;
use crate::table::event_time::{Unit, Window};

#[derive(Default)]
pub(super) struct Guesses {
    by_field: BTreeMap<String, FieldGuesses>,
    rows: usize,
}

#[derive(Default)]
struct FieldGuesses {
    units: BTreeSet<Unit>,
    /// Each format with the rows that it fits, in the order in which they were met.
    formats: Vec<(&'static str, BTreeSet<usize>)>,
    /// How many nulls each other field could fill.
    sources: BTreeMap<String, u64>,
    /// Whether only the path's time suggests that it is a time at all.
    is_undeclared: bool,
}

impl Guesses {
    /// `trusts_ordering` allows a guess at an ordering field that nothing declares to be a time.
    pub(super) fn add(
        &mut self,
        rules: &Rules,
        schema: &Schema,
        value: &Json<'_>,
        window: Window,
        trusts_ordering: bool,
    ) {
        self.rows += 1;
        let table = rules.table();
        let steps = Form::of(schema, rules.settings().unwrap).row();
        let images = ["after", "before"]
            .iter()
            .filter_map(|name| value.get(name));
        let row = images
            .filter(|_| !steps.is_empty())
            .find(|image| **image != Json::Null)
            .unwrap_or(value);
        let get = |name: &str| {
            name.split('.')
                .try_fold(row, |parent, step| parent.get(step))
                .unwrap_or(&Json::Null)
        };
        let unit_of = |value: &Json<'_>| match value {
            Json::Number(text) | Json::String(text) => {
                window.fitting_unit(text.parse::<f64>().ok()? as i64)
            }
            _ => None,
        };
        let in_path = Vec::from_iter(
            table
                .fields()
                .iter()
                .filter(|field| field.role == Role::Timestamp)
                .map(|field| &field.name),
        );
        let ordering = table.merge().ordering.iter().map(|field| &field.name);
        for name in BTreeSet::from_iter(
            ordering
                .chain(rules.settings().time_fields.keys())
                .chain(in_path.iter().copied()),
        ) {
            let Some(spelling) = Spelling::of(table, rules.settings(), schema, &steps, name) else {
                continue;
            };
            let own = self.by_field.entry(name.clone()).or_default();
            own.is_undeclared = !spelling.is_declared;
            let unit = unit_of(get(name));
            if spelling.is_declared
                || trusts_ordering && in_path.iter().any(|other| unit_of(get(other)) == unit)
            {
                own.units.extend(unit);
            }
            match get(name) {
                Json::String(text) if spelling.is_declared => own.note_formats(text, self.rows),
                Json::Null => {
                    // A plain number is too easily an id, unless its name or type says otherwise.
                    let is_time = |other: &&str| match get(other) {
                        Json::String(text) => {
                            iso_instant_ms(text).is_some()
                                || fitting_formats(text.as_bytes()).next().is_some()
                        }
                        number => {
                            unit_of(number).is_some_and(|unit| unit != Unit::Days)
                                && !other.to_lowercase().ends_with("id")
                        }
                    };
                    for other in row.member_names().filter(is_time) {
                        *own.sources.entry(other.into()).or_default() += 1;
                    }
                }
                _ => {}
            }
        }
    }

    /// `known` with every guess added, and a remark for each field where one is due.
    pub(super) fn added_to(
        self,
        known: &[MendRule],
        rules: &Rules,
    ) -> Vec<(MendRule, Option<String>)> {
        let mut all = Vec::from_iter(known.iter().map(|rule| (rule.clone(), None)));
        let is_ordering = |name: &str| {
            rules
                .table()
                .merge()
                .ordering
                .iter()
                .any(|field| field.name == name)
        };
        for (field, guesses) in self.by_field {
            let index = all
                .iter()
                .position(|(rule, _)| rule.field == field)
                .unwrap_or_else(|| {
                    all.push((
                        MendRule {
                            field,
                            ..MendRule::default()
                        },
                        None,
                    ));
                    all.len() - 1
                });
            let (rule, remark) = &mut all[index];
            let units = Vec::from_iter(
                guesses
                    .units
                    .into_iter()
                    .filter(|unit| !rule.units.contains(unit)),
            );
            if guesses.is_undeclared && !units.is_empty() {
                *remark =
                    Some("if this field is meant to be in the unit of the path's time".into());
            }
            rule.units.extend(units);
            let best = guesses
                .sources
                .into_iter()
                .max_by_key(|(name, count)| (*count, is_ordering(name)));
            rule.from = rule.from.take().or(best.map(|(name, _)| name));
            choose_formats(guesses.formats, rule, remark);
        }
        all.retain(|(rule, _)| rule.remedies().next().is_some());
        all
    }
}

impl FieldGuesses {
    fn note_formats(&mut self, text: &str, row: usize) {
        for format in fitting_formats(text.as_bytes()) {
            match self.formats.iter_mut().find(|(known, _)| *known == format) {
                Some((_, rows)) => _ = rows.insert(row),
                None => self.formats.push((format, [row].into())),
            }
        }
    }
}

/// Takes the format that fits the most rows, and then the same for the rest. So one date after the
/// twelfth settles whether the day comes first.
fn choose_formats(
    mut formats: Vec<(&'static str, BTreeSet<usize>)>,
    rule: &mut MendRule,
    remark: &mut Option<String>,
) {
    while let Some((best, rows)) = formats
        .iter()
        .rev()
        .max_by_key(|(_, rows)| rows.len())
        .cloned()
    {
        let swapped = best.replace("MM/dd", "dd/MM");
        if swapped != best
            && formats
                .iter()
                .any(|(other, fitted)| *other == swapped && *fitted == rows)
        {
            *remark = Some(format!(
                "{swapped} fits too; only the producer can say which is right"
            ));
        }
        if !rule.formats.iter().any(|known| known == best) {
            rule.formats.push(best.into());
        }
        formats.retain_mut(|(_, fitted)| {
            fitted.retain(|row| !rows.contains(row));
            !fitted.is_empty()
        });
    }
}
