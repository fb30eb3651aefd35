mod json;
mod json_vectors;
mod mending;
mod rig;
mod tracking;

use std::sync::Arc;

use super::*;
use crate::avro::Schema;
use crate::framing::SchemaRef;
use crate::hudi;
use crate::route::Routing;
use crate::table::Origin;

const SCHEMA: &str = r#"{"type": "record", "name": "Order", "fields": [
    {"name": "lines", "type": {"type": "array", "items": "string"}},
    {"name": "customer", "type": {"type": "record", "name": "Customer", "fields": [
        {"name": "id", "type": ["null", "long"]}]}},
    {"name": "tenant", "type": "string"},
    {"name": "country", "type": "string"},
    {"name": "created_at", "type": "long"},
    {"name": "created_date", "type": "string"}]}"#;

const SOURCE: Origin<'static> = Origin {
    topic: "orders",
    partition: 0,
    offset: 0,
};

fn rules(path: &str, more: &[(&str, &str)], settings: EnrichSettings) -> Rules {
    let options = [
        (
            "hoodie.datasource.write.recordkey.field",
            "tenant,customer.id",
        ),
        ("hoodie.datasource.write.partitionpath.field", path),
        ("hoodie.keygen.timebased.output.dateformat", "yyyy/MM/dd"),
        ("hoodie.keygen.timebased.timezone", "Europe/Berlin"),
    ];
    let options = options
        .iter()
        .chain(more)
        .map(|(n, v)| (n.to_string(), v.to_string()))
        .collect();
    let hudi = hudi::HudiSettings {
        version: "1.2.1".into(),
        options,
        ..Default::default()
    };
    let settings = EnrichSettings {
        max_ahead_ms: i64::MAX,
        ..settings
    };
    Rules::new(&hudi, settings, 0).unwrap()
}

/// Has schema 1, and no answer about any other.
struct OneSchema;

impl Schemas for OneSchema {
    fn lookup(&self, named: NamedSchema<'_>) -> Lookup<Arc<Schema>> {
        match named.id {
            SchemaRef::Id(1) => Lookup::Ready(schema()),
            _ => Lookup::Pending,
        }
    }

    fn newest(&self, _: &str, _: SchemaRef) -> Option<Arc<Schema>> {
        None
    }
}

static NO_HEADERS: Vec<(&std::ffi::CStr, &[u8])> = Vec::new();

fn message<'a>(key: Option<&'a [u8]>, value: Option<&'a [u8]>) -> Message<'a> {
    Message {
        origin: SOURCE,
        key,
        value,
        timestamp_ms: None,
        headers: &NO_HEADERS,
    }
}

fn schema() -> Arc<Schema> {
    Arc::new(Schema::parse(SCHEMA, &[]).unwrap())
}

const TYPE: &str = "hoodie.keygen.timebased.timestamp.type";
const FORMAT: &str = "hoodie.keygen.timebased.input.dateformat";

#[test]
fn a_verdict_and_its_output_record_allocate_nothing_once_warm() {
    let value = [vec![0, 0, 0, 0, 1], schema().example().unwrap()].concat();
    let by_bucket = [
        (TYPE, "DATE_STRING"),
        (FORMAT, "yyyy-MM-dd"),
        ("hoodie.index.type", "BUCKET"),
    ];
    for (path, options, spread) in [
        (
            "country:SIMPLE,created_at:TIMESTAMP",
            &[(TYPE, "EPOCHMILLISECONDS")][..],
            4,
        ),
        ("country:SIMPLE,created_date:TIMESTAMP", &by_bucket, 1),
    ] {
        let rules = rules(
            path,
            options,
            EnrichSettings {
                spread,
                ..EnrichSettings::default()
            },
        );
        let mut encoder = Encoder::new(&rules);
        let mut enricher = Enricher::new(rules);
        let message = message(None, Some(&value));
        let mut pass = || {
            let Some(output) = enricher.process(&message, &OneSchema, 0).forwarded() else {
                panic!("it was not forwarded");
            };
            let record = encoder.output(&message, output, 12, None, 0);
            assert_eq!(record.added_headers[1].unwrap().1, b"country-1/2026/03/01");
        };
        assert!(
            allocation_counter::measure(&mut pass).count_total > 0,
            "the counter is blind"
        );
        assert_eq!(
            allocation_counter::measure(|| (0..100).for_each(|_| pass())).count_total,
            0
        );
    }
}

#[test]
fn a_keyed_row_allocates_nothing_once_warm_under_any_reader_schema() {
    struct Envelopes(Arc<Schema>);

    impl Schemas for Envelopes {
        fn lookup(&self, _: NamedSchema<'_>) -> Lookup<Arc<Schema>> {
            Lookup::Ready(self.0.clone())
        }

        fn newest(&self, _: &str, _: SchemaRef) -> Option<Arc<Schema>> {
            Some(self.0.clone())
        }
    }

    let envelope = |row: &str| {
        let text = format!(
            r#"{{"type": "record", "name": "Envelope", "fields": [{{"name": "before", "type": {row}}},
            {{"name": "after", "type": "Order"}}, {{"name": "op", "type": "string"}}]}}"#
        );
        Arc::new(Schema::parse(&text, &[]).unwrap())
    };
    let schemas = Envelopes(envelope(SCHEMA));
    let row = schema().example().unwrap();
    let promoted = ReaderSchema::Fixed(envelope(&SCHEMA.replace(r#""long"}"#, r#""double"}"#)));
    let values = [b"\x02c", b"\x02d"].map(|op| [&[0, 0, 0, 0, 1], &row[..], &row, op].concat());
    for reader_schema in [ReaderSchema::Writer, ReaderSchema::Latest, promoted] {
        let settings = EnrichSettings {
            unwrap: Unwrap::Debezium,
            keyed: Some(hudi::KeyedFields::default()),
            reader_schema,
            ..EnrichSettings::default()
        };
        let rules = rules("country", &[], settings);
        let mut encoder = Encoder::new(&rules);
        let mut enricher = Enricher::new(rules);
        let mut pass = || {
            for value in &values {
                let message = message(None, Some(value));
                let output = enricher.process(&message, &schemas, 0).output().unwrap();
                let schema = Some(SchemaRef::Id(9));
                let value = encoder
                    .output(
                        &message,
                        output,
                        12,
                        schema.map(|schema| KeyedHead { schema, offset: 0 }),
                        0,
                    )
                    .value
                    .unwrap();
                assert!(value.starts_with(&[0, 0, 0, 0, 9]) && value.ends_with(&row));
            }
        };
        assert!(allocation_counter::measure(&mut pass).count_total > 0);
        assert_eq!(allocation_counter::measure(pass).count_total, 0);
    }
}

#[test]
fn an_audit_counts_the_verdict_that_a_run_acts_on() {
    use crate::audit::{Audit, Options, Partitions};

    let settings = EnrichSettings {
        tombstones: Tombstones::Forward,
        routing: Some(Routing::RecordKey),
        ..EnrichSettings::default()
    };
    let rules = rules("country", &[], settings);
    let avro_key = [vec![0, 0, 0, 0, 1], schema().example().unwrap()].concat();
    // Forwarded, a dead letter, or neither yet.
    for (key, expected) in [
        (Some(&b"o-1"[..]), (1, 0)),
        (Some(&avro_key), (1, 0)),
        (None, (0, 1)),
        (Some(&avro_key[..6]), (0, 1)),
        (Some(&[0, 0, 0, 0, 2, 0]), (0, 0)),
    ] {
        let tombstone = message(key, None);
        let verdict = match Enricher::new(rules.clone()).process(&tombstone, &OneSchema, 0) {
            Verdict::Ready(decision) if decision.outcome == Outcome::Forwarded => (1, 0),
            Verdict::Ready(decision) if decision.outcome == Outcome::Rejected => (0, 1),
            _ => (0, 0),
        };
        let options = Options {
            hudi_version: "1.2.1".into(),
            partitions: Partitions::Known(12),
            max_topics: 1,
            against: None,
            now_ms: 0,
        };
        let mut audit = Audit::new(rules.clone(), options);
        let position = audit.input("offset".into());
        let is_taken = audit.message(position, &tombstone, &OneSchema).is_ready();
        let report = audit.finish(false);
        assert_eq!(verdict, expected, "{key:?}");
        assert_eq!((report.delivered, report.rejected), expected, "{key:?}");
        assert_eq!(is_taken, expected != (0, 0), "{key:?}");
    }
}

#[test]
fn the_example_spells_its_time_as_the_settings_expect() {
    for (path, options) in [
        ("created_at:TIMESTAMP", &[(TYPE, "UNIX_TIMESTAMP")][..]),
        ("created_at:TIMESTAMP", &[(TYPE, "EPOCHMICROSECONDS")]),
        (
            "created_date:TIMESTAMP",
            &[(TYPE, "DATE_STRING"), (FORMAT, "dd.MM.yyyy HH:mm")],
        ),
    ] {
        let keys = rules(path, options, EnrichSettings::default())
            .example(&schema(), SOURCE)
            .unwrap();
        assert_eq!(keys.partition_path, "2026/03/01", "{options:?}");
    }
}
