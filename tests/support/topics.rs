//! Creating, writing and reading the stage's topics, with rdkafka's ordinary clients.

use std::time::Duration;

use rdkafka::admin::{AdminClient, AdminOptions, NewPartitions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::message::{Header, Headers, Message, OwnedHeaders};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};

use super::{Event, PATIENCE, Stage, wait_until};

/// A record read back.
#[derive(Debug, Clone, PartialEq)]
pub struct Stored {
    pub partition: i32,
    pub offset: i64,
    pub timestamp: i64,
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    pub headers: Vec<(String, Option<Vec<u8>>)>,
}

impl Stored {
    /// The text of the one header of that name.
    #[track_caller]
    pub fn header(&self, name: &str) -> &str {
        let found: Vec<_> = self
            .headers
            .iter()
            .filter(|(known, _)| known == name)
            .collect();
        assert_eq!(found.len(), 1, "{name} in {:?}", self.headers);
        std::str::from_utf8(found[0].1.as_ref().unwrap()).unwrap()
    }

    pub fn record_key(&self) -> &str {
        self.header("_hoodie_record_key")
    }

    pub fn path(&self) -> &str {
        self.header("_hoodie_partition_path")
    }

    pub fn reason(&self) -> &str {
        self.header("lakekey.error.reason")
    }
}

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread()
        .build()
        .unwrap()
        .block_on(future)
}

impl Stage {
    pub fn client(&self, properties: &[(&str, &str)]) -> ClientConfig {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", &self.brokers);
        for (name, value) in properties {
            config.set(*name, *value);
        }
        config
    }

    pub fn admin(&self) -> AdminClient<DefaultClientContext> {
        self.client(&[]).create().unwrap()
    }

    pub fn create(&self, topic: &str, partitions: i32, settings: &[(&str, &str)]) {
        let name = self.name(topic);
        if let Some(mock) = &self.mock {
            return mock.create_topic(&name, partitions, 1).unwrap();
        }
        let mut request = NewTopic::new(&name, partitions, TopicReplication::Fixed(-1));
        request.config = settings.into();
        block_on(self.admin().create_topics([&request], &AdminOptions::new()))
            .unwrap()
            .remove(0)
            .unwrap();
        wait_until("the topic exists", || self.partitions(topic) == partitions);
    }

    pub fn grow(&self, topic: &str, partitions: i32) {
        let name = self.name(topic);
        let request = NewPartitions::new(&name, partitions as usize);
        block_on(
            self.admin()
                .create_partitions([&request], &AdminOptions::new()),
        )
        .unwrap()
        .remove(0)
        .unwrap();
        wait_until("the topic has grown", || {
            self.partitions(topic) == partitions
        });
    }

    pub fn delete(&self, topic: &str) {
        self.delete_now(topic);
        wait_until("the topic is gone", || self.partitions(topic) == 0);
    }

    /// Deletes a topic without waiting for it to disappear, since lakekey may create it again
    /// first.
    pub fn delete_now(&self, topic: &str) {
        let name = self.name(topic);
        block_on(self.admin().delete_topics(&[&name], &AdminOptions::new()))
            .unwrap()
            .remove(0)
            .unwrap();
    }

    /// Deletes the records of partition 0 before `offset`, as retention would.
    pub fn cut(&self, topic: &str, offset: i64) {
        self.cut_partition(topic, 0, offset);
    }

    pub fn cut_partition(&self, topic: &str, partition: i32, offset: i64) {
        let mut cut = TopicPartitionList::new();
        cut.add_partition_offset(&self.name(topic), partition, Offset::Offset(offset))
            .unwrap();
        block_on(self.admin().delete_records(&cut, &AdminOptions::new())).unwrap();
    }

    /// Returns the partition count, or 0 if the topic does not exist.
    pub fn partitions(&self, topic: &str) -> i32 {
        let client: BaseConsumer = self.client(&[]).create().unwrap();
        let metadata = client
            .fetch_metadata(Some(&self.name(topic)), PATIENCE)
            .unwrap();
        metadata.topics()[0].partitions().len() as i32
    }

    pub fn produce(&self, topic: &str, events: &[Event]) {
        // Send one request at a time to keep order: a new partition can refuse the first and accept
        // the second.
        let properties = [("max.in.flight", "1"), ("message.max.bytes", "10000000")];
        self.send(&self.client(&properties).create().unwrap(), topic, events);
    }

    /// Returns once the events are acknowledged.
    pub fn send(&self, producer: &BaseProducer, topic: &str, events: &[Event]) {
        let name = self.name(topic);
        for event in events {
            let headers =
                event
                    .headers
                    .iter()
                    .fold(OwnedHeaders::new(), |headers, (key, value)| {
                        headers.insert(Header {
                            key,
                            value: value.as_ref(),
                        })
                    });
            let mut record = BaseRecord::<[u8], [u8]>::to(&name)
                .partition(event.partition)
                .headers(headers);
            record.key = event.key.as_deref();
            record.payload = event.value.as_deref();
            record.timestamp = event.timestamp;
            producer.send(record).map_err(|(error, _)| error).unwrap();
        }
        producer.flush(PATIENCE).unwrap();
    }

    pub fn all_partitions(&self, topic: &str, offset: Offset) -> TopicPartitionList {
        let mut list = TopicPartitionList::new();
        list.add_partition_range(&self.name(topic), 0, self.partitions(topic) - 1);
        list.set_all_offsets(offset).unwrap();
        list
    }

    /// Everything that a `read_committed` reader sees now, by partition and offset.
    pub fn read(&self, topic: &str) -> Vec<Stored> {
        let properties = [
            ("group.id", "reader"),
            ("enable.auto.commit", "false"),
            ("enable.partition.eof", "true"),
            ("fetch.wait.max.ms", "10"),
        ];
        let consumer: BaseConsumer = self.client(&properties).create().unwrap();
        let partitions = self.all_partitions(topic, Offset::Beginning);
        consumer.assign(&partitions).unwrap();
        let mut records = Vec::new();
        let mut ended = std::collections::BTreeSet::new();
        while ended.len() < partitions.count() {
            match consumer
                .poll(PATIENCE)
                .expect("the topic can be read to its end")
            {
                Ok(message) => records.push(Stored {
                    partition: message.partition(),
                    offset: message.offset(),
                    timestamp: message.timestamp().to_millis().unwrap(),
                    key: message.key().map(Vec::from),
                    value: message.payload().map(Vec::from),
                    headers: message
                        .headers()
                        .into_iter()
                        .flat_map(|headers| headers.iter())
                        .map(|header| (header.key.into(), header.value.map(Vec::from)))
                        .collect(),
                }),
                Err(KafkaError::PartitionEOF(partition)) => drop(ended.insert(partition)),
                Err(_) => std::thread::sleep(Duration::from_millis(10)),
            }
        }
        records.sort_by_key(|record| (record.partition, record.offset));
        records
    }

    /// Commits `offset` in every partition, with no metadata, as Kafka's own tools do.
    pub fn set_offsets(&self, group: &str, topic: &str, offset: i64) {
        self.set_offsets_with(group, topic, offset, "");
    }

    pub fn set_offsets_with(&self, group: &str, topic: &str, offset: i64, metadata: &str) {
        let consumer: BaseConsumer = self
            .client(&[("group.id", &self.name(group))])
            .create()
            .unwrap();
        let offsets = self.all_partitions(topic, Offset::Offset(offset));
        for mut entry in offsets.elements() {
            entry.set_metadata(metadata);
        }
        wait_until("the offsets are set", || {
            consumer.commit(&offsets, CommitMode::Sync).is_ok()
        });
    }

    /// Removes the group's offsets, as the brokers do once a group has been empty for a week.
    pub fn expire_offsets(&self, group: &str) {
        let admin = self.admin();
        let group = self.name(group);
        wait_until("the group is gone", || {
            let deleted = block_on(admin.delete_groups(&[&group], &AdminOptions::new()));
            deleted.unwrap()[0].is_ok()
        });
    }

    /// Deletes a topic, and creates it again with these events.
    pub fn replace(&self, topic: &str, partitions: i32, events: &[Event]) {
        self.delete(topic);
        self.create(topic, partitions, &[]);
        self.produce(topic, events);
    }

    /// Returns the group's offset in each input partition, or 0 where it has none.
    pub fn committed(&self) -> Vec<i64> {
        let consumer: BaseConsumer = self
            .client(&[("group.id", &self.name("group"))])
            .create()
            .unwrap();
        let offsets = consumer
            .committed_offsets(self.all_partitions("in", Offset::Invalid), PATIENCE)
            .unwrap();
        offsets
            .elements()
            .iter()
            .map(|entry| entry.offset().to_raw().unwrap().max(0))
            .collect()
    }

    /// Checks that the output holds exactly these [`super::orders`], each partition's in order.
    #[track_caller]
    pub fn assert_output_is(&self, expected: impl IntoIterator<Item = i32>) {
        let mut latest = std::collections::HashMap::new();
        let mut numbers = Vec::new();
        for record in self.read("out") {
            let number: i32 = record.record_key().parse().unwrap();
            let before = latest.insert((record.partition, number % 2), number);
            assert!(before < Some(number), "{number} follows {before:?}");
            numbers.push(number);
        }
        numbers.sort_unstable();
        assert_eq!(numbers, expected.into_iter().collect::<Vec<_>>());
    }
}
