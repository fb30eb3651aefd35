//! Seeded random schemas and values, written and read back by apache-avro.

use apache_avro::reader::datum::GenericDatumReader;
use apache_avro::types::Value as Tree;
use apache_avro::writer::datum::GenericDatumWriter;
use fastrand::Rng;
use serde_json::{Value as Json, json};

use super::*;

const FIELD_NAMES: [&str; 5] = ["a", "b", "c", "d", "e"];
const PRIMITIVES: [&str; 8] = [
    "null", "boolean", "int", "long", "float", "double", "string", "bytes",
];

struct SchemaGenerator {
    random: Rng,
    /// Finished named types, by the number in their name.
    named: Vec<Json>,
}

impl SchemaGenerator {
    fn name(&mut self, mut kind: Json) -> Json {
        kind["name"] = json!(format!("T{}", self.named.len()));
        self.named.push(kind.clone());
        kind
    }

    fn record(&mut self, depth: u32) -> Json {
        let names = &FIELD_NAMES[..self.random.usize(0..=5)];
        let fields: Vec<_> = names
            .iter()
            .map(|name| json!({ "name": name, "type": self.any(depth + 1) }))
            .collect();
        self.name(json!({ "type": "record", "fields": fields }))
    }

    fn any(&mut self, depth: u32) -> Json {
        match self.random.u32(..10) {
            0 | 1 => {
                let mut branches = vec![json!("null"), self.single(depth)];
                branches.dedup();
                self.random.shuffle(&mut branches);
                json!(branches)
            }
            2 => {
                let mut branches: Vec<_> = PRIMITIVES.iter().map(|name| json!(name)).collect();
                self.random.shuffle(&mut branches);
                branches.truncate(self.random.usize(..4));
                branches.push(self.record(depth + 1));
                json!(branches)
            }
            _ => self.single(depth),
        }
    }

    fn single(&mut self, depth: u32) -> Json {
        match self.random.u32(if depth < 4 { 0..14 } else { 6..14 }) {
            0..=2 => self.record(depth),
            3 => json!({ "type": "array", "items": self.any(depth + 1) }),
            4 => json!({ "type": "map", "values": self.any(depth + 1) }),
            5 if !self.named.is_empty() => {
                json!(format!("T{}", self.random.usize(..self.named.len())))
            }
            6 => self.name(json!({ "type": "enum", "symbols": ["X", "Y", "Z"] })),
            7 => {
                let size = self.random.usize(..20);
                self.name(json!({ "type": "fixed", "size": size }))
            }
            _ => json!(self.random.choice(PRIMITIVES).unwrap()),
        }
    }
}

fn value(kind: &Json, named: &[Json], random: &mut Rng) -> Tree {
    if let Json::Array(branches) = kind {
        let index = random.usize(..branches.len());
        return Tree::Union(
            index as u32,
            Box::new(value(&branches[index], named, random)),
        );
    }
    let longest = if random.u8(..10) == 0 { 300 } else { 10 };
    let length = random.usize(..longest);
    let items = random.usize(..4);
    match kind.as_str().or(kind["type"].as_str()).unwrap() {
        "null" => Tree::Null,
        "boolean" => Tree::Boolean(random.bool()),
        "int" => Tree::Int(random.i32(..) >> random.u32(..32)),
        "long" => Tree::Long(random.i64(..) >> random.u32(..64)),
        "float" => Tree::Float(random.f32() - 0.5),
        "double" => Tree::Double(random.f64() * 1e9),
        "string" => Tree::String((0..length).map(|_| random.char(..)).collect()),
        "bytes" => Tree::Bytes((0..length).map(|_| random.u8(..)).collect()),
        "enum" => Tree::Enum(items as u32 % 3, ["X", "Y", "Z"][items % 3].to_owned()),
        "fixed" => {
            let size = kind["size"].as_u64().unwrap() as usize;
            Tree::Fixed(size, (0..size).map(|_| random.u8(..)).collect())
        }
        "array" => Tree::Array(
            (0..items)
                .map(|_| value(&kind["items"], named, random))
                .collect(),
        ),
        "map" => Tree::Map(
            (0..items)
                .map(|key| (key.to_string(), value(&kind["values"], named, random)))
                .collect(),
        ),
        "record" => {
            let fields = kind["fields"].as_array().unwrap().iter().zip(FIELD_NAMES);
            Tree::Record(
                fields
                    .map(|(field, name)| (name.to_owned(), value(&field["type"], named, random)))
                    .collect(),
            )
        }
        name => value(&named[name[1..].parse::<usize>().unwrap()], named, random),
    }
}

/// Follows a path through apache-avro's tree.
fn follow<'a>(tree: &'a Tree, path: &[String], depth: usize) -> Field<'a> {
    plain(match (tree, path.get(depth)) {
        (Tree::Union(_, inner), _) => return follow(inner, path, depth),
        (Tree::Record(fields), Some(step)) => {
            let field = fields.iter().find(|(name, _)| name == step);
            return field.map_or(Field::Absent { depth }, |(_, inner)| {
                follow(inner, path, depth + 1)
            });
        }
        (Tree::Null, Some(_)) => return Field::NullParent,
        (_, Some(_)) => return Field::NotARecord,
        (Tree::Null, None) => Value::Null,
        (Tree::Boolean(value), None) => Value::Boolean(*value),
        (Tree::Int(value), None) => Value::Int(*value),
        (Tree::Long(value), None) => Value::Long(*value),
        (Tree::Float(value), None) => Value::Float(*value),
        (Tree::Double(value), None) => Value::Double(*value),
        (Tree::String(text), None) => Value::String(text.as_bytes()),
        (Tree::Bytes(bytes), None) => Value::Bytes(bytes),
        (Tree::Fixed(_, bytes), None) => Value::Fixed(bytes),
        (Tree::Enum(_, symbol), None) => Value::Enum(symbol),
        (Tree::Record(_), None) => Value::Record,
        (Tree::Array(_), None) => Value::Array,
        (Tree::Map(_), None) => Value::Map,
        (other, None) => panic!("{other:?} was never generated"),
    })
}

struct Case<'a> {
    seed: u64,
    oracle: &'a GenericDatumReader<'a>,
    plan: &'a Plan,
    paths: &'a [Vec<String>],
    datum: Vec<u8>,
}

impl Case<'_> {
    /// Checks our reading against the oracle's, and returns how many paths reached a value.
    fn compare(&self, tree: &Tree, size: usize, scratch: &mut Scratch) -> usize {
        let seed = self.seed;
        let row = self
            .plan
            .read(&self.datum, scratch)
            .unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert_eq!(row.size(), size, "seed {seed}");
        let mut reached = 0;
        for (slot, path) in self.paths.iter().enumerate() {
            let mut ours = row.get(slot);
            if let Field::Found { shape, .. } = &mut ours {
                *shape = Shape::Plain;
                reached += 1;
            }
            assert_eq!(ours, follow(tree, path, 0), "seed {seed}, path {path:?}");
        }
        reached
    }
}

fn for_each_case(seeds: std::ops::Range<u64>, mut check: impl FnMut(&mut Case<'_>, &mut Rng)) {
    for seed in seeds {
        let mut generator = SchemaGenerator {
            random: Rng::with_seed(seed),
            named: Vec::new(),
        };
        let root = generator.record(0);
        let SchemaGenerator { mut random, named } = generator;
        let paths: Vec<Vec<_>> = (0..12)
            .map(|slot| {
                (0..=slot % 3)
                    .map(|_| FIELD_NAMES[random.usize(..3)].to_owned())
                    .collect()
            })
            .collect();
        let plan = Plan::compile(
            &Arc::new(Schema::parse(&root.to_string(), &[]).unwrap()),
            &paths,
        );
        let theirs = apache_avro::Schema::parse_str(&root.to_string()).unwrap();
        let writer = GenericDatumWriter::builder(&theirs).build().unwrap();
        let oracle = GenericDatumReader::builder(&theirs).build().unwrap();
        for _ in 0..8 {
            let datum = writer
                .write_value_to_vec(value(&root, &named, &mut random))
                .unwrap();
            check(
                &mut Case {
                    seed,
                    oracle: &oracle,
                    plan: &plan,
                    paths: &paths,
                    datum,
                },
                &mut random,
            );
        }
    }
}

#[test]
fn the_reader_agrees_with_apache_avro() {
    let mut scratch = Scratch::default();
    let mut reached = 0;
    for_each_case(0..1_500, |case, _| {
        let tree = case.oracle.read_value(&mut case.datum.as_slice()).unwrap();
        reached += case.compare(&tree, case.datum.len(), &mut scratch);
    });
    assert!(reached > 30_000, "only {reached} paths reached a value");
}

#[test]
fn every_proper_prefix_of_a_datum_is_refused() {
    let mut scratch = Scratch::default();
    for_each_case(2_000..2_200, |case, _| {
        for length in 0..case.datum.len().min(400) {
            let error = case.plan.read(&case.datum[..length], &mut scratch).err();
            assert!(
                error.is_some_and(|error| error.to_string().contains("cut short")),
                "seed {}",
                case.seed
            );
        }
    });
}

#[test]
fn damaged_datums_are_refused_or_read_within_their_bytes() {
    let mut scratch = Scratch::default();
    let mut accepted = 0;
    let mut refused = 0;
    for_each_case(3_000..3_500, |case, random| {
        for _ in 0..case.datum.len().min(20) {
            let at = random.usize(..case.datum.len());
            case.datum[at] = *random
                .choice(&[0, 1, 0x7f, 0x80, 0xff, random.clone().u8(..)])
                .unwrap();
            match case.plan.read(&case.datum, &mut scratch) {
                Ok(row) => {
                    accepted += 1;
                    // Bytes past the stated size must not have played a part.
                    let show = |row: &dyn Fields| {
                        format!(
                            "{:?}",
                            (0..12).map(|slot| row.get(slot)).collect::<Vec<_>>()
                        )
                    };
                    let size = row.size();
                    let seen = show(&row);
                    let again = case.plan.read(&case.datum[..size], &mut scratch).unwrap();
                    assert_eq!(show(&again), seen, "seed {}", case.seed);
                }
                Err(_) => refused += 1,
            }
        }
    });
    assert!(
        accepted > 1_000 && refused > 1_000,
        "{accepted} accepted, {refused} refused"
    );
}
