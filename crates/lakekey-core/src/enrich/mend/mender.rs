//! Finds the values of a datum that a rule corrects.

use std::cell::OnceCell;
use std::sync::Arc;

use super::splice::Edit;
use super::time::{Clock, Instant, Spelling};
use crate::avro::schema::TypeId;
use crate::avro::{Plan, Row, Schema, Scratch, encode_value};
use crate::convert::{Printer, locate};
use crate::enrich::decide::deletes::DeleteCheck;
use crate::enrich::mend_rule::{CompiledRule, Mend, Remedy};
use crate::enrich::read::form::Form;
use crate::enrich::rules::Rules;
use crate::hudi::Finding;
use crate::json::Json;
use crate::table::event_time::Window;
use crate::value::{Fields, Value, steps_of};

/// Mends the records of one schema. It is costly to make, so keep it.
pub(crate) struct Mender {
    pub schema: Arc<Schema>,
    /// Has two slots for each of `fields`: its own, and that of the field which fills its nulls.
    plan: Plan,
    fields: Vec<Watched>,
    /// The row, and then an envelope's `before`.
    images: Vec<Image>,
}

/// One rule's field in one image of the row.
struct Watched {
    rule: usize,
    image: usize,
    steps: Vec<String>,
    kind: TypeId,
    spelling: Option<Spelling>,
    is_time: bool,
    /// The steps to the field that fills its nulls, and how that holds a time.
    source: Option<(Vec<String>, Option<Spelling>)>,
}

struct Image {
    steps: Vec<String>,
    /// The plan has the check's columns, and then the delete markers.
    delete_check: OnceCell<(DeleteCheck, Plan)>,
}

/// The record that is being mended.
struct Record<'a> {
    rules: &'a Rules,
    clock: Clock<'a>,
    datum: &'a [u8],
    row: Row<'a>,
    as_written: &'a dyn Fn(&[String]) -> Option<Json<'static>>,
}

impl Mender {
    pub(crate) fn new(rules: &Rules, schema: &Arc<Schema>) -> Self {
        let images = match Form::of(schema, rules.settings().unwrap) {
            Form::Envelope => vec![vec!["after".to_owned()], vec!["before".to_owned()]],
            _ => vec![Vec::new()],
        };
        let mut fields = Vec::new();
        for (image, row) in images.iter().enumerate() {
            let steps = |name: &str| [&row[..], &steps_of(name)].concat();
            let spelling =
                |name: &str| Spelling::of(rules.table(), rules.settings(), schema, row, name);
            for (index, rule) in rules.settings().mend.iter().enumerate() {
                let own = spelling(&rule.field);
                let has_time_rule = !rule.units.is_empty() || !rule.formats.is_empty();
                fields.extend(schema.column(&steps(&rule.field)).map(|column| {
                    Watched {
                        rule: index,
                        image,
                        steps: steps(&rule.field),
                        kind: column.type_id(),
                        spelling: own,
                        is_time: own.is_some_and(|own| own.is_declared || has_time_rule),
                        source: rule
                            .from
                            .as_deref()
                            .map(|name| (steps(name), spelling(name))),
                    }
                }));
            }
        }
        let slots = fields.iter().flat_map(|field| {
            let source = field
                .source
                .as_ref()
                .map_or(&field.steps, |(steps, _)| steps);
            [field.steps.clone(), source.clone()]
        });
        let image = |steps| Image {
            steps,
            delete_check: OnceCell::new(),
        };
        Self {
            plan: Plan::compile(schema, &Vec::from_iter(slots)),
            schema: schema.clone(),
            images: images.into_iter().map(image).collect(),
            fields,
        }
    }

    /// The corrections to a datum. `as_written` gives a field as a JSON event has it, if it is there
    /// and is not null. That may be text which the field's type cannot hold.
    #[inline]
    pub(crate) fn edits(
        &self,
        rules: &Rules,
        datum: &[u8],
        as_written: &dyn Fn(&[String]) -> Option<Json<'static>>,
        now_ms: i64,
        scratch: &mut Scratch,
    ) -> Vec<Edit> {
        let Ok(row) = self.plan.read(datum, scratch) else {
            return Vec::new();
        };
        let clock = Clock {
            table: rules.table(),
            window: rules.settings().window(now_ms),
        };
        let record = Record {
            rules,
            clock,
            datum,
            row,
            as_written,
        };
        let mut edits = Vec::new();
        for (index, field) in self.fields.iter().enumerate() {
            let is_good = |value| {
                field
                    .spelling
                    .and_then(|own| clock.good_time(own, value))
                    .is_some()
            };
            match record.row.get(2 * index).value() {
                Some(value) if value == Value::Null || field.is_time && !is_good(value) => {
                    edits.extend(self.edit(&record, index));
                }
                _ => {}
            }
        }
        edits
    }

    #[cold]
    fn edit(&self, record: &Record<'_>, index: usize) -> Option<Edit> {
        let field = &self.fields[index];
        let rule = &record.rules.mend_rules()[field.rule];
        let original = self.value_at(record, &field.steps)?;
        let encode = |json: &Json<'_>| encode_value(&self.schema, field.kind, json).ok();
        let (bytes, remedy) = if original != Json::Null {
            let (instant, remedy) = record.clock.reread(rule, field.spelling?, &original)?;
            (
                encode(&record.clock.spell(field.spelling?, instant)?)?,
                remedy,
            )
        } else if self.may_hold_stand_ins(record, field.image) {
            return None;
        } else if let Some(bytes) = self.copy_of_source(record, index).iter().find_map(encode) {
            (bytes, Remedy::From)
        } else {
            (encode(&field.constant(rule, record.clock)?)?, Remedy::Value)
        };
        let has_after = || self.value_at(record, &self.images[0].steps) != Some(Json::Null);
        Some(Edit {
            mend: Mend {
                rule: field.rule,
                remedy,
            },
            name: match field.image {
                1 if has_after() => field.steps.join("."),
                _ => rule.rule.field.clone(),
            },
            steps: field.steps.clone(),
            kind: field.kind,
            bytes,
            original,
        })
    }

    fn value_at(&self, record: &Record<'_>, steps: &[String]) -> Option<Json<'static>> {
        (record.as_written)(steps).or_else(|| self.decoded(record, steps))
    }

    fn decoded(&self, record: &Record<'_>, steps: &[String]) -> Option<Json<'static>> {
        let (kind, place) = locate(&self.schema, record.datum, steps)?;
        Some(
            Printer::new(&self.schema, None)
                .print(kind, &record.datum[place])?
                .to_static(),
        )
    }

    /// The ways to write the source's value in the field, the best first.
    fn copy_of_source(&self, record: &Record<'_>, index: usize) -> Vec<Json<'static>> {
        let field = &self.fields[index];
        let Some((steps, _)) = &field.source else {
            return Vec::new();
        };
        if let Some(own) = field.spelling.filter(|_| field.is_time) {
            let instant = self.time_of_source(record, index);
            return Vec::from_iter(instant.and_then(|instant| record.clock.spell(own, instant)));
        }
        match self.decoded(record, steps) {
            None | Some(Json::Null) => Vec::new(),
            Some(Json::Number(digits)) => vec![Json::Number(digits.clone()), Json::String(digits)],
            Some(value) => vec![value],
        }
    }

    /// The source's time, if it is good or its own rule can mend it.
    fn time_of_source(&self, record: &Record<'_>, index: usize) -> Option<Instant> {
        let (steps, spelling) = self.fields[index].source.as_ref()?;
        let value = record.row.get(2 * index + 1).value()?;
        record.clock.good_time((*spelling)?, value).or_else(|| {
            let source = self.fields.iter().find(|other| other.steps == *steps)?;
            let rule = &record.rules.mend_rules()[source.rule];
            Some(
                record
                    .clock
                    .reread(rule, (*spelling)?, &self.value_at(record, steps)?)?
                    .0,
            )
        })
    }

    /// Whether a null may only mean that the source left the column out of a delete or a `before`.
    /// To fill it in would send the delete to a path where its row is not.
    fn may_hold_stand_ins(&self, record: &Record<'_>, image: usize) -> bool {
        let table = record.rules.table();
        let Image {
            steps,
            delete_check,
        } = &self.images[image];
        let (check, plan) = delete_check.get_or_init(|| {
            let check = DeleteCheck::new(table, &self.schema, steps);
            let markers = table
                .delete_markers()
                .iter()
                .map(|marker| [&steps[..], std::slice::from_ref(&marker.field)].concat());
            let plan = Plan::compile(
                &self.schema,
                &Vec::from_iter(check.paths.iter().cloned().chain(markers)),
            );
            (check, plan)
        });
        let mut scratch = Scratch::default();
        plan.read(record.datum, &mut scratch).is_ok_and(|row| {
            let mut markers = table.delete_markers().iter().zip(check.paths.len()..);
            (image == 1 || markers.any(|(marker, slot)| marker.is_set(row.get(slot))))
                && !check.is_whole(&row)
        })
    }

    /// A finding for each rule that can do nothing with this schema.
    pub(crate) fn review(&self, rules: &Rules) -> Vec<Finding> {
        let clock = Clock {
            table: rules.table(),
            window: Window::ALL_TIME,
        };
        let finding = |(index, compiled): (usize, &CompiledRule)| {
            let rule = &compiled.rule;
            let is_unfit = |field: &Watched| {
                field
                    .constant(compiled, clock)
                    .is_some_and(|json| encode_value(&self.schema, field.kind, &json).is_err())
            };
            let fault = match self.fields.iter().find(|field| field.rule == index) {
                None => "names a field that is not in the schema",
                Some(Watched {
                    source: Some((steps, _)),
                    ..
                }) if self.schema.column(steps).is_none() => {
                    "takes nulls from a field that is not in the schema"
                }
                Some(field) if is_unfit(field) => "has a value that the field's type cannot hold",
                Some(field)
                    if !field.is_time && rule.remedies().any(|remedy| remedy < Remedy::From) =>
                {
                    "is for times, which the field's type cannot hold"
                }
                Some(_) => return None,
            };
            Some(Finding {
                fatal: false,
                message: format!("[mend.{}] {fault}", rule.field),
            })
        };
        rules
            .mend_rules()
            .iter()
            .enumerate()
            .filter_map(finding)
            .collect()
    }
}

impl Watched {
    fn constant(&self, rule: &CompiledRule, clock: Clock<'_>) -> Option<Json<'static>> {
        Some(clock.constant(self.spelling, self.is_time, rule.rule.value.as_ref()?))
    }
}

impl Rules {
    /// A datum of `schema` with the rules of `[mend]` applied. `None` if they change nothing. It
    /// compiles the rules on each call, so it is for the few rows that are suspect.
    pub fn mend(&self, schema: &Arc<Schema>, datum: &[u8], now_ms: i64) -> Option<Vec<u8>> {
        let edits = Mender::new(self, schema).edits(
            self,
            datum,
            &|_| None,
            now_ms,
            &mut Scratch::default(),
        );
        super::splice::in_avro(schema, datum, &edits).filter(|_| !edits.is_empty())
    }
}
