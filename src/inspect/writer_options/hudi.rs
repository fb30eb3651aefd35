//! The options of Hudi's three writers.

use std::collections::BTreeMap;

use lakekey_core::enrich::{ReaderSchema, Unwrap};
use lakekey_core::framing::{Framing, IdBytes, UseId};
use lakekey_core::hudi::Writer;
use lakekey_core::hudi::writer_config::{OPERATION, PAYLOAD, PRECOMBINE, TABLE_NAME, TABLE_TYPE};

use super::output::Output;
use super::properties_file::PropertiesFile;

const UTILITIES: &str = "org.apache.hudi.utilities";
const CHECKPOINT_ID: &str = "hoodie.datasource.write.streaming.checkpoint.identifier";

/// The options that Streamer takes from its command line instead.
const FLAGS: [(&str, &str); 5] = [
    (TABLE_NAME, "--target-table"),
    (PRECOMBINE, "--source-ordering-field"),
    (PAYLOAD, "--payload-class"),
    (OPERATION, "--op"),
    (TABLE_TYPE, "--table-type"),
];

pub(super) fn spark(output: &Output) -> PropertiesFile {
    let comment = "Hudi's write options for Spark. They must win over any others.";
    let mut file = table(output, Writer::Spark, comment);
    if let Some(topic) = &output.address.topic {
        file.comment(
            "Hudi's streaming sink skips each batch whose number it has committed under its identifier,\n\
             so every new checkpoint folder needs a new identifier.",
        );
        file.set(CHECKPOINT_ID, &*format!("lakekey-{topic}"));
    }
    file.comment("The options of the Kafka source.");
    file.set("subscribe", output.topic());
    file.set("subscribePattern", output.topic_pattern().as_deref());
    file.set("startingOffsets", "earliest");
    file.set("kafka.isolation.level", "read_committed");
    file.set("kafka.bootstrap.servers", output.address.brokers.as_deref());
    for_example_job(output, &mut file);
    if let Some(json) = &output.json {
        file.comment(
            "The values are JSON. These give their Avro schema, whose spelling of decimals and times they\n\
             have, and the member that holds them. The example job decodes them accordingly.",
        );
        file.set("lakekey.json.schema", &*json.schema);
        file.set("lakekey.json.spelling", json.reading);
        file.set("lakekey.json.member", json.is_wrapped.then_some("payload"));
    }
    file.comment(
        "The settings of Spark's session, which do nothing as write options. spark-submit takes them\n\
         from this file with --properties-file. A query needs those for reading too.",
    );
    for (name, value) in output.rules.table().spark_settings() {
        file.set(&name, &*value);
    }
    file
}

/// Where the shipped job finds the table and the schemas.
fn for_example_job(output: &Output, file: &mut PropertiesFile) {
    let framing = output.rules.settings().framing;
    let registry = &output.address.registry;
    if output.base.is_none() && framing == Framing::Json {
        return;
    }
    file.comment("These are for the example job.");
    file.set(
        "lakekey.path",
        output.base.as_ref().map(ToString::to_string).as_deref(),
    );
    let kind = match framing {
        Framing::Json => return,
        Framing::Confluent => "confluent",
        Framing::Glue => "glue",
        Framing::Apicurio(form) => {
            file.set(
                "lakekey.registry.use_id",
                Some(form.use_id.as_str()).filter(|_| form.use_id != UseId::Unstated),
            );
            file.set(
                "lakekey.registry.id_bytes",
                if form.id_bytes == IdBytes::Four {
                    "4"
                } else {
                    "8"
                },
            );
            "apicurio"
        }
    };
    file.set("lakekey.registry.kind", kind);
    file.set("lakekey.registry.url", registry.url.as_deref());
    file.set("lakekey.registry.region", registry.region.as_deref());
}

pub(super) fn flink(output: &Output) -> PropertiesFile {
    let mut comment = "The WITH options of Hudi's Flink table, but for its path.".to_owned();
    // An Avro name can be an SQL keyword, so it is quoted. It cannot contain a backtick.
    if let Some(fields) = &output.rules.settings().keyed {
        comment += &format!("\nDeclare PRIMARY KEY (`{}`) NOT ENFORCED", fields.key);
        if output.rules.table().is_partitioned() {
            comment += &format!(" and PARTITIONED BY (`{}`)", fields.path);
        }
        comment += ".";
    }
    if output.json.is_some() {
        comment +=
            "\nThe values are JSON, with the columns that `lakekey writer-config --schema` prints.";
    }
    let topics = output
        .topic()
        .map(|topic| format!("'topic' = '{topic}'"))
        .or_else(|| Some(format!("'topic-pattern' = '{}'", output.topic_pattern()?)));
    if let Some(topics) = topics {
        comment += &format!(
            "\nRead with {topics}, 'scan.startup.mode' = 'earliest-offset' and \
             'properties.isolation.level' = 'read_committed'."
        );
    }
    let mut file = table(output, Writer::Flink, &comment);
    file.set("connector", "hudi");
    file
}

/// What Streamer must find on its command line, with each value quoted for a shell.
fn command_line(output: &Output) -> Result<String, String> {
    let settings = output.rules.settings();
    let generator = output.rules.table();
    let reads_envelopes = settings.unwrap == Unwrap::Debezium && settings.keyed.is_none();
    let (source, remark) = match reads_envelopes {
        true => (
            "debezium.PostgresDebeziumSource",
            "\nFor MySQL the source is MysqlDebeziumSource. Name no schema provider, since its \
             envelope would replace the row's schema.",
        ),
        false if output.json.is_some() => ("JsonKafkaSource", ""),
        false => ("AvroKafkaSource", ""),
    };
    let mut flags = vec![("--source-class", format!("{UTILITIES}.sources.{source}"))];
    if !reads_envelopes {
        let provider = match output.json {
            Some(_) => format!("{UTILITIES}.schema.FilebasedSchemaProvider"),
            None => format!("{UTILITIES}.schema.SchemaRegistryProvider"),
        };
        flags.push(("--schemaprovider-class", provider));
    }
    let options = options(output, Writer::Streamer);
    for (name, flag) in FLAGS {
        flags.extend(options.get(name).map(|value| match name {
            OPERATION => (flag, value.to_uppercase()),
            _ => (flag, value.clone()),
        }));
    }
    flags.extend(
        generator
            .merge_mode()
            .map(|mode| ("--merge-mode", mode.to_uppercase())),
    );
    let of_spark = generator
        .spark_settings()
        .into_iter()
        .map(|(name, value)| format!("\n  --conf {name}={value}"));
    let mut text = "On its command line, give:".to_owned();
    for (flag, value) in flags {
        let word = shlex::try_quote(&value)
            .map_err(|_| format!("{flag} cannot be given {value:?}, which holds a NUL"))?;
        text += &format!("\n  {flag} {word}");
    }
    Ok(format!(
        "{text}{remark}\nAnd give spark-submit:{}",
        of_spark.collect::<String>()
    ))
}

pub(super) fn streamer(output: &Output) -> Result<PropertiesFile, String> {
    let settings = output.rules.settings();
    let comment = format!(
        "Hudi Streamer's --props. They must win over any others. {}",
        command_line(output)?
    );
    let mut file = table(output, Writer::Streamer, &comment);
    file.comment(match settings.template {
        None => "The source. Add any credentials.",
        Some(_) => {
            "The source. Add any credentials, and one of the template's topics with its subject."
        }
    });
    let is_stock = settings.framing == Framing::Confluent;
    if output.json.is_some() {
        streamer_json(output, &mut file);
    } else if !is_stock {
        file.comment("Streamer's own classes read only Confluent's framing. Give it a deserializer and a schema\nprovider for this registry instead.");
    }
    let registry = output.address.registry.url.as_deref().filter(|_| is_stock);
    let latest = registry
        .zip(output.subject())
        .map(|(url, subject)| format!("{url}/subjects/{subject}/versions/latest"));
    file.set("hoodie.streamer.source.kafka.topic", output.topic());
    file.set(
        "hoodie.streamer.schemaprovider.registry.url",
        latest.as_deref(),
    );
    // The default deserializer does not read older records with the latest schema.
    let resolves =
        settings.keyed.is_some() || !matches!(settings.reader_schema, ReaderSchema::Writer);
    if is_stock && resolves {
        file.set(
            "hoodie.streamer.source.kafka.value.deserializer.class",
            &*format!("{UTILITIES}.deser.KafkaAvroSchemaDeserializer"),
        );
    }
    file.set("bootstrap.servers", output.address.brokers.as_deref());
    file.set("schema.registry.url", registry);
    file.set("auto.offset.reset", "earliest");
    Ok(file)
}

fn streamer_json(output: &Output, file: &mut PropertiesFile) {
    let settings = output.rules.settings();
    if settings.unwrap == Unwrap::Debezium && settings.keyed.is_none() {
        file.comment("Streamer's Debezium sources take the envelope's schema from a registry, even for JSON. Add its\nURL, or write keyed rows, which need none.");
        let class = "org.apache.kafka.common.serialization.StringDeserializer";
        file.set(
            "hoodie.streamer.source.kafka.value.deserializer.class",
            class,
        );
    } else {
        file.comment(
            "Save what `lakekey writer-config --schema` prints, and give its address here.",
        );
        file.set(
            "hoodie.streamer.schemaprovider.source.schema.file",
            &*format!("{}.avsc", output.table_name()),
        );
    }
}

fn options(output: &Output, writer: Writer) -> BTreeMap<String, String> {
    let mut options = output.rules.table().writer_options(writer);
    // Flink takes the table's name from the CREATE TABLE statement.
    if writer != Writer::Flink {
        options
            .entry(TABLE_NAME.into())
            .or_insert_with(|| output.table_name());
    }
    options
}

fn table(output: &Output, writer: Writer, comment: &str) -> PropertiesFile {
    let mut file = PropertiesFile::default();
    match output.subject() {
        Some(subject) => file.comment(&format!(
            "{comment}\nThe values' schemas are under the subject {subject}."
        )),
        None => file.comment(comment),
    }
    for (name, value) in options(output, writer) {
        file.set(&name, &*value);
    }
    file
}
