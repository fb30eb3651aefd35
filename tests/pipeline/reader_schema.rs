//! Keys from the schema that the lake's writer reads with.

use serde_json::json;

use crate::support::keyed::*;
use crate::support::*;

const BY_REGION: &str = "input.reader_schema = 'latest'
    hudi.options.'hoodie.datasource.write.partitionpath.field' = 'region:SIMPLE'\n";

fn with_region(default: &str) -> String {
    order_schema_with(&json!({"name": "region", "type": "string", "default": default}).to_string())
}

#[test]
fn an_older_record_takes_the_latest_default_and_keeps_its_bytes() {
    let stage = Stage::on_mock();
    stage.evolve(ORDER_ID, ORDER);
    stage.evolve(2, &with_region("north"));
    let newer = json!({"note": "", "id": "b", "country": null, "at": null, "region": "south"});
    let events = [
        order("a", "IN"),
        Event::of(framed(2, &with_region("north"), newer)),
    ];
    stage.produce("in", &events);
    stage.enrich(BY_REGION);
    for (event, path) in events.iter().zip(["north", "south"]) {
        let records = stage.read("out");
        let record = records.iter().find(|record| record.value == event.value);
        assert_eq!(record.unwrap().path(), path);
    }

    stage.create("rows", 1, &[]);
    stage.enrich(&format!(
        "{KEYED}{BY_REGION}output.topic = '@rows'\ninput.group = '@other'"
    ));
    let rows = stage.keyed_rows("rows");
    assert_eq!(column(&rows, "lake_path"), json!(["north", "south"]));
    assert_eq!(column(&rows, "region"), json!([null, "south"]));
}

#[test]
fn a_missing_subject_is_waited_for_and_a_new_version_is_noticed() {
    let stage = Stage::on_mock();
    stage
        .run("check", BY_REGION)
        .expect(1, &["reader_schema = \"latest\" needs"]);
    stage.produce("in", &[order("a", "IN")]);
    let lakekey = stage.start("run", BY_REGION);
    lakekey.await_readiness(503, "has no subject");
    stage.evolve(2, &with_region("north"));
    lakekey.await_delivered(1);
    assert_eq!(stage.read("out")[0].path(), "north");

    stage.evolve(3, &with_region("east"));
    wait_until("the new default is used", || {
        stage.produce("in", &[order("b", "IN")]);
        stage
            .read("out")
            .iter()
            .any(|record| record.path() == "east")
    });
    assert_eq!(stage.read("dlq"), []);
}
