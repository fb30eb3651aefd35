//! Drafts the settings that reproduce a table's keys, and the offsets at which its writer stopped.

use lakekey_core::enrich::Rules;
use lakekey_core::hudi::{HudiSettings, Proposal, Writer, columns_named_by};
use lakekey_core::table::stored::{ColumnName, Rows, Sample};
use lakekey_core::text::{counted, grouped};
use lakekey_core::value::{ColumnType, Logical};
use parking_lot::Mutex;

use super::draft::{ConfigDraft, RELEASE, UNPROVED, quoted};
use super::topic::TopicSample;
use crate::error::Error;
use crate::inspect::audit::open_table;
use crate::inspect::context::Context;
use crate::kafka::checkpoint;
use crate::lake::{TableFiles, TableScan};
use crate::time;

const SAMPLE: usize = 10_000;

pub(super) fn describe(
    draft: &mut ConfigDraft,
    topic: Option<&str>,
    topic_sample: Option<&TopicSample>,
    context: &Context<'_>,
) -> Result<Rules, Error> {
    let mut config = draft.load()?.table().clone();
    let table = open_table(&config)?;
    let columns = columns_named_by(&config.hudi);
    let sample = sample_rows(draft, table.as_ref(), &columns, context)?;
    let checkpoint = table.as_ref().and_then(TableFiles::checkpoint);
    let (writer, why) = likely_writer(&config.hudi, checkpoint, topic_sample, &columns, &sample);
    if writer != config.hudi.writer && !draft.inherits("hudi", "writer") {
        // Streamer has its own way of reading the properties file.
        draft.set("hudi", "writer", quoted(writer.as_str()), "");
        config = draft.load()?.table().clone();
    }
    if !draft.inherits("hudi", "version") {
        config.hudi.version = likely_release(&config.hudi).into();
    }
    config.hudi.jvm_timezone.get_or_insert("UTC".into());
    config.hudi.extensions = context.extensions.clone();

    let found = Proposal::new(&config.hudi, &sample, time::now_ms()).map_err(Error::Usage)?;
    let why = match found.settings.writer == config.hudi.writer {
        true => why,
        false => "Only this writer gives the rows their keys and paths.".into(),
    };
    set_writer(draft, &config.hudi, &found.settings, &why);
    set_options(draft, &config.hudi, &found);
    if let Some(topic) = topic.filter(|_| table.is_some()) {
        set_start(draft, topic, checkpoint);
    }
    config.hudi = found.settings;
    config.rules()
}

/// Sets the writer with its release and its JVM's zone. `why` explains the choice of writer. What an
/// extended file has `given` is overridden only if the rows contradict it.
fn set_writer(draft: &mut ConfigDraft, given: &HudiSettings, found: &HudiSettings, why: &str) {
    let mut set = |key, [given, found]: [&str; 2], comment: &str| match given == found {
        true => draft.suggest(key, found, comment),
        false => draft.set("hudi", key, quoted(found), comment),
    };
    let release =
        format!("{UNPROVED} give the writer's own release, which a table does not record.");
    set("version", [&given.version, &found.version], &release);
    if found.writer != Writer::Unnamed {
        set("writer", [given, found].map(|own| own.writer.as_str()), why);
    }
    let zone = format!(
        "{UNPROVED} the zone of the writer's JVM. `check` warns if a key or a path depends on it."
    );
    set(
        "jvm_timezone",
        [given, found].map(|own| own.jvm_timezone.as_deref().unwrap_or_default()),
        &zone,
    );
    // It stays unset, so that a run asks for it if the writers would give different keys.
    if found.writer == Writer::Unnamed {
        draft.remark("hudi", why);
    }
}

fn sample_rows(
    draft: &mut ConfigDraft,
    table: Option<&TableFiles>,
    columns: &[ColumnName],
    context: &Context<'_>,
) -> Result<Sample, Error> {
    let sample = Mutex::new(Sample::of_at_most(SAMPLE));
    if let Some(table) = table {
        let scan = TableScan {
            table,
            columns,
            limit: Some(SAMPLE as u64),
            progress: &(context.table_progress)(),
        };
        let coverage = scan.run(|_| {
            |_, rows: &Rows| {
                let mut sample = sample.lock();
                (0..rows.count()).for_each(|number| sample.offer(rows, number));
            }
        })?;
        if let Some(damaged) = coverage.damaged_files.first() {
            draft.remark(
                "hudi",
                &format!("{} could not be read: {}.", damaged.file, damaged.error),
            );
        }
    }
    Ok(sample.into_inner())
}

/// The commonest release that writes the table's version.
fn likely_release(settings: &HudiSettings) -> &'static str {
    match settings.table_version() {
        Some(..=6) => "0.15.0",
        Some(7..=8) => "1.0.2",
        _ => RELEASE,
    }
}

/// The likeliest writer before the rows are tried, and why.
fn likely_writer(
    settings: &HudiSettings,
    checkpoint: Option<&str>,
    topic_sample: Option<&TopicSample>,
    columns: &[ColumnName],
    sample: &Sample,
) -> (Writer, String) {
    let millis = ColumnType::Plain(Logical::TimestampMillis);
    let micros = ColumnType::Plain(Logical::TimestampMicros);
    let is_widened = |(number, name): &(usize, &ColumnName)| {
        let in_topic = topic_sample.map(|s| s.schema.column_type(&[&s.row[..], name].concat()));
        in_topic == Some(millis) && sample.has_type(*number, micros)
    };
    let is_streamers = |name: &String| {
        ["hoodie.streamer.", "hoodie.deltastreamer.source."]
            .iter()
            .any(|start| name.starts_with(start))
    };
    if let Some((_, name)) = columns.iter().enumerate().find(is_widened) {
        let name = name.join(".");
        let why = format!(
            "{name} counts milliseconds in the topic and microseconds in the table, as after Spark."
        );
        (Writer::Spark, why)
    } else if checkpoint.is_some() {
        (
            Writer::Streamer,
            "The table's commits hold Hudi Streamer's checkpoint.".into(),
        )
    } else if settings.options.keys().any(is_streamers) {
        (Writer::Streamer, "The options are Hudi Streamer's.".into())
    } else {
        (
            settings.writer,
            format!("{UNPROVED} set writer to streamer, spark or flink."),
        )
    }
}

fn set_options(draft: &mut ConfigDraft, given: &HudiSettings, found: &Proposal) {
    let rows = counted(found.rows as u64, "stored row");
    let table = "hudi.options";
    let is_proved = found.rows > 0 && found.mismatches == 0;
    draft.remark(table, &match (found.rows, found.mismatches) {
        (0, _) => format!("{UNPROVED} there is no stored row to try the options on."),
        (_, 0) => format!("These settings give all of {rows} their keys and paths."),
        (_, wrong) => format!(
            "{UNPROVED} of {rows}, {} have another key or path than the best settings give; see `lakekey audit --table`.",
            grouped(wrong as u64)
        ),
    });
    let mut has_index = false;
    for (name, value) in &found.settings.options {
        let is_index = name.ends_with("index.type");
        has_index |= is_index;
        let other_zones = found.equally_good_zones.iter().take(4).map(String::as_str);
        let comment = match found.recorded.get(name) == Some(value) {
            _ if given.options.get(name) == Some(value) || value.is_empty() => continue,
            true => String::new(),
            false if is_index => format!("{UNPROVED} the table keeps a record index."),
            false if !is_proved => format!("{UNPROVED} hoodie.properties does not record this."),
            false if name.ends_with("timezone") && other_zones.len() > 0 => {
                format!(
                    "{UNPROVED} the rows fit other zones too, such as {}.",
                    Vec::from_iter(other_zones).join(", ")
                )
            }
            false => "Found from the rows, since hoodie.properties does not record it.".into(),
        };
        draft.set(table, name, quoted(value), &comment);
    }
    if !has_index && given.table.is_some() {
        let index = "a table does not record its index. If the writer's is global or has buckets, add \
                     its hoodie.index.type and the bucket options.";
        draft.remark(table, &format!("{UNPROVED} {index}"));
    }
}

fn set_start(draft: &mut ConfigDraft, topic: &str, stored: Option<&str>) {
    let is_of_topic = |text: &&str| {
        checkpoint::parse(text).is_some_and(|offsets| offsets.keys().all(|p| *p.topic == *topic))
    };
    match stored.filter(is_of_topic) {
        Some(text) => {
            let why = "The checkpoint of the table's last commit. It holds only if the writer was \
                       stopped before this file was written.";
            draft.set("input", "start", quoted(text), why);
        }
        None => {
            let why = format!(
                "{UNPROVED} the table has no checkpoint for {topic}, so all of the topic will be \
                 sent again. To go on where the writer stopped, give its offsets or a time."
            );
            draft.set("input", "start", quoted("earliest"), &why);
        }
    }
}
