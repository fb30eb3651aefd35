//! The audit of input topics, on a real broker.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};

use super::*;

const PATIENCE: Duration = Duration::from_secs(60);

struct SampleRegistry(Child);

impl SampleRegistry {
    fn start() -> (Self, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lakekey"));
        command
            .args(["sample-registry", "--listen", "127.0.0.1:0"])
            .stdout(Stdio::piped());
        let mut registry = Self(command.spawn().unwrap());
        let mut url = String::new();
        BufReader::new(registry.0.stdout.as_mut().unwrap())
            .read_line(&mut url)
            .unwrap();
        (registry, url.trim().to_owned())
    }
}

impl Drop for SampleRegistry {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

/// An order with a one-letter id, a two-letter country and nothing else.
fn order(id: u8, country: &[u8; 2]) -> Vec<u8> {
    [&[2, 2, id, 0, 2, 4][..], country, &[0]].concat()
}

#[tokio::test]
#[ignore = "needs a Kafka broker"]
async fn topics_are_read_to_their_end_with_no_group_and_an_outage_is_no_bad_record() {
    let broker = std::env::var("LAKEKEY_TEST_BROKER").expect("LAKEKEY_TEST_BROKER names a broker");
    let name = format!("audit-{:x}", fastrand::u64(..));
    let output = format!("{name}.keyed");
    let mut client = ClientConfig::new();
    client.set("bootstrap.servers", &broker);
    let admin: AdminClient<DefaultClientContext> = client.create().unwrap();
    let topics = [(&name, 3), (&output, 5)]
        .map(|(name, count)| NewTopic::new(name, count, TopicReplication::Fixed(1)));
    for result in admin
        .create_topics(&topics, &AdminOptions::new())
        .await
        .unwrap()
    {
        result.unwrap();
    }

    let (registry, url) = SampleRegistry::start();
    let request = reqwest::Client::new().post(format!("{url}/subjects/{name}-value/versions"));
    let reply: Value = request
        .json(&json!({ "schema": ORDER }))
        .send()
        .await
        .unwrap()
        .json()
        .await
        .unwrap();
    let prefix = [
        &[0][..],
        &(reply["id"].as_u64().unwrap() as u32).to_be_bytes(),
    ]
    .concat();
    let framed = |datum: &[u8]| Some([&prefix, datum].concat());

    let producer: BaseProducer = client.create().unwrap();
    let messages = [
        (0, framed(&order(b'a', b"IN")), false),
        (0, Some(order(b'a', b"US")), true),
        (0, None, false),
        (1, framed(&order(b'b', b"IN")), false),
        (1, framed(&[2, 2]), false),
        (1, Some(b"{}".to_vec()), false),
        (1, Some(vec![0, 0, 0, 9, 9, 0]), false),
    ];
    for (partition, value, id_in_header) in messages {
        let mut record = BaseRecord::<(), Vec<u8>>::to(&name).partition(partition);
        record.payload = value.as_ref();
        let header = Header {
            key: "__value_schema_id",
            value: Some(&prefix),
        };
        record.headers = id_in_header.then(|| OwnedHeaders::new().insert(header));
        producer.send(record).map_err(|(error, _)| error).unwrap();
    }

    producer.flush(PATIENCE).unwrap();

    let tables = format!(
        "[kafka]\n\"bootstrap.servers\" = \"{broker}\"\n[input]\ntopics = [\"{name}\"]\ngroup = \"{name}\"\n\
         [registry]\nurl = \"{url}\"\n[output]\ntopic = \"{output}\""
    );
    let folder = Folder::new(&format!("{BY_COUNTRY}{tables}"), []);
    let audit = |flags| {
        serde_json::from_str::<Value>(&folder.run(&format!("audit --json {flags}"), 0).0).unwrap()
    };
    let report = audit("");
    let counts = [
        "records",
        "delivered",
        "dropped",
        "rejected",
        "keys_in_several_paths",
    ]
    .map(|name| &report[name]);
    assert_eq!(counts, [7, 3, 0, 4, 1]);
    assert_eq!(report["load"]["partitions"], 5);
    for (reason, offset) in [
        ("decode_error", 1),
        ("bad_framing", 2),
        ("unknown_schema", 3),
    ] {
        let position = &report["rejections"][reason]["examples"][0]["position"];
        assert_eq!(*position, format!("{name} partition 1 offset {offset}"));
    }
    assert_eq!(audit("--limit 2")["records"], 2);

    // A broker lists a group once it has a member or a committed offset.
    let consumer: BaseConsumer = client.create().unwrap();
    let groups = consumer.fetch_group_list(None, PATIENCE).unwrap();
    assert!(
        !groups
            .groups()
            .iter()
            .any(|group| group.name().contains(&name))
    );
    for partition in 0..5 {
        assert_eq!(
            consumer
                .fetch_watermarks(&output, partition, PATIENCE)
                .unwrap(),
            (0, 0)
        );
    }

    drop(registry);
    let (out, log) = folder.run("audit", 1);
    assert!(
        out.is_empty() && log.contains("cannot fetch schema id"),
        "{out}{log}"
    );
}
