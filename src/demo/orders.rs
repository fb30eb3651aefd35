//! A seeded stream of shop orders, their later changes, and the mistakes that producers make.

use std::collections::VecDeque;
use std::sync::LazyLock;

use apache_avro::Schema;
use apache_avro::reader::datum::GenericDatumReader;
use apache_avro::types::Value;
use apache_avro::writer::datum::GenericDatumWriter;
use fastrand::Rng;

/// The Avro schema of every sample event.
pub(crate) const ORDER_SCHEMA: &str = include_str!("order.avsc");

static SCHEMA: LazyLock<Schema> =
    LazyLock::new(|| Schema::parse_str(ORDER_SCHEMA).expect("the order schema is valid"));

const DAY_MS: i64 = 86_400_000;
const STATUSES: [&str; 4] = ["PLACED", "PAID", "SHIPPED", "DELIVERED"];

/// Markets of unequal size, as real ones are, so that partition paths differ in volume.
const COUNTRIES: [(&str, u32); 12] = [
    ("IN", 16),
    ("US", 14),
    ("BR", 10),
    ("DE", 9),
    ("JP", 8),
    ("GB", 8),
    ("ID", 7),
    ("FR", 7),
    ("MX", 6),
    ("NG", 6),
    ("AU", 5),
    ("CA", 4),
];

/// The share of events that change an earlier order, and how many orders wait for a change.
const UPDATE_SHARE: f64 = 0.25;
const OPEN_ORDERS: usize = 1024;

/// A mistake in one event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fault {
    SecondsForMillis,
    NullTime,
    ZeroTime,
    FutureTime,
    NullKey,
    NotAvro,
    CutShort,
}

const FAULTS: [(Fault, u32); 7] = [
    (Fault::SecondsForMillis, 8),
    (Fault::NullTime, 4),
    (Fault::ZeroTime, 2),
    (Fault::FutureTime, 2),
    (Fault::NullKey, 2),
    (Fault::NotAvro, 1),
    (Fault::CutShort, 1),
];

/// One Kafka record.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Event {
    /// The order's id, so that the changes to one order stay in sequence.
    pub(crate) key: String,
    /// The order in its registry's framing, unless the fault is in the encoding.
    pub(crate) value: Vec<u8>,
    pub(crate) fault: Option<Fault>,
}

/// The generator. The same seed and the same clock readings give the same bytes.
pub(crate) struct Orders {
    rng: Rng,
    prefix: Vec<u8>,
    fault_share: f64,
    next_id: i64,
    open: VecDeque<Order>,
    writer: GenericDatumWriter<'static>,
}

impl Orders {
    /// `prefix` is the framing with the id of [`ORDER_SCHEMA`]. `fault_share` is from 0 to 1.
    pub(crate) fn new(seed: u64, prefix: &[u8], fault_share: f64) -> Self {
        let mut rng = Rng::with_seed(seed);
        Self {
            next_id: rng.i64(1..900) * 10_000,
            rng,
            prefix: prefix.into(),
            fault_share,
            open: VecDeque::new(),
            writer: GenericDatumWriter::builder(&SCHEMA)
                .validate(false)
                .build()
                .expect("the order schema has no references"),
        }
    }

    /// The next event, as it would be sent at `now_ms`. `clock_ms` is the real time, which a
    /// [`Fault::FutureTime`] must exceed.
    pub(crate) fn next(&mut self, now_ms: i64, clock_ms: i64) -> Event {
        if self.rng.f64() < self.fault_share {
            return self.faulty(now_ms, clock_ms);
        }
        let order = self.changed(now_ms).unwrap_or_else(|| self.placed(now_ms));
        let event = Event {
            key: order.key(),
            value: self.encode(&order),
            fault: None,
        };
        if order.status + 1 < STATUSES.len() {
            if self.open.len() == OPEN_ORDERS {
                self.open.pop_front();
            }
            self.open.push_back(order);
        }
        event
    }

    fn placed(&mut self, now_ms: i64) -> Order {
        self.next_id += 1;
        let rng = &mut self.rng;
        // Most events are fresh; a few come from tills that were offline for a day or two.
        let delay_ms = match rng.u32(0..100) {
            0..92 => rng.i64(20..2_000),
            92..98 => DAY_MS,
            _ => 2 * DAY_MS,
        };
        Order {
            id: Some(self.next_id),
            country: weighted(rng, &COUNTRIES),
            created_at: Some(now_ms - delay_ms),
            updated_at: now_ms,
            status: 0,
            customer: rng.i64(1_000..100_000),
            items: (0..rng.usize(1..=4)).map(|_| Item::random(rng)).collect(),
        }
    }

    fn changed(&mut self, now_ms: i64) -> Option<Order> {
        if self.open.is_empty() || self.rng.f64() >= UPDATE_SHARE {
            return None;
        }
        let mut order = self.open.remove(self.rng.usize(..self.open.len()))?;
        order.status += 1;
        // Strictly rising, so that it serves as a table's ordering field at any rate.
        order.updated_at = now_ms.max(order.updated_at + 1);
        Some(order)
    }

    fn faulty(&mut self, now_ms: i64, clock_ms: i64) -> Event {
        let fault = weighted(&mut self.rng, &FAULTS);
        let mut order = self.placed(now_ms);
        let key = order.key();
        match fault {
            Fault::SecondsForMillis => order.created_at = Some(now_ms / 1_000),
            Fault::NullTime => order.created_at = None,
            Fault::ZeroTime => order.created_at = Some(0),
            Fault::FutureTime => order.created_at = Some(clock_ms + 365 * DAY_MS),
            Fault::NullKey => order.id = None,
            Fault::NotAvro | Fault::CutShort => {}
        }
        let mut value = self.encode(&order);
        match fault {
            Fault::NotAvro => {
                value = format!(r#"{{"id":{key},"country":"{}"}}"#, order.country).into_bytes();
            }
            Fault::CutShort => value.truncate(value.len().midpoint(self.prefix.len())),
            _ => {}
        }
        Event {
            key,
            value,
            fault: Some(fault),
        }
    }

    fn encode(&self, order: &Order) -> Vec<u8> {
        let mut bytes = self.prefix.clone();
        self.writer
            .write_value(&mut bytes, order.to_avro())
            .expect("an order fits its schema");
        bytes
    }
}

/// The order in an event's value, or `None` if it is not exactly one framed order.
pub(crate) fn decode(value: &[u8]) -> Option<serde_json::Value> {
    let [0, _, _, _, _, datum @ ..] = value else {
        return None;
    };
    let mut rest = datum;
    let order = GenericDatumReader::builder(&SCHEMA)
        .build()
        .ok()?
        .read_value(&mut rest)
        .ok()?;
    order.try_into().ok().filter(|_| rest.is_empty())
}

fn weighted<T: Copy>(rng: &mut Rng, choices: &[(T, u32)]) -> T {
    let mut ticket = rng.u32(..choices.iter().map(|(_, weight)| weight).sum::<u32>());
    for &(choice, weight) in choices {
        match ticket.checked_sub(weight) {
            Some(rest) => ticket = rest,
            None => return choice,
        }
    }
    unreachable!("the ticket is below the sum of the weights")
}

struct Order {
    id: Option<i64>,
    country: &'static str,
    created_at: Option<i64>,
    updated_at: i64,
    status: usize,
    customer: i64,
    items: Vec<Item>,
}

impl Order {
    fn key(&self) -> String {
        self.id.map(|id| id.to_string()).unwrap_or_default()
    }

    fn to_avro(&self) -> Value {
        let email = format!("customer{}@example.com", self.customer);
        let customer = record([("id", self.customer.into()), ("email", email.into())]);
        let status = Value::Enum(self.status as u32, STATUSES[self.status].into());
        let items = self.items.iter().map(Item::to_avro).collect();
        let total: i64 = self.items.iter().map(Item::cents).sum();
        record([
            ("id", self.id.into()),
            ("country", self.country.into()),
            ("created_at", self.created_at.into()),
            ("updated_at", self.updated_at.into()),
            ("status", status),
            ("customer", customer),
            ("items", Value::Array(items)),
            ("total_cents", total.into()),
        ])
    }
}

struct Item {
    sku: u32,
    quantity: i32,
    unit_price_cents: i64,
}

impl Item {
    fn random(rng: &mut Rng) -> Self {
        Self {
            sku: rng.u32(..100_000),
            quantity: rng.i32(1..=3),
            unit_price_cents: rng.i64(2..200) * 100 - 1,
        }
    }

    fn cents(&self) -> i64 {
        i64::from(self.quantity) * self.unit_price_cents
    }

    fn to_avro(&self) -> Value {
        record([
            ("sku", format!("SKU-{:05}", self.sku).into()),
            ("quantity", self.quantity.into()),
            ("unit_price_cents", self.unit_price_cents.into()),
        ])
    }
}

fn record<const N: usize>(fields: [(&str, Value); N]) -> Value {
    Value::Record(fields.map(|(name, value)| (name.into(), value)).into())
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use super::*;

    const NOW: i64 = 1_772_323_200_000;

    fn events(seed: u64, fault_share: f64, count: usize) -> Vec<Event> {
        let mut orders = Orders::new(seed, &[0, 0, 0, 0, 7], fault_share);
        (0..count).map(|_| orders.next(NOW, NOW)).collect()
    }

    #[test]
    fn a_seed_fixes_the_stream() {
        assert_eq!(events(1, 0.1, 100), events(1, 0.1, 100));
        assert_ne!(events(1, 0.1, 100), events(2, 0.1, 100));
    }

    #[test]
    fn a_change_keeps_country_and_creation_time_and_is_newer() {
        let mut latest = BTreeMap::new();
        let mut changes = 0;
        for event in events(3, 0.0, 500) {
            let order = decode(&event.value).unwrap();
            assert_eq!(event.value[..5], [0, 0, 0, 0, 7]);
            assert_eq!(order["id"].to_string(), event.key);
            if let Some(before) = latest.insert(event.key, order.clone()) {
                changes += 1;
                assert_eq!(order["country"], before["country"]);
                assert_eq!(order["created_at"], before["created_at"]);
                assert!(order["updated_at"].as_i64() > before["updated_at"].as_i64());
            }
        }
        assert!((75..175).contains(&changes), "{changes} changes");
    }

    #[test]
    fn faults_come_at_the_asked_share_and_are_what_they_say() {
        let events = events(4, 0.2, 1_000);
        let mut seen = BTreeSet::new();
        for event in &events {
            let Some(fault) = event.fault else { continue };
            seen.insert(fault);
            let field = |name: &str| decode(&event.value).unwrap()[name].as_i64();
            match fault {
                Fault::SecondsForMillis => assert_eq!(field("created_at"), Some(NOW / 1_000)),
                Fault::NullTime => assert_eq!(field("created_at"), None),
                Fault::ZeroTime => assert_eq!(field("created_at"), Some(0)),
                Fault::FutureTime => assert!(field("created_at") > Some(NOW + DAY_MS)),
                Fault::NullKey => assert_eq!(field("id"), None),
                Fault::NotAvro | Fault::CutShort => assert_eq!(decode(&event.value), None),
            }
        }
        assert_eq!(seen.len(), FAULTS.len());
        let faulty = events.iter().filter(|event| event.fault.is_some()).count();
        assert!((150..250).contains(&faulty), "{faulty} faults");
    }
}
