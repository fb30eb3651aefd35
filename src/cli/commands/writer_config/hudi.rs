//! The options of Hudi's three writers.

use lakekey_core::enrich::{ReaderSchema, Unwrap};
use lakekey_core::framing::Framing;
use lakekey_core::table::hudi::Writer;
use lakekey_core::table::hudi::writer_config::{OPERATION, PAYLOAD, PRECOMBINE, TABLE_TYPE};

use super::Output;
use super::sheet::Sheet;

const UTILITIES: &str = "org.apache.hudi.utilities";

/// The options that Streamer takes from its command line instead.
const FLAGS: [(&str, &str); 4] = [
    (PRECOMBINE, "--source-ordering-field"),
    (PAYLOAD, "--payload-class"),
    (OPERATION, "--op"),
    (TABLE_TYPE, "--table-type"),
];

pub(super) fn spark(output: &Output<'_>) -> Sheet {
    let mut comment = "Hudi's write options for Spark. They must win over any others.".to_owned();
    let topics = (output.topic().map(|topic| format!("subscribe={topic}")))
        .or_else(|| Some(format!("subscribePattern={}", output.topic_pattern()?)));
    if let Some(topics) = topics {
        comment += &format!("\nRead with {topics} and kafka.isolation.level=read_committed.");
    }
    table(output, Writer::Spark, &comment)
}

pub(super) fn flink(output: &Output<'_>) -> Sheet {
    let mut comment = "The WITH options of Hudi's Flink table, but for its path.".to_owned();
    if let Some(fields) = &output.rules.settings().keyed {
        comment += &format!("\nDeclare PRIMARY KEY ({}) NOT ENFORCED", fields.key);
        if output.rules.generator().is_partitioned() {
            comment += &format!(" and PARTITIONED BY ({})", fields.path);
        }
        comment += ".";
    }
    let topics = (output.topic().map(|topic| format!("'topic' = '{topic}'")))
        .or_else(|| Some(format!("'topic-pattern' = '{}'", output.topic_pattern()?)));
    if let Some(topics) = topics {
        comment +=
            &format!("\nRead with {topics} and 'properties.isolation.level' = 'read_committed'.");
    }
    let mut sheet = table(output, Writer::Flink, &comment);
    sheet.set("connector", "hudi");
    sheet
}

pub(super) fn streamer(output: &Output<'_>) -> Sheet {
    let settings = output.rules.settings();
    let source = match (settings.unwrap, &settings.keyed) {
        (Unwrap::Debezium, None) => "debezium.PostgresDebeziumSource (or MysqlDebeziumSource)",
        _ => "AvroKafkaSource",
    };
    let mut comment = format!(
        "Hudi Streamer's --props. They must win over any others. On its command line, give:\n  \
         --source-class {UTILITIES}.sources.{source}\n  \
         --schemaprovider-class {UTILITIES}.schema.SchemaRegistryProvider"
    );
    let options = output.rules.generator().writer_options(Writer::Streamer);
    for (name, flag) in FLAGS {
        match options.get(name) {
            Some(value) if name == OPERATION => {
                comment += &format!("\n  {flag} {}", value.to_uppercase())
            }
            Some(value) => comment += &format!("\n  {flag} {value}"),
            None => {}
        }
    }
    let mut sheet = table(output, Writer::Streamer, &comment);
    sheet.comment(match settings.template {
        None => "The source. Add any credentials.",
        Some(_) => {
            "The source. Add any credentials, and one of the template's topics with its subject."
        }
    });
    let is_stock = settings.framing == Framing::Confluent;
    if !is_stock {
        sheet.comment("Streamer's own classes read only Confluent's framing. Give it a deserializer and a schema\nprovider for this registry instead.");
    }
    let registry = output.address.registry.url.as_deref().filter(|_| is_stock);
    let latest = (registry.zip(output.subject()))
        .map(|(url, subject)| format!("{url}/subjects/{subject}/versions/latest"));
    sheet.set("hoodie.streamer.source.kafka.topic", output.topic());
    sheet.set(
        "hoodie.streamer.schemaprovider.registry.url",
        latest.as_deref(),
    );
    // The default deserializer does not read older records with the latest schema.
    let resolves =
        settings.keyed.is_some() || !matches!(settings.reader_schema, ReaderSchema::Writer);
    if is_stock && resolves {
        sheet.set(
            "hoodie.streamer.source.kafka.value.deserializer.class",
            &*format!("{UTILITIES}.deser.KafkaAvroSchemaDeserializer"),
        );
    }
    sheet.set("bootstrap.servers", output.address.brokers.as_deref());
    sheet.set("schema.registry.url", registry);
    sheet.set("auto.offset.reset", "earliest");
    sheet
}

fn table(output: &Output<'_>, writer: Writer, comment: &str) -> Sheet {
    let mut sheet = Sheet::default();
    match output.subject() {
        Some(subject) => sheet.comment(&format!(
            "{comment}\nThe values' schemas are under the subject {subject}."
        )),
        None => sheet.comment(comment),
    }
    for (name, value) in output.rules.generator().writer_options(writer) {
        sheet.set(&name, &*value);
    }
    sheet
}
