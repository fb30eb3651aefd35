//! What a table says: the settings that give its rows their keys, and where its writer stands.

use std::sync::{Mutex, PoisonError};

use lakekey_core::table::hudi::{Extensions, Proposal, Settings, Writer, columns_named_by};
use lakekey_core::table::stored::{ColumnName, Rows, Sample};
use lakekey_core::text::{counted, grouped};
use lakekey_core::value::{ColumnType, Logical};

use super::sheet::{Sheet, UNPROVED, quoted};
use super::stream::Stream;
use crate::cli::commands::table_audit;
use crate::error::Error;
use crate::kafka::checkpoint;
use crate::store::lake::{Scan, Table};
use crate::time;

const SAMPLE: usize = 10_000;

pub(super) fn describe(
    sheet: &mut Sheet,
    topic: Option<&str>,
    stream: Option<&Stream>,
    extensions: &Extensions,
) -> Result<(), Error> {
    let mut config = sheet.load()?.table().clone();
    let table = table_audit::open(&config)?;
    let columns = columns_named_by(&config.hudi);
    let sample = sample(sheet, table.as_ref(), &columns)?;
    let checkpoint = table.as_ref().and_then(Table::checkpoint);
    let (writer, why) = writer(&config.hudi, checkpoint, stream, (&columns, &sample));
    if writer != config.hudi.writer {
        // Streamer has its own way of reading the properties file.
        sheet.set("hudi", "writer", quoted(writer.as_str()), "");
        config = sheet.load()?.table().clone();
    }
    config.hudi.version = first_guess(&config.hudi).into();
    config.hudi.jvm_timezone.get_or_insert("UTC".into());
    config.hudi.extensions = extensions.clone();

    let found = Proposal::new(&config.hudi, &sample, time::now_ms()).map_err(Error::Usage)?;
    let settings = &found.settings;
    let release = "give the writer's own release, which a table does not record.";
    sheet.set(
        "hudi",
        "version",
        quoted(&settings.version),
        &format!("{UNPROVED} {release}"),
    );
    let why = match settings.writer == writer {
        true => why,
        false => "Only this writer gives the rows their keys and paths.".into(),
    };
    sheet.set("hudi", "writer", quoted(settings.writer.as_str()), &why);
    let zone = settings.jvm_timezone.as_deref().unwrap_or_default();
    let rarely = "the zone of the writer's JVM. `check` warns if a key or a path depends on it.";
    sheet.set(
        "hudi",
        "jvm_timezone",
        quoted(zone),
        &format!("{UNPROVED} {rarely}"),
    );
    options(sheet, &config.hudi, &found);
    if let Some(topic) = topic.filter(|_| table.is_some()) {
        start(sheet, topic, checkpoint);
    }
    config.hudi = found.settings;
    config.rules().map(drop)
}

fn sample(
    sheet: &mut Sheet,
    table: Option<&Table>,
    columns: &[ColumnName],
) -> Result<Sample, Error> {
    let sample = Mutex::new(Sample::of_at_most(SAMPLE));
    if let Some(table) = table {
        let scan = Scan {
            table,
            columns,
            limit: Some(SAMPLE as u64),
            progress: &table_audit::progress(),
        };
        let coverage = scan.run(|_| {
            |_, rows: &Rows| {
                let mut sample = sample.lock().unwrap_or_else(PoisonError::into_inner);
                (0..rows.count()).for_each(|number| sample.offer(rows, number));
            }
        })?;
        if let Some(damaged) = coverage.damaged_files.first() {
            sheet.remark(
                "hudi",
                &format!("{} could not be read: {}.", damaged.file, damaged.error),
            );
        }
    }
    Ok(sample.into_inner().unwrap_or_else(PoisonError::into_inner))
}

/// The commonest release that writes the table's version.
fn first_guess(settings: &Settings) -> &'static str {
    match settings.table_version() {
        Some(..=6) => "0.15.0",
        Some(7..=8) => "1.0.2",
        _ => "1.1.1",
    }
}

/// The likeliest writer before the rows are tried, and why.
fn writer(
    settings: &Settings,
    checkpoint: Option<&str>,
    stream: Option<&Stream>,
    (columns, sample): (&[ColumnName], &Sample),
) -> (Writer, String) {
    let [millis, micros] =
        [Logical::TimestampMillis, Logical::TimestampMicros].map(ColumnType::Plain);
    let is_widened = |(number, name): &(usize, &ColumnName)| {
        let in_topic = stream.map(|s| s.schema.column_type(&[&s.row[..], name].concat()));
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
            format!("{UNPROVED} name the writer: streamer, spark or flink."),
        )
    }
}

fn options(sheet: &mut Sheet, given: &Settings, found: &Proposal) {
    let (rows, table) = (counted(found.rows as u64, "stored row"), "hudi.options");
    let is_proved = found.rows > 0 && found.mismatches == 0;
    sheet.remark(table, &match (found.rows, found.mismatches) {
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
        let rivals = found.rival_zones.iter().take(4).map(String::as_str);
        let comment = match found.recorded.get(name) == Some(value) {
            _ if given.options.get(name) == Some(value) || value.is_empty() => continue,
            true => String::new(),
            false if is_index => format!("{UNPROVED} the table keeps a record index."),
            false if !is_proved => format!("{UNPROVED} hoodie.properties does not record this."),
            false if name.ends_with("timezone") && rivals.len() > 0 => {
                format!(
                    "{UNPROVED} the rows fit other zones too, such as {}.",
                    Vec::from_iter(rivals).join(", ")
                )
            }
            false => "Found from the rows, since hoodie.properties does not record it.".into(),
        };
        sheet.set(table, name, quoted(value), &comment);
    }
    if !has_index && given.table.is_some() {
        let index = "a table does not record its index. If the writer's is global or has buckets, add \
                     its hoodie.index.type and the bucket options.";
        sheet.remark(table, &format!("{UNPROVED} {index}"));
    }
}

fn start(sheet: &mut Sheet, topic: &str, stored: Option<&str>) {
    let is_of_topic = |text: &&str| {
        checkpoint::parse(text).is_some_and(|offsets| offsets.keys().all(|p| *p.topic == *topic))
    };
    match stored.filter(is_of_topic) {
        Some(text) => {
            let why = "The checkpoint of the table's last commit. It holds only if the writer was \
                       stopped before this file was written.";
            sheet.set("input", "start", quoted(text), why);
        }
        None => {
            let why = format!(
                "{UNPROVED} the table has no checkpoint for {topic}, so all of the topic will be \
                 sent again. To go on where the writer stopped, give its offsets or a time."
            );
            sheet.set("input", "start", quoted("earliest"), &why);
        }
    }
}
