use crate::support::*;

fn keys(stage: &Stage, topic: &str) -> Vec<String> {
    let mut keys: Vec<_> = stage
        .read(topic)
        .iter()
        .map(|record| record.record_key().into())
        .collect();
    keys.sort();
    keys
}

fn reasons(stage: &Stage) -> Vec<String> {
    stage
        .read("dlq")
        .iter()
        .map(|letter| letter.reason().into())
        .collect()
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_missing_topic_makes_dead_letters_that_can_be_replayed_once_it_exists() {
    let stage = Stage::on_broker().with_topics();
    stage.create("by.IN", 3, &[]);
    stage.produce(
        "in",
        &[
            order(1, "IN"),
            order(2, "US"),
            order(3, "IN"),
            order(4, "contracts"),
        ],
    );
    let settings = "output.topic = '@by.{partition_path.1}'\ncontract.topic = '@by.contracts'\n";
    stage.enrich(settings);
    assert_eq!(keys(&stage, "by.IN"), ["1", "3"]);
    assert_eq!(reasons(&stage), ["missing_topic", "missing_topic"]);
    assert_eq!(stage.partitions("by.US"), 0);

    stage.create("by.US", 1, &[]);
    stage
        .run("dlq replay", settings)
        .expect(0, &["1 delivered", "which is the contract topic"]);
    assert_eq!(keys(&stage, "by.US"), ["2"]);
    stage
        .run("run", &format!("{settings}output.spread = 2"))
        .expect(3, &["Config conflict"]);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn topics_are_created_up_to_a_cap_that_outlasts_a_restart() {
    let stage = Stage::on_broker().with_topics();
    let settings = "[output]
        topic = '@by.{partition_path}'
        missing_topic = 'create'
        new_topic_partitions = 2
        max_topics = 2";
    stage.produce("in", &[order(1, "IN"), order(2, "US"), order(3, "DE")]);
    stage.enrich(settings);
    stage.produce("in", &[order(4, "FR"), order(5, "US")]);
    stage.enrich(settings);
    assert_eq!(stage.partitions("by.IN--2026--03--01"), 2);
    assert_eq!(keys(&stage, "by.US--2026--03--01"), ["2", "5"]);
    assert_eq!(reasons(&stage), ["too_many_topics", "too_many_topics"]);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn another_level_for_the_same_topics_is_a_conflict_before_any_write() {
    let stage = Stage::on_broker().with_topics();
    let level = |n| {
        format!("output = {{ topic = '@by.{{partition_path.{n}}}', missing_topic = 'create' }}")
    };
    stage.produce("in", &[order(1, "IN")]);
    stage.enrich(&level(1));
    stage.produce("in", &[order(2, "US")]);
    for command in ["run", "check"] {
        stage
            .run(command, &level(2))
            .expect(3, &["Config conflict", "output.topic"]);
    }
    assert_eq!(stage.partitions("by.2026"), 0);

    stage
        .run("contract replace --yes", &level(2))
        .expect(0, &["other topics"]);
    stage.enrich(&level(2));
    assert_eq!(keys(&stage, "by.2026"), ["2"]);
    stage.run("run", &level(1)).expect(3, &["Config conflict"]);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_topic_of_another_output_is_left_alone_and_look_alike_paths_get_their_own() {
    let stage = Stage::on_broker().with_topics();
    stage.create("by.other", 1, &[]);
    stage.enrich("output.topic = '@by.other'");
    let countries = ["other", "a/b", "a_b", "a.b", "a-b"];
    stage.produce("in", &countries.map(|country| order(1, country)));
    let settings = "output = { topic = '@by.{partition_path}', missing_topic = 'create' }
        hudi.options.'hoodie.datasource.write.partitionpath.field' = 'country:SIMPLE'";
    stage
        .run("check", settings)
        .expect(0, &["belongs to another output"]);
    stage
        .enrich(settings)
        .expect(0, &["4 delivered, 1 dead-lettered"]);
    assert_eq!(stage.read("by.other"), []);
    for topic in ["by.a--b", "by.a_b", "by.a-b"] {
        assert_eq!(keys(&stage, topic), ["1"]);
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_crowd_of_new_topics_is_taken_up_in_the_order_of_their_records_up_to_the_cap() {
    for guarantee in crate::GUARANTEES {
        let stage = Stage::on_broker().with_topics();
        let events: Vec<_> = (0..300)
            .map(|n| order(n, &format!("T{}", n % 150)))
            .collect();
        stage.produce("in", &events);
        let settings = "output.topic = '@by.{partition_path.1}'
            output.missing_topic = 'create'
            output.new_topic_partitions = 1
            output.max_topics = 120";
        stage
            .enrich(&format!("{guarantee}{settings}"))
            .expect(0, &["240 delivered, 60 dead-lettered"]);
        assert_eq!(reasons(&stage), ["too_many_topics"; 60]);
        assert_eq!(keys(&stage, "by.T0"), ["0", "150"]);
        assert_eq!(keys(&stage, "by.T119"), ["119", "269"]);
        assert_eq!(stage.partitions("by.T120"), 0);
    }
}
