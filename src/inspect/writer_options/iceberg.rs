//! The settings of Iceberg's Kafka Connect sink, for keyed rows.

use lakekey_core::framing::{Apicurio, Framing, IdBytes, UseId};

use super::output::Output;
use super::properties_file::PropertiesFile;

const CONNECT: &str = "org.apache.kafka.connect";

pub(super) fn sink(output: &Output) -> PropertiesFile {
    let mut file = PropertiesFile::default();
    file.comment(
        "Iceberg's Connect sink. Add name, tasks.max, iceberg.tables, iceberg.catalog.* and any credentials.\n\
         The sink only appends, so every version of a row is stored, and so is each delete.",
    );
    file.set(
        "connector.class",
        "org.apache.iceberg.connect.IcebergSinkConnector",
    );
    file.set("topics", output.topic());
    file.set("topics.regex", output.topic_pattern().as_deref());
    file.set("consumer.override.isolation.level", "read_committed");
    file.set("iceberg.tables.auto-create-enabled", "true");
    file.set("iceberg.tables.evolve-schema-enabled", "true");
    let fields = output.rules.settings().keyed.as_ref();
    let path = fields.filter(|_| output.rules.table().is_partitioned());
    file.set(
        "iceberg.tables.default-partition-by",
        path.map(|fields| &*fields.path),
    );
    file.set(
        "key.converter",
        &*format!("{CONNECT}.converters.ByteArrayConverter"),
    );
    file.set(
        "header.converter",
        &*format!("{CONNECT}.converters.ByteArrayConverter"),
    );
    converter(output, &mut file);
    file
}

fn converter(output: &Output, file: &mut PropertiesFile) {
    let registry = &output.address.registry;
    let framing = output.rules.settings().framing;
    let mut set =
        |name: &str, value: Option<&str>| file.set(&format!("value.converter{name}"), value);
    match (framing, registry.apicurio_url.as_deref()) {
        (Framing::Json, _) => {
            let is_wrapped = output.json.as_ref().is_some_and(|json| json.is_wrapped);
            set("", Some(&format!("{CONNECT}.json.JsonConverter")));
            set(".schemas.enable", Some(&is_wrapped.to_string()));
        }
        (Framing::Glue, _) => {
            set(
                "",
                Some("com.amazonaws.services.schemaregistry.kafkaconnect.AWSKafkaAvroConverter"),
            );
            set(".region", registry.region.as_deref());
            set(".endpoint", registry.url.as_deref());
            set(".avroRecordType", Some("GENERIC_RECORD"));
        }
        (Framing::Confluent, None) => {
            set("", Some("io.confluent.connect.avro.AvroConverter"));
            set(".schema.registry.url", registry.url.as_deref());
        }
        (_, url) => {
            let (form, has_headers) = match framing {
                Framing::Apicurio(form) => (form, true),
                // Apicurio's Confluent-compatible API uses four-byte content ids.
                _ => (
                    Apicurio {
                        use_id: UseId::ContentId,
                        id_bytes: IdBytes::Four,
                    },
                    false,
                ),
            };
            set(
                "",
                Some("io.apicurio.registry.utils.converter.AvroConverter"),
            );
            for (name, value) in [
                ("url", url),
                (
                    "as-confluent",
                    Some(&(form.id_bytes == IdBytes::Four).to_string()),
                ),
                ("use-id", Some(form.use_id.as_str())),
                ("headers.enabled", Some(&has_headers.to_string())),
            ] {
                set(&format!(".apicurio.registry.{name}"), value);
            }
            // Version 2 of the converter lacks that class, so the line cannot be live for both.
            if form.id_bytes == IdBytes::Eight {
                file.comment(
                    "Version 3 of Apicurio's converter reads four-byte ids, unless it also gets\n\
                     value.converter.apicurio.registry.id-handler=io.apicurio.registry.serde.Legacy8ByteIdHandler",
                );
            }
        }
    }
}
