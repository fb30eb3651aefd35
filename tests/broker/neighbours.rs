//! Pipelines in separate processes that would take each other's records.

use crate::support::*;

#[test]
#[ignore = "needs a Kafka broker"]
fn two_outputs_never_share_one_group() {
    let stage = Stage::on_broker().with_topics();
    stage.create("other", 1, &[]);
    stage.produce("in", &orders(0..10));
    let first = stage.start("run", "");
    wait_until("all is committed", || stage.committed() == [5, 5]);
    let second = "output.topic = '@other'\n";
    for settings in [second, &format!("{second}contract.topic = '@apart'")] {
        for command in ["run", "check"] {
            stage
                .run(command, settings)
                .expect(3, &["a group of its own"]);
        }
    }
    first.stop().expect(0, &[]);
    stage.expire_offsets("group");
    stage.run("run", second).expect(3, &["a group of its own"]);
    assert_eq!(stage.read("other"), []);

    stage
        .run("resume", second)
        .expect(0, &["now belongs to this pipeline"]);
    stage.produce("in", &orders(10..12));
    stage.enrich(second).expect(0, &["2 delivered"]);
    stage.run("run", "").expect(3, &["a group of its own"]);
    stage.assert_output_is(0..10);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn dead_letters_never_reach_another_pipelines_output() {
    let stage = Stage::on_broker().with_topics();
    stage.create("in2", 1, &[]);
    stage.create("out2", 1, &[]);
    stage.produce("in2", &[Event::of("junk")]);
    stage.enrich("");
    let second = "input = { topics = ['@in2'], group = '@second' }\noutput.topic = '@out2'\n";
    let into_output = &format!("{second}dead_letter.topic = '@out'");
    stage
        .run("run --until-end", into_output)
        .expect(3, &["is both the output of"]);
    assert_eq!(stage.read("out"), []);
    stage.enrich(second).expect(0, &["1 dead-lettered"]);
    stage.enrich("");
}

#[test]
#[ignore = "needs a Kafka broker"]
fn of_two_pipelines_that_feed_each_other_the_second_is_refused() {
    let stage = Stage::on_broker().with_topics();
    stage.produce("in", &orders(0..10));
    stage.enrich("");
    let back = "input = { topics = ['@out'], group = '@back' }\noutput.topic = '@in'";
    for command in ["check", "run --until-end"] {
        stage.run(command, back).expect(3, &["go round"]);
    }
    assert_eq!(stage.read("in").len(), 10);
    stage.run("resume", back).expect(0, &["gone for good"]);
    stage.enrich(back);
    stage.run("run", "").expect(3, &["go round"]);
}
