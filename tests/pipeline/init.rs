//! What `init` finds in a topic.

use serde_json::json;

use crate::support::process::run;
use crate::support::*;

/// What `init` prints for a topic with these values of `at`, which orders the rows.
fn init(times: &[i64], more: &str) -> (String, toml::Table) {
    let stage = Stage::on_mock();
    let event = |at| order_with(json!({"at": at}));
    stage.produce("in", &times.iter().map(event).collect::<Vec<_>>());
    let folder = tempfile::tempdir().unwrap();
    let options = folder.path().join("writer.properties");
    let write = "hoodie.datasource.write";
    let keys = format!(
        "{write}.recordkey.field=id\n{write}.partitionpath.field=country\n\
         {write}.precombine.field=at\n{more}"
    );
    std::fs::write(&options, keys).unwrap();
    let topic = stage.name("in");
    let ended = run(&[
        "init",
        "--topic",
        &topic,
        "--brokers",
        &stage.brokers,
        "--registry",
        &stage.registry.url,
        "--properties",
        options.to_str().unwrap(),
    ]);
    (topic, ended.expect(0, &[]).stdout.parse().unwrap())
}

#[test]
fn it_finds_the_unit_of_an_ordering_field_that_is_a_time() {
    let seconds = MARCH_1 / 1000;
    for (times, unit) in [
        ([MARCH_1, MARCH_1, seconds], "milliseconds"),
        ([seconds, MARCH_1, seconds], "seconds"),
    ] {
        let (_, file) = init(&times, "");
        assert_eq!(file["timestamps"]["fields"]["at"].as_str(), Some(unit));
    }
    assert!(!init(&[1, 2, 3], "").1.contains_key("timestamps"));
}

#[test]
fn each_table_of_a_topic_has_its_own_group() {
    for table in ["by_day", "by_shop"] {
        let (topic, file) = init(&[1], &format!("hoodie.table.name={table}"));
        let group = format!("lakekey-{topic}-{table}");
        assert_eq!(file["input"]["group"].as_str(), Some(&*group));
    }
}

#[test]
fn it_names_no_writer_that_nothing_shows() {
    assert_eq!(init(&[1], "").1["hudi"].get("writer"), None);
}
