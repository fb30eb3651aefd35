use std::path::{Path, PathBuf};
use std::time::Duration;

use lakekey_core::enrich::{
    NullPartition, OnBad, OutputKey, OutputTimestamp, Tombstones, UnsafePaths, Unwrap,
};
use lakekey_core::hudi::SurrogateKey;
use lakekey_core::route::Routing;

use super::explain::keys_of;
use super::*;

const HUDI: &str = "\n[hudi]\nversion = '1.1.1'\n";
/// With a registry's URL, all that a pipeline needs.
const TOPICS: &str = "kafka.'bootstrap.servers' = 'a:1'\ninput.topics = ['in']\ninput.group = 'g'\noutput.topic = 'out'\n";

fn read(text: &str) -> Result<ConfigFile, String> {
    let environment = |name: &str| match name {
        "SET" => Some("7".into()),
        "NO" => Some("false".into()),
        _ => None,
    };
    let outline = ConfigFile::of_text(text, Path::new("/etc/lakekey"), &environment)?;
    outline.read_table().map_err(|error| error.to_string())
}

fn parse(text: &str) -> Result<ConfigFile, String> {
    read(&format!("{text}{HUDI}"))
}

/// The error that `run` gives for the file.
fn refusal(text: &str) -> String {
    let pipeline = parse(text).and_then(|file| file.pipeline().map_err(|e| e.to_string()));
    pipeline.err().unwrap()
}

#[test]
fn takes_properties_as_people_write_them() {
    let file = parse(
        "\u{feff}input.topics = 'in'\r\n[kafka]\r\nbootstrap.servers = ['a:1', 'b:${UNSET:-2}']\r\n\
         'linger.ms' = 5\r\nssl.ca.location = 'ca.pem'\r\n[registry]\r\nurl = 'http://r'\r\nca_file = '/ca.pem'",
    );
    let source = file.unwrap().source().unwrap();
    let properties: Vec<_> = source.kafka.common.values().collect();
    assert_eq!(properties, ["a:1,b:2", "5", "/etc/lakekey/ca.pem"]);
    assert_eq!(source.registry.ca_file, Some(PathBuf::from("/ca.pem")));
    assert_eq!(source.topics, ["in"]);
}

#[test]
fn every_key_reaches_its_setting() {
    let text = "
        workers = '${SET}'
        kafka.'bootstrap.servers' = 'a:1'
        timestamps = { earliest = 1970-01-02, max_ahead = '1s', on_bad = 'fail' }
        dead_letter = { topic = 'dlq', max_share = 0.5, window = 3, max_consecutive = 0 }
        contract = { topic = 'contracts', enabled = true }
        http.listen = '127.0.0.1:80'
        [input]
        topics = ['b', 'a', 'b']
        group = 'g'
        unwrap = 'debezium'
        tombstones = 'dead-letter'
        on_lost_offsets = 'continue'
        kafka.'client.id' = 'reader'
        [registry]
        url = ['http://r', 'http://s']
        username = 'u'
        password = 1234
        bearer_token = 't'
        ca_file = 'ca'
        cert_file = 'cert'
        key_file = 'key'
        timeout = '2s'
        [hudi]
        version = '1.1.1'
        jvm_timezone = 'Asia/Tokyo'
        properties = '${UNSET:-}'
        table = '${UNSET:-}'
        surrogate_key = 'kafka-offset'
        options.hoodie.index.type = 'BUCKET'
        [output]
        topic = 'by.{partition_path}'
        routing = 'input-partition'
        spread = 4
        key = 'record-key'
        guarantee = 'exactly-once'
        record_key_header = 'k'
        partition_path_header = 'p'
        timestamp = 'now'
        unsafe_paths = 'allow'
        null_partition = 'dead-letter'
        max_topics = 5
        missing_topic = 'create'
        new_topic_partitions = 6
        instance_id = 'i'
        commit_interval = '250ms'
        drain_timeout = '1m'
        kafka.'client.id' = 'writer'";
    let config = read(text).unwrap().pipeline().unwrap();
    assert_eq!(config.workers, 7);
    assert_eq!(config.contract_topic.unwrap(), "contracts");
    assert_eq!(config.listen.unwrap().to_string(), "127.0.0.1:80");
    assert_eq!(config.kafka.consumer["client.id"], "reader");
    assert_eq!(config.kafka.producer["client.id"], "writer");

    let input = config.input;
    assert_eq!(input.topics, ["a", "b"]);
    assert_eq!(
        (&*input.group, input.on_lost_offsets),
        ("g", OnLostOffsets::Continue)
    );

    let registry = config.registry;
    assert_eq!(registry.urls, ["http://r", "http://s"]);
    let credentials = [registry.username, registry.password, registry.bearer_token];
    assert_eq!(credentials.map(Option::unwrap), ["u", "1234", "t"]);
    assert_eq!(
        [registry.ca_file, registry.cert_file, registry.key_file],
        ["ca", "cert", "key"].map(|name| Some(Path::new("/etc/lakekey").join(name)))
    );
    assert_eq!(registry.timeout, Some(Duration::from_secs(2)));

    let TableConfig { hudi, enrich, .. } = config.table;
    assert_eq!(hudi.jvm_timezone.unwrap(), "Asia/Tokyo");
    assert_eq!(
        (hudi.table, hudi.surrogate_key),
        (None, SurrogateKey::KafkaOffset)
    );
    assert_eq!(hudi.options["hoodie.index.type"], "BUCKET");
    assert_eq!(
        (enrich.unwrap, enrich.tombstones),
        (Unwrap::Debezium, Tombstones::DeadLetter)
    );
    assert_eq!(
        (enrich.earliest_ms, enrich.max_ahead_ms),
        (86_400_000, 1000)
    );
    assert_eq!(enrich.policy.on_bad, OnBad::Fail);
    assert_eq!(enrich.policy.unsafe_paths, UnsafePaths::Allow);
    assert_eq!(enrich.policy.null_partition, NullPartition::DeadLetter);
    assert_eq!(
        (enrich.routing, enrich.spread),
        (Some(Routing::InputPartition), 4)
    );
    assert_eq!(
        (enrich.key, enrich.timestamp),
        (OutputKey::RecordKey, OutputTimestamp::Now)
    );
    assert_eq!(
        [&*enrich.record_key_header, &*enrich.partition_path_header],
        [c"k", c"p"]
    );
    assert!(enrich.template.unwrap().matches("by.IN"));

    let output = config.output;
    assert_eq!(output.guarantee, Guarantee::ExactlyOnce);
    assert_eq!(output.missing_topic, MissingTopic::Create);
    assert_eq!(
        (output.max_topics, output.new_topic_partitions),
        (5, Some(6))
    );
    assert_eq!(output.instance_id.unwrap(), "i");
    assert_eq!(output.commit_interval, Duration::from_millis(250));
    assert_eq!(output.drain_timeout, Duration::from_secs(60));

    let limits = config.dead_letter.unwrap();
    assert_eq!((&*limits.topic, limits.max_share), ("dlq", Some(0.5)));
    assert_eq!((limits.window, limits.max_consecutive), (3, 0));
}

#[test]
fn a_variable_may_give_a_boolean() {
    let file = parse(&format!("{TOPICS}contract.enabled = '${{NO}}'")).unwrap();
    assert_eq!(file.topics().unwrap().contract_topic, None);
}

#[test]
fn reads_dates_in_utc_and_durations_in_words() {
    for earliest in [
        "2026-03-01",
        "'2026-03-01'",
        "2026-03-01T05:30:00+05:30",
        "'2026-03-01 00:00'",
    ] {
        let text = format!("[timestamps]\nearliest = {earliest}\nmax_ahead = '7d'");
        let enrich = parse(&text).unwrap().table.enrich;
        assert_eq!(
            (enrich.earliest_ms, enrich.max_ahead_ms),
            (1_772_323_200_000, 604_800_000)
        );
    }
}

#[test]
fn a_mistake_is_named_with_its_fix() {
    for (text, phrase) in [
        ("[inptu]", "did you mean `input`?"),
        ("[output]\nkye = 'keep'", "did you mean `key`?"),
        ("[hudi.options]\ntable = '/lake'", "move it up under [hudi]"),
        ("[output]\nworkers = 2", "at the top of the file"),
        ("[output]\nunwrap = 'none'", "under [input]"),
        (
            "output.guarantee = 'once'",
            "expected one of at-least-once, exactly-once",
        ),
        (
            "output.guarantee = 'exactly_once'",
            "did you mean `exactly-once`?",
        ),
        ("contract.enabled = 'no'", "expected one of true, false"),
        ("registry = 'http://r'", "must be a table: [registry]"),
        ("input.group = ['a']", "takes one value, not array"),
        ("input.kafka = 1", "must be a table of properties"),
        ("output.spread = 0", "from 1 to"),
        ("timestamps.max_ahead = '-1h'", "expected a duration"),
        ("timestamps.earliest = '${UNSET}'", "UNSET is not set"),
        ("dead_letter.max_share = 5", "such as 0.05"),
        (
            "output.record_key_header = 'lakekey.error.reason'",
            "another use",
        ),
        ("input.topics = ['^orders.*']", "a topic name is"),
        ("kafka = { 'a.b' = 1, a.b = 2 }", "set twice"),
    ] {
        let error = parse(text).err().unwrap();
        assert!(error.contains(phrase), "{text}: {error}");
    }
}

#[test]
fn a_syntax_error_gives_the_line_but_not_its_text() {
    let error = parse("[registry]\npassword = hunter2").err().unwrap();
    assert!(
        error.contains("line 2") && !error.contains("hunter2"),
        "{error}"
    );
}

#[test]
fn an_error_names_the_key_of_a_secret_and_no_part_of_its_value() {
    for (key, value) in [
        ("registry.password", "'a${hunter2}b'"),
        ("registry.password", "'${hunter2}'"),
        ("registry.password", "'a${hunter2!}b'"),
        ("registry.password", "['hunter2']"),
        ("registry.pasword", "'a${hunter2}b'"),
        ("registry.bearer_token", "'${hunter2}'"),
        ("registry.url", "['https://me:a${hunter2}b@r']"),
        ("kafka.sasl.password", "'${hunter2}'"),
        ("input.kafka.'ssl.key.password'", "'${hunter2}'"),
        (
            "output.kafka.'sasl.oauthbearer.client.secret'",
            "'${hunter2}'",
        ),
        ("kafka.'sasl.oauthbearer.extensions'", "'k=${hunter2}'"),
        ("hudi.options.'fs.s3a.secret.key'", "'${hunter2}'"),
    ] {
        let text = format!("{TOPICS}hudi.version = '1.1.1'\n{key} = {value}");
        let pipeline = read(&text).and_then(|file| file.pipeline().map_err(|e| e.to_string()));
        let error = pipeline.err().unwrap();
        let name = key.rsplit('.').next().unwrap().trim_matches('\'');
        assert!(
            error.contains(&format!("{name}`")) && !error.contains("hunter2"),
            "{key}: {error}"
        );
    }
    let error = refusal("registry.password = 98765432109876543210");
    assert!(
        error.contains("line 1") && !error.contains("98765"),
        "{error}"
    );
}

#[test]
fn an_unset_secret_matters_only_to_the_commands_that_use_it() {
    let usable = |secret: &str| {
        let text = format!("{TOPICS}registry.url = 'http://r'\n{secret} = '${{UNSET}}'");
        let file = parse(&text).unwrap();
        [
            file.registry().is_ok(),
            file.source().is_ok(),
            file.topics().is_ok(),
            file.pipeline().is_ok(),
        ]
    };
    assert_eq!(usable("kafka.'sasl.password'"), [true, false, false, false]);
    assert_eq!(
        usable("output.kafka.'sasl.password'"),
        [true, true, false, false]
    );
    assert_eq!(usable("registry.password"), [false, false, true, false]);
}

#[test]
fn every_missing_setting_is_named_once_and_only_where_it_is_needed() {
    let start = "kafka.'bootstrap.servers' = 'a:1'\ninput.topics = ['in']\ninput.group = ''\n";
    let error = refusal(&format!(
        "{start}registry.url = '${{URL}}'\noutput.topic = '${{OUT}}'\n[dead_letter]"
    ));
    let lines: Vec<_> = error.lines().collect();
    assert_eq!(
        lines,
        [
            "`group` in [input] is required, such as group = \"lakekey-orders\"",
            "`url` in [registry]: the environment variable URL is not set",
            "`topic` in [output]: the environment variable OUT is not set",
            "`topic` in [dead_letter] is required, such as topic = \"orders.dlq\"",
        ]
    );
    let file = parse(&format!("{start}registry.url = 'http://r'")).unwrap();
    assert!(file.source().is_ok() && file.topics().is_err());
    assert_eq!(file.reader_group(), "lakekey");
}

#[test]
fn the_manual_describes_every_key_under_its_table() {
    let manual = include_str!("../../docs/reference/settings.md");
    let described = |heading: &str| {
        let (_, section) = manual.split_once(heading).expect(heading);
        let rows = section.split("\n## ").next().unwrap().lines();
        let keys = rows.filter_map(|row| row.strip_prefix("| `")?.split('`').next());
        keys.collect::<Vec<_>>()
    };
    let top = keys_of(&[]).iter().copied();
    let (values, tables): (Vec<_>, Vec<_>) = top.partition(|key| keys_of(&[key]).is_empty());
    // Its own keys are the user's fields.
    let values = Vec::from_iter(values.into_iter().filter(|key| *key != "mend"));
    assert_eq!(described("## `[mend.FIELD]`"), keys_of(&["mend", "a"]));
    assert_eq!(described("## Top level"), values);
    for table in tables {
        assert_eq!(described(&format!("## `[{table}]`")), keys_of(&[table]));
    }
}
