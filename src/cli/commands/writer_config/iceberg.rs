//! The settings of Iceberg's Kafka Connect sink, for keyed rows.

use lakekey_core::framing::{Apicurio, Framing, IdBytes, UseId};

use super::Output;
use super::sheet::Sheet;

const CONNECT: &str = "org.apache.kafka.connect";

pub(super) fn sink(output: &Output<'_>) -> Sheet {
    let mut sheet = Sheet::default();
    sheet.comment(
        "Iceberg's Connect sink. Add name, tasks.max, iceberg.tables, iceberg.catalog.* and any credentials.\n\
         The sink only appends, so every version of a row is stored, and so is each delete.",
    );
    sheet.set(
        "connector.class",
        "org.apache.iceberg.connect.IcebergSinkConnector",
    );
    sheet.set("topics", output.topic());
    sheet.set("topics.regex", output.topic_pattern().as_deref());
    sheet.set("consumer.override.isolation.level", "read_committed");
    sheet.set("iceberg.tables.auto-create-enabled", "true");
    sheet.set("iceberg.tables.evolve-schema-enabled", "true");
    let fields = output.rules.settings().keyed.as_ref();
    let path = fields.filter(|_| output.rules.generator().is_partitioned());
    sheet.set(
        "iceberg.tables.default-partition-by",
        path.map(|fields| &*fields.path),
    );
    sheet.set(
        "key.converter",
        &*format!("{CONNECT}.converters.ByteArrayConverter"),
    );
    sheet.set(
        "header.converter",
        &*format!("{CONNECT}.converters.ByteArrayConverter"),
    );
    converter(output, &mut sheet);
    sheet
}

fn converter(output: &Output<'_>, sheet: &mut Sheet) {
    let (registry, framing) = (&output.address.registry, output.rules.settings().framing);
    let mut set =
        |name: &str, value: Option<&str>| sheet.set(&format!("value.converter{name}"), value);
    match (framing, registry.apicurio_url.as_deref()) {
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
                // Its copy of Confluent's API.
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
        }
    }
}
