#![expect(clippy::disallowed_methods, reason = "the vectors are files")]

mod canonical;
mod flink;
mod records;
mod setup;
mod spark;
mod streamer;
mod table;
mod unfollowed;
mod vectors;

use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::*;
use crate::avro::files::{DataFile, JsonSchema};
use crate::avro::{Plan, Schema, Scratch};
use crate::value::{ColumnType, Field, Logical, Shape, Value};

/// 2026-03-05, a few days after the events of the tests.
const NOW_MS: i64 = 1_772_668_800_000;
/// From 1990 to a day ahead.
const WINDOW: Window = Window {
    earliest_ms: 631_152_000_000,
    latest_ms: NOW_MS + 86_400_000,
};
const SOURCE: Origin<'_> = Origin {
    topic: "orders",
    partition: 3,
    offset: 42,
};

fn data(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../tests/hudi/data")
        .join(name)
}

fn generate(generator: &Generator, plan: &Plan, datum: &[u8]) -> Result<Keys, KeyError> {
    let mut keys = Keys::default();
    let mut scratch = Scratch::default();
    generator.generate(
        &plan.read(datum, &mut scratch).unwrap(),
        SOURCE,
        WINDOW,
        &mut keys,
    )?;
    Ok(keys)
}

/// Options written as `name=value` with `;` between them, under short names.
fn options(short: &str) -> BTreeMap<String, String> {
    let entries = short
        .split(';')
        .map(str::trim_start)
        .filter(|entry| !entry.is_empty());
    let expand = |entry: &str| {
        let (name, value) = entry.split_once('=').unwrap();
        let name = match name {
            "key" => options::KEY_FIELDS,
            "path" => options::PATH_FIELDS,
            "generator" => options::TYPE,
            "class" => options::CLASS,
            "hive" => options::HIVE_STYLE,
            "encode" => options::URL_ENCODE,
            "slashes" => options::SLASH_DATES,
            "logical" => options::LOGICAL_TIMESTAMPS,
            "type" => options::TIMESTAMP_TYPE,
            "unit" => options::SCALAR_UNIT,
            "in" => options::INPUT_FORMAT,
            "out" => options::OUTPUT_FORMAT,
            "tz" => options::ZONE,
            "in.tz" => options::INPUT_ZONE,
            "out.tz" => options::OUTPUT_ZONE,
            "index" => options::INDEX_TYPE,
            "buckets" => options::BUCKET_COUNT,
            "operation" => "hoodie.datasource.write.operation",
            "hash" => options::HASH_FIELDS,
            full => full,
        };
        (name.to_owned(), value.to_owned())
    };
    entries.map(expand).collect()
}

/// As [`options`], with `version`, `writer` and `jvm` for lakekey's own settings. A later entry wins.
fn settings(short: &str) -> Settings {
    let mut options = options(short);
    Settings {
        version: options.remove("version").unwrap_or("1.2.1".into()),
        writer: (options.remove("writer")).map_or(Writer::Avro, |name| {
            serde_json::from_value(name.into()).unwrap()
        }),
        jvm_timezone: options.remove("jvm"),
        options,
        ..Settings::default()
    }
}

#[track_caller]
fn generator(short: &str) -> Generator {
    Generator::new(&settings(short), NOW_MS).unwrap()
}

/// Why the settings are refused.
#[track_caller]
fn refusal(short: &str) -> String {
    match Generator::new(&settings(short), NOW_MS) {
        Err(SetupError::Invalid(message)) => message,
        _ => panic!("not refused: {short}"),
    }
}

/// A record whose `id` is 7, whose `c` is `DE`, and whose `x` is of the Avro type `kind`.
struct Sample {
    generator: Generator,
    plan: Plan,
    datum: Vec<u8>,
}

impl Sample {
    /// `x` is in Avro's JSON.
    #[track_caller]
    fn new(short: &str, kind: &str, x: &str) -> Self {
        let schema = format!(
            r#"{{"type": "record", "name": "R", "fields": [{{"name": "id", "type": "int"}},
                {{"name": "c", "type": "string"}}, {{"name": "x", "type": {kind}}}]}}"#
        );
        let schema = Arc::new(Schema::parse(&schema, &[]).unwrap());
        let line = format!(r#"{{"id": 7, "c": "DE", "x": {x}}}"#);
        let json = JsonSchema {
            schema: schema.clone(),
            wanted: Vec::new(),
        };
        let mut file = DataFile::new(Box::new(Cursor::new(line)), Some(&json)).unwrap();
        let datum = file.next_record().unwrap().unwrap().datum.unwrap().to_vec();
        let generator = generator(short);
        let paths: Vec<_> = generator
            .fields()
            .iter()
            .map(|field| field.steps.clone())
            .collect();
        Self {
            plan: Plan::compile(&schema, &paths),
            generator,
            datum,
        }
    }

    /// `key @ path`, or the error.
    fn answer(&self) -> String {
        match generate(&self.generator, &self.plan, &self.datum) {
            Ok(keys) => format!("{} @ {}", keys.record_key, keys.partition_path),
            Err(error) => error.message,
        }
    }

    fn findings(&self) -> Vec<Finding> {
        let review = |slot| {
            (self.generator).review(slot, self.plan.column_type(slot), &self.plan.declared(slot))
        };
        (0..self.generator.fields().len())
            .flat_map(review)
            .collect()
    }

    /// The record has no key, and the review of its schema says so in the same words.
    #[track_caller]
    fn assert_foretold(&self, words: &str) {
        assert_mentions(&self.answer(), words);
        let foretold = Finding {
            fatal: true,
            message: self.answer(),
        };
        assert!(self.findings().contains(&foretold), "{:?}", self.findings());
    }
}

const DATE: &str = r#"{"type": "int", "logicalType": "date"}"#;
const TIMESTAMP_MILLIS: &str = r#"{"type": "long", "logicalType": "timestamp-millis"}"#;
const TIMESTAMP_MICROS: &str = r#"{"type": "long", "logicalType": "timestamp-micros"}"#;
const LOCAL_MILLIS: &str = r#"{"type": "long", "logicalType": "local-timestamp-millis"}"#;
/// 2026-03-01T00:00:00.120Z.
const AT: &str = "1772323200120";

const SIMPLE: &str = "key=id; path=country";
const MILLIS: &str = "generator=TIMESTAMP; key=id; path=ts; type=EPOCHMILLISECONDS; out=yyyy/MM/dd";
const STRINGS: &str =
    "generator=TIMESTAMP; key=id; path=ts; type=DATE_STRING; in=yyyy-MM-dd; out=yyyy/MM/dd";

impl Fields for Vec<Field<'_>> {
    fn get(&self, slot: usize) -> Field<'_> {
        self[slot]
    }

    fn column_type(&self, slot: usize) -> ColumnType {
        match self[slot] {
            Field::Found { logical, .. } => ColumnType::Plain(logical),
            _ => ColumnType::Absent,
        }
    }
}

fn typed(value: Value<'_>, logical: Logical) -> Field<'_> {
    Field::Found {
        value,
        logical,
        shape: Shape::Plain,
    }
}

fn plain(value: Value<'_>) -> Field<'_> {
    typed(value, Logical::None)
}

fn text(value: &str) -> Field<'_> {
    plain(Value::String(value.as_bytes()))
}

fn long(value: i64) -> Field<'static> {
    plain(Value::Long(value))
}

fn keys_of(generator: &Generator, fields: Vec<Field<'_>>) -> Result<Keys, KeyError> {
    let mut keys = Keys::default();
    generator
        .generate(&fields, SOURCE, WINDOW, &mut keys)
        .map(|()| keys)
}

#[track_caller]
fn assert_mentions(message: &str, words: &str) {
    assert!(message.contains(words), "{words:?} is not in: {message}");
}
