//! The demo's topics and pipeline settings.

use std::path::Path;

use crate::config::{ConfigFile, PipelineConfig};
use crate::error::Error;

pub(crate) const INPUT: &str = "orders";
pub(crate) const OUTPUT: &str = "orders.keyed";
pub(crate) const DEAD_LETTERS: &str = "orders.dlq";
pub(super) const OUTPUT_PARTITIONS: usize = 6;

pub(super) fn pipeline_config(brokers: &str, registry: &str) -> Result<PipelineConfig, Error> {
    let text = format!(
        r#"
        kafka."bootstrap.servers" = "{brokers}"
        registry.url = "{registry}"
        output.topic = "{OUTPUT}"
        dead_letter.topic = "{DEAD_LETTERS}"
        # The embedded cluster cannot create topics.
        contract.enabled = false

        [input]
        topics = ["{INPUT}"]
        group = "demo"
        # Unlike a real broker, the mock lets a fetch wait this long even when a record arrives.
        kafka."fetch.wait.max.ms" = "10"

        [mend.created_at]
        units = ["seconds"]
        from = "updated_at"

        [hudi]
        version = "1.2.1"
        jvm_timezone = "UTC"

        [hudi.options]
        "hoodie.datasource.write.keygenerator.class" = "org.apache.hudi.keygen.CustomKeyGenerator"
        "hoodie.datasource.write.recordkey.field" = "id"
        "hoodie.datasource.write.partitionpath.field" = "country:SIMPLE,created_at:TIMESTAMP"
        "hoodie.keygen.timebased.timestamp.type" = "EPOCHMILLISECONDS"
        "hoodie.keygen.timebased.output.dateformat" = "yyyy/MM/dd"
        "hoodie.keygen.timebased.timezone" = "UTC"
        "#
    );
    ConfigFile::parse(&text, Path::new(""))?.pipeline()
}
