//! The settings of Iceberg's Kafka Connect sink, for keyed rows.

use super::Output;
use super::sheet::Sheet;

const CONNECT: &str = "org.apache.kafka.connect";
/// What the URL of Apicurio's copy of Confluent's API holds.
const APICURIO_PATH: &str = "/apis/ccompat/";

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
    let registry = output.address.registry.as_deref();
    match registry.and_then(|url| url.split_once(APICURIO_PATH)) {
        Some((root, _)) => {
            sheet.set(
                "value.converter",
                "io.apicurio.registry.utils.converter.AvroConverter",
            );
            for (name, value) in [
                ("url", &*format!("{root}/apis/registry/v2")),
                ("as-confluent", "true"),
                ("use-id", "contentId"),
                ("headers.enabled", "false"),
            ] {
                sheet.set(&format!("value.converter.apicurio.registry.{name}"), value);
            }
        }
        None => {
            sheet.set("value.converter", "io.confluent.connect.avro.AvroConverter");
            sheet.set("value.converter.schema.registry.url", registry);
        }
    }
    sheet
}
