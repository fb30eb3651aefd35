//! The benchmark's records. Each is a function of its number, so a reader can check any of them.
//!
//! They are encoded by hand, because making and checking millions must cost far less than the
//! runs. Java's Avro and apache-avro both decode them during a benchmark.

use std::fmt::Write;
use std::sync::LazyLock;

use super::json::put_json;

use apache_avro::reader::datum::GenericDatumReader;
use fastrand::Rng;
use jiff::Timestamp;
use serde_json::{Value, json};

const FIRST_DAY_MS: i64 = 1_704_067_200_000;
const DAY_MS: i64 = 86_400_000;
const FIRST_ORDER_ID: u64 = 1_000_000_000;
/// With the four key and partition fields, a wide record has 200.
const WIDE_FILLERS: usize = 196;

pub(crate) const OLD_TENANTS: u64 = 20;
pub(crate) const NEW_TENANTS: u64 = 300;
const SCHEMAS: u64 = 2000;

static ORDER: LazyLock<apache_avro::Schema> =
    LazyLock::new(|| apache_avro::Schema::parse(Workload::Json.schema()).expect("it is valid"));
const WORDS: [&str; 16] = [
    "express", "standard", "gift", "priority", "mobile", "desktop", "partner", "retail", "north",
    "harbour", "station", "market", "garden", "bridge", "central", "valley",
];

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Workload {
    /// About 300 bytes, with nested records, an array and a map, over 600 partition paths.
    Orders,
    /// About 5 KB in 200 fields.
    Wide,
    /// Orders whose time is text.
    DateString,
    /// The same orders as JSON, of about 600 bytes.
    Json,
    /// Orders as a change feed keys them: the Kafka key is the record key, and picks the partition.
    Changes,
    /// Orders over 100,000 partition paths.
    ManyPaths,
    /// Orders of which every hundredth has a note of 24,000 bytes that do not compress.
    Oversized,
    /// Orders whose time is in seconds, which makes each a dead letter.
    BadTimes,
    /// Orders with a note of 500,000 bytes that compress to nearly nothing.
    Repetitive,
    /// Orders of 20 countries, among which 300 others appear, one in each 500 records.
    Tenants,
    /// Orders written with 2,000 schemas in turn, whose ids follow each other. They end in a null,
    /// for an optional field to which each schema adds a type of its own.
    ManySchemas,
}

impl Workload {
    pub(crate) fn schema(self) -> Value {
        let field = |name: &str, kind: Value| json!({"name": name, "type": kind});
        let text = |name: &str| field(name, json!("string"));
        let long = |name: &str| field(name, json!("long"));
        let record = |name: &str, fields: &[Value]| json!({"type": "record", "name": name, "fields": fields});

        let mut fields = vec![long("order_id"), text("tenant")];
        if self == Self::Wide {
            let kinds = [
                json!("string"),
                json!("long"),
                json!(["null", "string"]),
                json!("double"),
            ];
            let filler = |n: usize| field(&format!("f{n}"), kinds[n % kinds.len()].clone());
            fields.extend((0..WIDE_FILLERS).map(filler));
        } else {
            let address = record("Address", &[text("street"), text("city"), text("postcode")]);
            let customer = [long("id"), text("email"), field("address", address)];
            let item = [
                text("sku"),
                long("quantity"),
                field("price", json!("double")),
            ];
            fields.extend([
                field("customer", record("Customer", &customer)),
                field(
                    "items",
                    json!({"type": "array", "items": record("Item", &item)}),
                ),
                field("attributes", json!({"type": "map", "values": "string"})),
                field("note", json!(["null", "string"])),
                field("total", json!("double")),
            ]);
        }
        fields.push(text("country"));
        fields.push(match self {
            Self::DateString => text("created_at"),
            _ => long("created_at"),
        });
        record("Order", &fields)
    }

    /// How many countries and days the partition paths are made of.
    fn paths(self) -> (u64, u64) {
        match self {
            Self::ManyPaths => (250, 400),
            _ => (20, 30),
        }
    }
}

/// One record, and what an enricher must make of it.
#[derive(Default)]
pub(crate) struct Order {
    pub(crate) value: Vec<u8>,
    pub(crate) record_key: String,
    pub(crate) partition_path: String,
    /// Whether the record must become a dead letter.
    pub(crate) is_bad: bool,
}

pub(crate) struct Generator {
    workload: Workload,
    schema_id: u32,
    days: Vec<String>,
    /// Set if the orders are JSON.
    json_reader: Option<GenericDatumReader<'static>>,
    order: Order,
}

impl Generator {
    pub(crate) fn new(workload: Workload, schema_id: u32) -> Self {
        let day = |n| instant(FIRST_DAY_MS + n as i64 * DAY_MS).strftime("%Y/%m/%d");
        Self {
            workload,
            schema_id,
            days: (0..workload.paths().1)
                .map(|n| day(n).to_string())
                .collect(),
            json_reader: (workload == Workload::Json).then(|| {
                GenericDatumReader::builder(&ORDER)
                    .build()
                    .expect("it has no references")
            }),
            order: Order::default(),
        }
    }

    pub(crate) fn order(&mut self, number: u64) -> &Order {
        let order = &mut self.order;
        order.value.clear();
        order.value.push(0);
        let version = match self.workload {
            Workload::ManySchemas => (number * 7 % SCHEMAS) as u32,
            _ => 0,
        };
        order.value.extend((self.schema_id + version).to_be_bytes());
        let is_oversized = self.workload == Workload::Oversized && number % 100 == 50;
        order.is_bad = is_oversized || self.workload == Workload::BadTimes;
        let mut avro = Encoder {
            out: &mut order.value,
            rng: Rng::with_seed(number.wrapping_mul(0x9e37_79b9_7f4a_7c15)),
        };

        let is_change = self.workload == Workload::Changes;
        let id = number + if is_change { 0 } else { FIRST_ORDER_ID };
        let tenant = avro.rng.u8(10..100);
        avro.long(id as i64);
        avro.text(&["tenant-", itoa::Buffer::new().format(tenant)]);
        match self.workload {
            Workload::Wide => avro.fillers(),
            Workload::Repetitive => avro.details(Some(&"again and ".repeat(50_000))),
            _ if is_oversized => {
                let noise: String = (0..24_000).map(|_| avro.rng.alphanumeric()).collect();
                avro.details(Some(&noise));
            }
            _ => avro.details(None),
        }

        // A prime stride visits every path once before it repeats one.
        let (countries, days) = self.workload.paths();
        let path = number * 7919 % (countries * days);
        let mut country = path % countries;
        let day = path / countries;
        if self.workload == Workload::Tenants && number % 500 == 250 {
            country = OLD_TENANTS + number / 500 % NEW_TENANTS;
        }
        let country = country_code(country);
        let country = str::from_utf8(&country).expect("two letters");
        avro.text(&[country]);
        let millis = FIRST_DAY_MS + day as i64 * DAY_MS + avro.rng.i64(0..DAY_MS);
        if self.workload == Workload::DateString {
            let text = instant(millis).strftime("%Y-%m-%dT%H:%M:%S%.3f+0000");
            avro.text(&[&text.to_string()]);
        } else if self.workload == Workload::BadTimes {
            avro.long(millis / 1000);
        } else {
            avro.long(millis);
        }
        if self.workload == Workload::ManySchemas {
            avro.long(0);
        }

        if let Some(reader) = &self.json_reader {
            let decoded = reader
                .read_value(&mut &order.value[5..])
                .expect("an order decodes");
            order.value.clear();
            put_json(&mut order.value, &decoded);
        }
        order.record_key.clear();
        let written = match is_change {
            true => write!(order.record_key, "{id}"),
            false => write!(order.record_key, "tenant:tenant-{tenant},order_id:{id}"),
        };
        written.expect("in memory");
        order.partition_path.clear();
        let day = self.days[day as usize].as_str();
        order.partition_path.extend([country, "/", day]);
        order
    }
}

pub(crate) fn country_code(number: u64) -> [u8; 2] {
    [b'A' + (number / 26) as u8, b'A' + (number % 26) as u8]
}

pub(crate) fn put_long(out: &mut Vec<u8>, value: i64) {
    let mut rest = ((value << 1) ^ (value >> 63)) as u64;
    while rest >= 0x80 {
        out.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    out.push(rest as u8);
}

fn instant(millis: i64) -> Timestamp {
    Timestamp::from_millisecond(millis).expect("a time in 2024 or 2025")
}

/// Writes a mix of repeated words and random digits, which compresses about as business data does.
struct Encoder<'a> {
    out: &'a mut Vec<u8>,
    rng: Rng,
}

impl Encoder<'_> {
    fn details(&mut self, note: Option<&str>) {
        self.number(1..10_000_000);
        self.label(1, "@customers.example.com");
        self.label(2, " street");
        self.words(1);
        self.label(0, "");

        let items = self.rng.i64(2..=4);
        self.long(items);
        for _ in 0..items {
            self.label(1, "-sku");
            self.number(1..10);
            self.price();
        }
        self.long(0);

        let attributes = ["channel", "campaign", "shipping"];
        self.long(attributes.len() as i64);
        for name in attributes {
            self.text(&[name]);
            self.words(2);
        }
        self.long(0);

        let has_note = self.rng.bool() || note.is_some();
        self.long(has_note.into());
        match note {
            Some(note) => self.text(&[note]),
            None if has_note => self.words(4),
            None => {}
        }
        self.price();
    }

    fn fillers(&mut self) {
        for _ in 0..WIDE_FILLERS / 4 {
            self.label(6, "");
            self.number(0..1 << 32);
            self.long(1);
            self.words(5);
            self.price();
        }
    }

    fn long(&mut self, value: i64) {
        put_long(self.out, value);
    }

    fn text(&mut self, parts: &[&str]) {
        self.long(parts.iter().map(|part| part.len() as i64).sum());
        for part in parts {
            self.out.extend_from_slice(part.as_bytes());
        }
    }

    fn number(&mut self, range: std::ops::Range<i64>) {
        let value = self.rng.i64(range);
        self.long(value);
    }

    fn price(&mut self) {
        let price = f64::from(self.rng.u32(100..100_000)) / 100.0;
        self.out.extend(price.to_le_bytes());
    }

    fn words(&mut self, count: usize) {
        self.phrase(count, "", "");
    }

    fn label(&mut self, words: usize, suffix: &str) {
        let number = self.rng.u32(100_000..1_000_000);
        self.phrase(words, itoa::Buffer::new().format(number), suffix);
    }

    fn phrase(&mut self, words: usize, digits: &str, suffix: &str) {
        let mut parts = [""; 14];
        for pair in parts.chunks_mut(2).take(words) {
            pair.copy_from_slice(&[WORDS[self.rng.usize(..WORDS.len())], "-"]);
        }
        parts[2 * words..][..2].copy_from_slice(&[digits, suffix]);
        self.text(&parts[..2 * words + 2]);
    }
}
