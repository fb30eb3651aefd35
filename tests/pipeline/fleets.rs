//! Several pipelines in one process.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

/// A folder in which each of `files` extends the stage's standard configuration.
struct Fleet(TempDir);

impl Fleet {
    fn new(stage: &Stage, files: &[(&str, &str)]) -> Self {
        let fleet = Self(TempDir::new().unwrap());
        fs::create_dir(fleet.folder()).unwrap();
        fs::copy(stage.config(""), fleet.folder().join("cluster.toml")).unwrap();
        for stray in [".orders.toml", "notes.txt"] {
            fs::write(fleet.folder().join(stray), "not TOML").unwrap();
        }
        for (name, text) in files {
            let text = format!("extends = 'cluster.toml'\n{text}").replace('@', &stage.name(""));
            fs::write(fleet.folder().join(format!("{name}.toml")), text).unwrap();
        }
        fleet
    }

    fn folder(&self) -> PathBuf {
        self.0.path().join("tables")
    }

    fn start(&self, arguments: &str) -> Lakekey {
        Lakekey::start(arguments, &self.folder())
    }
}

const OTHER: &str = "name = 'b'\ninput = { topics = ['@in2'], group = '@group2' }\n";

#[test]
fn a_pipeline_that_stops_is_reported_and_the_others_go_on() {
    let stage = Stage::on_mock();
    stage.create("in2", 1, &[]);
    let strict = format!("{OTHER}timestamps.on_bad = 'fail'");
    let fleet = Fleet::new(&stage, &[("a", "name = 'a'"), ("b", &strict)]);
    let lakekey = fleet.start("run --log-format json");
    lakekey.await_readiness(200, "ok");
    stage.produce("in2", &[order_with(json!({"at": 5}))]);
    lakekey.await_readiness(503, "b: stopped: ");
    stage.produce("in", &orders(0..50));
    let shows = |series: &str| lakekey.get("/metrics").1.contains(series);
    wait_until("a has delivered", || {
        shows("lakekey_records_total{outcome=\"delivered\",pipeline=\"a\"} 50\n")
    });
    assert!(shows(
        "lakekey_failed{pipeline=\"a\"} 0\nlakekey_failed{pipeline=\"b\"} 1\n"
    ));
    let metrics = lakekey.get("/metrics").1;
    assert_eq!(metrics.matches("# TYPE lakekey_ready ").count(), 1);
    let mut series = metrics.lines().filter(|line| line.starts_with("lakekey_"));
    assert!(series.all(|line| line.contains("pipeline=\"")));

    let (status, page) = lakekey.get("/healthz");
    assert!(status == 200 && page.contains("b: stopped: "), "{page}");
    let statuses = ["a", "b", "c"].map(|name| lakekey.get(&format!("/readyz?pipeline={name}")).0);
    assert_eq!(statuses, [200, 503, 404]);

    let ended = lakekey.stop().expect(1, &["1 of 2 pipelines failed"]);
    for line in ended.stderr.lines() {
        let label = serde_json::from_str::<Value>(line).unwrap()["pipeline"].take();
        assert!(label == "a" || label == "b", "{line}");
    }
    stage.assert_output_is(0..50);
}

#[test]
fn a_conflict_stops_one_pipeline_and_decides_the_exit_code() {
    let stage = Stage::on_mock();
    let table = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/hudi/data/tables/1.1.1/simple"
    );
    let conflicting = format!("{OTHER}hudi.table = '{table}'");
    let fleet = Fleet::new(&stage, &[("a", "name = 'a'"), ("b", &conflicting)]);
    stage.produce("in", &orders(0..2000));
    let ended = fleet.start("run --until-end --memory-budget 16").wait();
    ended.expect(
        3,
        &["a: Read 2,000 records", "b: Config conflict", "pipeline=a"],
    );
    stage.assert_output_is(0..2000);
}

#[test]
fn pipelines_of_one_registry_ask_for_a_schema_once() {
    let stage = Stage::on_mock();
    stage.produce("in", &orders(0..4));
    stage.enrich("");
    let alone = stage.registry.requests();
    let files = [("a", "input.group = '@a'"), ("b", "input.group = '@b'")];
    Fleet::new(&stage, &files)
        .start("run --until-end")
        .wait()
        .expect(0, &[]);
    assert_eq!(stage.read("out").len(), 12);
    assert_eq!(stage.registry.requests(), 2 * alone);
}

#[test]
fn a_pipeline_that_another_extends_runs_too() {
    let stage = Stage::on_mock();
    stage.create("in2", 1, &[]);
    stage.produce("in", &orders(0..4));
    stage.produce("in2", &[order(4, "IN")]);
    let fleet = Fleet::new(&stage, &[("b", OTHER)]);
    let checked = fleet.start("check --offline").wait();
    checked.expect(0, &["cluster.toml", "b.toml", "no two collide"]);
    fleet.start("run --until-end").wait().expect(0, &[]);
    assert_eq!(stage.read("out").len(), 5);
}

#[test]
fn a_file_that_is_left_out_is_named_and_runs_if_it_is_asked_for() {
    let stage = Stage::on_mock();
    stage.produce("in", &orders(0..4));
    let fleet = Fleet::new(&stage, &[("a", "input.group = '@a'")]);
    for command in ["check --offline", "run --until-end"] {
        let remark = [
            "cluster.toml is no pipeline of its own",
            "keeps its input and output",
        ];
        fleet.start(command).wait().expect(0, &remark);
    }
    assert_eq!(stage.committed(), [0, 0]);

    let base = fleet.folder().join("cluster.toml");
    let both = format!("run --until-end -c {}", base.display());
    Lakekey::start(&both, &fleet.folder().join("a.toml"))
        .wait()
        .expect(0, &[]);
    assert_eq!(stage.committed(), [2, 2]);
}

#[test]
fn files_that_collide_are_refused_before_anything_starts() {
    let stage = Stage::on_mock();
    let once = "output.guarantee = 'exactly-once'\n";
    let first = format!("name = 'a'\ninput.group = 'g-1'\n{once}output.instance_id = '2'");
    for (second, why) in [
        ("input.group = 'g-1'", "the same group, \"g-1\""),
        ("name = 'a'", "the same name, \"a\""),
        ("http.listen = '127.0.0.1:1'", "a process has one port"),
        (
            &format!("input.group = 'g'\n{once}output.instance_id = '1-2'"),
            "the same transactional id",
        ),
    ] {
        let fleet = Fleet::new(&stage, &[("a", &first), ("b", second)]);
        for command in ["run", "check --offline"] {
            let ended = fleet
                .start(command)
                .wait()
                .expect(2, &[why, "a.toml", "b.toml"]);
            assert!(!ended.stderr.contains("starting"));
        }
    }
}
