//! The setup for end-to-end tests: a cluster, a registry that can misbehave, and the real binary.
#![allow(dead_code, reason = "each test binary uses its own part")]

pub mod changes;
pub mod events;
pub mod keyed;
pub mod process;
pub mod registry;
pub mod topics;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use rdkafka::mocking::MockCluster;
use rdkafka::producer::DefaultProducerContext;
use tempfile::TempDir;

pub use events::*;
pub use process::{Ended, Lakekey};
pub use registry::Registry;

/// The timeout of every wait. It is generous, since only a failing test reaches it.
pub const PATIENCE: Duration = Duration::from_secs(90);

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// One test's cluster and registry. Methods add a unique prefix to topic and group names, which
/// keeps tests apart.
pub struct Stage {
    pub mock: Option<MockCluster<'static, DefaultProducerContext>>,
    pub brokers: String,
    pub registry: Registry,
    prefix: String,
    folder: TempDir,
}

impl Stage {
    /// Creates a stage on librdkafka's mock cluster, with the usual three topics.
    pub fn on_mock() -> Self {
        let mock = MockCluster::new(1).unwrap();
        Self::new(mock.bootstrap_servers(), Some(mock)).with_topics()
    }

    /// Creates a stage on the real broker, with no topics yet.
    pub fn on_broker() -> Self {
        let brokers = std::env::var("LAKEKEY_TEST_BROKER")
            .expect("set LAKEKEY_TEST_BROKER, or run through `tools/dev kafka run`");
        Self::new(brokers, None)
    }

    fn new(brokers: String, mock: Option<MockCluster<'static, DefaultProducerContext>>) -> Self {
        let registry = Registry::start();
        registry.register(ORDER_ID, ORDER);
        let prefix = format!("t{:012x}", fastrand::u64(..1 << 48));
        Self {
            mock,
            brokers,
            registry,
            prefix,
            folder: TempDir::new().unwrap(),
        }
    }

    pub fn with_topics(self) -> Self {
        self.create("in", 2, &[]);
        self.create("out", 12, &[]);
        self.create("dlq", 1, &[]);
        self
    }

    pub fn name(&self, short: &str) -> String {
        format!("{}-{short}", self.prefix)
    }

    /// The path of a file in the test's own folder.
    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The changes for orders in JSON, with no registry.
    pub fn json_input(&self) -> String {
        std::fs::write(self.file("order.avsc"), ORDER).unwrap();
        "input.format = 'json'\ninput.schema = 'order.avsc'\nregistry = 'unset'\n".into()
    }

    /// Writes the standard configuration with `changes` merged in, in which `@` stands for the
    /// prefix. The string "unset" removes a key or a table.
    pub fn config(&self, changes: &str) -> PathBuf {
        let standard = format!(
            r#"
            kafka."bootstrap.servers" = "{}"
            registry.url = "{}"
            registry.not_found_grace = "200ms"
            http.listen = "127.0.0.1:0"
            output.topic = "@out"
            tracking.dir = "state"
            dead_letter.topic = "@dlq"
            contract = {{ topic = "@contracts", enabled = {} }}
            [input]
            topics = ["@in"]
            group = "@group"
            kafka = {{ "session.timeout.ms" = 6000, "heartbeat.interval.ms" = 300 }}
            [hudi]
            version = "1.1.1"
            [hudi.options]
            "hoodie.datasource.write.keygenerator.type" = "CUSTOM"
            "hoodie.datasource.write.recordkey.field" = "id"
            "hoodie.datasource.write.partitionpath.field" = "country:SIMPLE,at:TIMESTAMP"
            "hoodie.keygen.timebased.timestamp.type" = "EPOCHMILLISECONDS"
            "hoodie.keygen.timebased.output.dateformat" = "yyyy/MM/dd"
            "hoodie.keygen.timebased.timezone" = "UTC"
            "#,
            self.brokers,
            self.registry.url,
            self.mock.is_none(),
        );
        let parse = |text: &str| {
            text.replace('@', &self.name(""))
                .parse::<toml::Table>()
                .unwrap()
        };
        let mut table = parse(&standard);
        merge(&mut table, parse(changes));
        let path = self
            .folder
            .path()
            .join(format!("{:x}.toml", fastrand::u64(..)));
        std::fs::write(&path, table.to_string()).unwrap();
        path
    }

    /// Starts `lakekey` with these space-separated arguments and the changed configuration.
    pub fn start(&self, arguments: &str, changes: &str) -> Lakekey {
        Lakekey::start(arguments, &self.config(changes))
    }

    pub fn run(&self, arguments: &str, changes: &str) -> Ended {
        self.start(arguments, changes).wait()
    }

    /// Runs lakekey to the end of the input, and expects success.
    #[track_caller]
    pub fn enrich(&self, changes: &str) -> Ended {
        self.run("run --until-end", changes).expect(0, &[])
    }
}

pub fn merge(table: &mut toml::Table, changes: toml::Table) {
    for (key, change) in changes {
        match (table.get_mut(&key), change) {
            (Some(toml::Value::Table(inner)), toml::Value::Table(change)) => merge(inner, change),
            (_, change) if change.as_str() == Some("unset") => drop(table.remove(&key)),
            (_, change) => drop(table.insert(key, change)),
        }
    }
}
