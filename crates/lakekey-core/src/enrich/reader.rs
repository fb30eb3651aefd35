//! Reads the records of one schema: an Avro datum in, Hudi's key and path out.

use std::cell::OnceCell;
use std::sync::Arc;

use smallvec::SmallVec;

use super::dates::DateWatch;
use super::debezium::{self, Layout};
use super::deletes::{Gap, ImageReader};
use super::ordering::{Ordering, Version};
use super::stand_in::UNAVAILABLE;
use super::{Reason, Rejection, Rules, Unwrap};
use crate::avro::{AwkwardColumns, Plan, Schema, Scratch};
use crate::table::event_time::{Unit, Window};
use crate::table::hudi::{Generator, Index, Role};
use crate::table::{Keys, Origin};
use crate::value::{ColumnType, Field, Fields, Value};

/// Real keys take tens of bytes. Both limits keep a corrupt field out of the headers.
const MAX_KEY_BYTES: usize = 32 * 1024;
const MAX_PATH_BYTES: usize = 4 * 1024;

pub(super) const UNWRAP_ADVICE: &str =
    "; the schema looks like a Debezium envelope, so set [input] unwrap = \"debezium\"";

/// What a datum turned out to be. Unless it has no row, its keys are in the workspace.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Event {
    Upsert,
    /// A delete that the index will find the row for.
    Delete,
    /// A delete without the path that the index needs.
    IncompleteDelete(Gap),
    /// A truncate, a logical message or a heartbeat.
    NoRow,
}

/// Buffers that one thread reuses from record to record.
#[derive(Default)]
pub(super) struct Workspace {
    scratch: Scratch,
    /// For the second walk of a delete.
    image_scratch: Scratch,
    pub keys: Keys,
    /// Set if the writer would find no ordering value in the row.
    pub null_ordering: Option<Rejection>,
    /// Whether the row is the `before` of an envelope.
    pub is_before: bool,
}

/// How to read the records of one schema.
pub(super) struct Reader {
    pub schema: Arc<Schema>,
    pub form: Form,
    pub ordering: Ordering,
    pub awkward: AwkwardColumns,
    /// A row's slots are the generator's fields, then its delete markers and ordering fields.
    plan: Plan,
    /// The delete markers that the schema has: which one, and its slot.
    markers: Vec<(usize, usize)>,
    dates: SmallVec<[DateWatch; 2]>,
    /// For a delete's row, by whether it is an envelope's `before`. Most schemas need neither.
    images: [OnceCell<ImageReader>; 2],
}

#[derive(Clone, Copy)]
pub(super) enum Form {
    Flat,
    /// Read as flat, although it looks like an envelope.
    UnopenedEnvelope,
    Envelope(Layout),
    Heartbeat,
}

impl Form {
    /// The steps from a record to the row that it writes.
    pub(super) fn row(self) -> Vec<String> {
        match self {
            Self::Envelope(_) => vec!["after".into()],
            _ => Vec::new(),
        }
    }
}

/// A row, and the datum that holds it.
struct Source<'a, F> {
    row: &'a F,
    datum: &'a [u8],
    /// Whether the row is the `before` of an envelope's delete.
    is_before: bool,
}

impl Reader {
    /// Compiles the reader for values of `schema`. Keep it: this is the costly step.
    pub(super) fn new(rules: &Rules, schema: &Arc<Schema>) -> Self {
        match rules.settings().unwrap {
            Unwrap::None => Self::flat(rules, schema),
            Unwrap::Debezium if debezium::is_heartbeat(schema) => Self {
                form: Form::Heartbeat,
                ..Self::flat(rules, schema)
            },
            Unwrap::Debezium => Self::compile(rules, schema, &["after".into()]),
        }
    }

    /// A reader that never unwraps, as Kafka keys need.
    pub(super) fn flat(rules: &Rules, schema: &Arc<Schema>) -> Self {
        Self::compile(rules, schema, &[])
    }

    fn compile(rules: &Rules, schema: &Arc<Schema>, row: &[String]) -> Self {
        let generator = rules.generator();
        let column = |steps: &[String]| schema.column(&[row, steps].concat());
        let mut in_row: Vec<_> = generator.fields().iter().map(|f| f.steps.clone()).collect();
        let mut markers = Vec::new();
        for (number, marker) in generator.delete_markers().iter().enumerate() {
            let steps = vec![marker.field.clone()];
            if column(&steps).is_some() {
                markers.push((number, in_row.len()));
                in_row.push(steps);
            }
        }
        let mut paths = Layout::own_paths();
        let ordering = Ordering::new(rules, schema, row, &mut in_row, &mut paths);
        let (form, paths) = match row {
            [] if schema.looks_like_debezium() => (Form::UnopenedEnvelope, in_row),
            [] => (Form::Flat, in_row),
            _ => (
                Form::Envelope(Layout::extend(generator, schema, &mut paths, &in_row)),
                paths,
            ),
        };
        let mut reader = Self {
            schema: schema.clone(),
            form,
            ordering,
            awkward: schema.awkward_columns(row),
            plan: Plan::compile(schema, &paths),
            markers,
            dates: SmallVec::new(),
            images: Default::default(),
        };
        for (slot, field) in generator.fields().iter().enumerate() {
            let unit = column(&field.steps)
                .and_then(|c| c.time_type())
                .map(Unit::from);
            let is_text = (reader.declared(slot).iter()).any(|field| {
                matches!(
                    field,
                    Field::Found {
                        value: Value::String(_),
                        ..
                    }
                )
            });
            if field.role == Role::Partition && (unit.is_some() || is_text) {
                reader.dates.push(DateWatch { slot, unit });
            }
        }
        reader
    }

    /// An example of each type that the schema allows in a wanted field.
    pub(super) fn declared(&self, slot: usize) -> Vec<Field<'_>> {
        match self.form {
            Form::Envelope(layout) => (self.plan.declared(layout.first_after + slot).into_iter())
                .map(debezium::within_image)
                .collect(),
            _ => self.plan.declared(slot),
        }
    }

    pub(super) fn column_type(&self, slot: usize) -> ColumnType {
        match self.form {
            Form::Envelope(layout) => self.plan.column_type(layout.first_after + slot),
            _ => self.plan.column_type(slot),
        }
    }

    /// Hudi's answer for one datum, left in `work`. Fails only where there is no answer.
    pub(super) fn compute(
        &self,
        rules: &Rules,
        datum: &[u8],
        origin: Origin<'_>,
        now_ms: i64,
        work: &mut Workspace,
    ) -> Result<Event, Rejection> {
        let (generator, keys) = (rules.generator(), &mut work.keys);
        let record = &(self.plan.read(datum, &mut work.scratch))
            .map_err(|error| Rejection::new(Reason::DecodeError, error))?;
        let window = Window {
            earliest_ms: rules.settings().earliest_ms,
            latest_ms: now_ms.saturating_add(rules.settings().max_ahead_ms),
        };
        let scratch = &mut work.image_scratch;
        work.is_before = false;
        let (event, ordering, has_null_item) = match self.form {
            Form::Heartbeat => return Ok(Event::NoRow),
            Form::Flat | Form::UnopenedEnvelope => {
                let source = Source {
                    row: record,
                    datum,
                    is_before: false,
                };
                let event = self.event(generator, &source, origin, window, keys, scratch)?;
                (
                    event,
                    self.ordering.check(record, record),
                    record.has_null_item(),
                )
            }
            Form::Envelope(layout) => {
                let Some(row) = &layout.image(record)? else {
                    return Ok(Event::NoRow);
                };
                work.is_before = row.is_delete;
                let source = Source {
                    row,
                    datum,
                    is_before: row.is_delete,
                };
                let event = self.event(generator, &source, origin, window, keys, scratch)?;
                (
                    event,
                    self.ordering.check(row, record),
                    debezium::has_null_item(record),
                )
            }
        };
        work.null_ordering = ordering.err();
        // The writer stores nothing of a delete.
        keys.null_in_array =
            has_null_item && event == Event::Upsert && !generator.stores_null_items();
        check_length("record key", &keys.record_key, MAX_KEY_BYTES)?;
        check_length("partition path", &keys.partition_path, MAX_PATH_BYTES)?;
        Ok(event)
    }

    #[inline]
    fn event(
        &self,
        generator: &Generator,
        source: &Source<'_, impl Fields>,
        origin: Origin<'_>,
        window: Window,
        keys: &mut Keys,
        scratch: &mut Scratch,
    ) -> Result<Event, Rejection> {
        let is_delete = source.is_before || self.is_marked_deleted(generator, source.row);
        let mut gap = || {
            let image = || match source.is_before {
                true => ImageReader::new(generator, &self.schema, &["before".into()]),
                false => ImageReader::new(generator, &self.schema, &self.form.row()),
            };
            let image = self.images[usize::from(source.is_before)].get_or_init(image);
            image.gap(generator, source.datum, scratch)
        };
        if let Err(error) = generator.generate(source.row, origin, window, keys) {
            let rejection = explain(error.into(), self.form);
            let bad_timestamp = rejection.bad_timestamp.filter(|_| is_delete);
            return Err(match bad_timestamp.and_then(|_| gap()) {
                Some(gap) => Rejection {
                    bad_timestamp,
                    ..gap.rejection(generator)
                },
                None => rejection,
            });
        }
        if is_delete {
            let needs_path = !matches!(generator.index(), Index::Global { .. });
            let gap = (needs_path && generator.is_partitioned())
                .then(gap)
                .flatten();
            return Ok(gap.map_or(Event::Delete, Event::IncompleteDelete));
        }
        for watch in &self.dates {
            watch.note(source.row, generator.fields(), window, keys);
        }
        let path = &keys.partition_path;
        keys.unavailable_value = path.len() >= UNAVAILABLE.len() && path.contains(UNAVAILABLE);
        Ok(Event::Upsert)
    }

    #[inline]
    fn is_marked_deleted(&self, generator: &Generator, row: &impl Fields) -> bool {
        (self.markers.iter())
            .any(|&(number, slot)| generator.delete_markers()[number].is_set(row.get(slot)))
    }

    /// What the row in `datum` is to the merge, if there is one.
    pub(super) fn version(
        &self,
        rules: &Rules,
        datum: &[u8],
        work: &mut Workspace,
    ) -> Option<Version> {
        let generator = rules.generator();
        let record = &self.plan.read(datum, &mut work.scratch).ok()?;
        let Form::Envelope(layout) = self.form else {
            let is_delete = self.is_marked_deleted(generator, record);
            return Some(self.ordering.version(record, record, is_delete));
        };
        let row = &layout.image(record).ok()??;
        let is_delete = row.is_delete || self.is_marked_deleted(generator, row);
        Some(self.ordering.version(row, record, is_delete))
    }

    /// The keys of a record made up from the schema, or why it has none.
    pub(super) fn example(&self, rules: &Rules, origin: Origin<'_>) -> Result<Keys, String> {
        let datum = self
            .schema
            .example()
            .ok_or("the schema has no value of a sane size")?;
        let mut work = Workspace::default();
        let row = self
            .plan
            .read(&datum, &mut work.scratch)
            .map_err(|error| error.to_string())?;
        let (generator, keys) = (rules.generator(), &mut work.keys);
        let window = Window {
            earliest_ms: i64::MIN,
            latest_ms: i64::MAX,
        };
        match self.form {
            Form::Envelope(layout) => {
                let image = layout.after(&row);
                generator.generate(&generator.with_example_time(&image), origin, window, keys)
            }
            _ => generator.generate(&generator.with_example_time(&row), origin, window, keys),
        }
        .map_err(|error| error.message)?;
        Ok(work.keys)
    }
}

fn explain(mut rejection: Rejection, form: Form) -> Rejection {
    if matches!(form, Form::UnopenedEnvelope) && rejection.reason == Reason::MissingKey {
        rejection.message += UNWRAP_ADVICE;
    }
    rejection
}

fn check_length(what: &str, text: &str, limit: usize) -> Result<(), Rejection> {
    if text.len() <= limit {
        return Ok(());
    }
    let message = format!(
        "the {what} takes {} bytes, and the limit is {limit}",
        text.len()
    );
    Err(Rejection::new(Reason::TooLong, message))
}
