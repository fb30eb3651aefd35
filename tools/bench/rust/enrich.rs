//! Times read, generate and route on one core with no Kafka, beside apache-avro's decoding alone.

mod json;
mod workload;

use std::ffi::CStr;
use std::hint::black_box;
use std::sync::Arc;
use std::time::Instant;

use apache_avro::reader::datum::GenericDatumReader;
use clap::Parser;
use lakekey_core::avro::Schema;
use lakekey_core::convert::JsonTypes;
use lakekey_core::enrich::{
    Encoder, EnrichSettings, Enricher, Lookup, Message, NamedSchema, Rules, Schemas,
};
use lakekey_core::framing::{Framing, SchemaRef};
use lakekey_core::hudi;
use lakekey_core::table::Origin;
use workload::{Generator, Workload};

const ROUNDS: usize = 9;
/// The number of distinct records, which is enough that the branch predictor cannot learn them.
const RECORDS: u64 = 10_000;

/// Prints nanoseconds a record as JSON: lakekey's, and apache-avro's or serde_json's, for each round.
#[derive(Parser)]
struct Options {
    workload: Workload,
    /// Only pass over the records this often, for a tool that counts instructions.
    #[arg(long)]
    passes: Option<usize>,
}

fn rules(workload: Workload, timestamps: &[(&str, &str)]) -> Rules {
    let options = [
        ("hoodie.datasource.write.keygenerator.type", "CUSTOM"),
        ("hoodie.datasource.write.recordkey.field", "tenant,order_id"),
        (
            "hoodie.datasource.write.partitionpath.field",
            "country:SIMPLE,created_at:TIMESTAMP",
        ),
        ("hoodie.keygen.timebased.output.dateformat", "yyyy/MM/dd"),
        ("hoodie.keygen.timebased.timezone", "UTC"),
    ];
    let options = options
        .iter()
        .chain(timestamps)
        .map(|(n, v)| (n.to_string(), v.to_string()));
    let hudi = hudi::HudiSettings {
        version: "1.2.1".into(),
        options: options.collect(),
        ..Default::default()
    };
    let mut settings = EnrichSettings {
        max_ahead_ms: i64::MAX,
        ..EnrichSettings::default()
    };
    if workload == Workload::Json {
        settings.framing = Framing::Json;
        settings.json_types = JsonTypes::new(&workload.schema().to_string())
            .ok()
            .map(Arc::new);
    }
    Rules::new(&hudi, settings, 0).expect("the options are valid")
}

/// A registry with one schema.
struct Only(Arc<Schema>);

impl Schemas for Only {
    fn lookup(&self, _: NamedSchema<'_>) -> Lookup<Arc<Schema>> {
        Lookup::Ready(self.0.clone())
    }

    fn newest(&self, _: &str, _: SchemaRef) -> Option<Arc<Schema>> {
        Some(self.0.clone())
    }
}

/// Nanoseconds a record, for one pass over `values`.
fn time(values: &[Vec<u8>], each: impl FnMut(&Vec<u8>)) -> f64 {
    let started = Instant::now();
    values.iter().for_each(each);
    started.elapsed().as_nanos() as f64 / values.len() as f64
}

fn measure(options: &Options, rules: &Rules) -> Result<(), Box<dyn std::error::Error>> {
    let workload = options.workload;
    let text = workload.schema().to_string();
    let schemas = Only(Arc::new(Schema::parse(&text, &[])?));
    let their_schema = apache_avro::Schema::parse_str(&text)?;
    let their_reader = GenericDatumReader::builder(&their_schema).build()?;
    let mut encoder = Encoder::new(rules);
    let mut enricher = Enricher::new(rules.clone());
    let headers: Vec<(&CStr, &[u8])> = Vec::new();
    let mut ours = |value: &[u8], expected: Option<(&str, &str)>| {
        let message = Message {
            origin: Origin {
                topic: "orders",
                partition: 0,
                offset: 0,
            },
            key: None,
            value: Some(value),
            timestamp_ms: None,
            headers: &headers,
        };
        let Some(enriched) = enricher.process(&message, &schemas, 0).forwarded() else {
            panic!("an order was held back");
        };
        if expected.is_some() {
            let keys = enriched
                .keys()
                .map(|keys| (&*keys.record_key, &*keys.partition_path));
            assert_eq!(keys, expected);
        }
        black_box(encoder.output(&message, enriched, black_box(12), None, 0));
    };

    let mut orders = Generator::new(workload, 1);
    let mut values = Vec::new();
    for number in 0..RECORDS {
        let order = orders.order(number);
        ours(
            &order.value,
            Some((&order.record_key, &order.partition_path)),
        );
        values.push(order.value.clone());
    }
    if let Some(passes) = options.passes {
        (0..passes).for_each(|_| values.iter().for_each(|value| ours(value, None)));
        return Ok(());
    }
    let theirs = |value: &Vec<u8>| {
        if workload == Workload::Json {
            return drop(black_box(serde_json::from_slice::<serde_json::Value>(
                value,
            )));
        }
        drop(black_box(
            their_reader
                .read_value(&mut &value[5..])
                .expect("it decodes"),
        ))
    };
    let (our_times, their_times): (Vec<_>, Vec<_>) = (0..ROUNDS)
        .map(|_| {
            (
                time(&values, |value| ours(value, None)),
                time(&values, theirs),
            )
        })
        .unzip();
    let times = serde_json::json!({"lakekey_ns": our_times, "decode_ns": their_times});
    println!("{times}");
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    const TYPE: &str = "hoodie.keygen.timebased.timestamp.type";
    const FORMAT: &str = "hoodie.keygen.timebased.input.dateformat";
    let options = Options::parse();
    let rules = match options.workload {
        Workload::DateString => rules(
            options.workload,
            &[
                (TYPE, "DATE_STRING"),
                (FORMAT, "yyyy-MM-dd'T'HH:mm:ss.SSSZ"),
            ],
        ),
        _ => rules(options.workload, &[(TYPE, "EPOCHMILLISECONDS")]),
    };
    measure(&options, &rules)
}
