//! `lakekey demo`, `sample` and `sample-registry`, as a user runs them.

use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStdout, Command, Output, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::mocking::MockCluster;
use regex::Regex;

fn lakekey(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lakekey"));
    command.args(arguments);
    command
}

/// A command that runs until it is stopped.
struct Running {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Running {
    fn start(arguments: &[&str]) -> Self {
        let mut child = lakekey(arguments).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        Self { child, lines }
    }

    fn line_with(&mut self, text: &str) -> String {
        let found = self
            .lines
            .by_ref()
            .map(Result::unwrap)
            .find(|line| line.contains(text));
        found.unwrap_or_else(|| panic!("no line has {text:?}"))
    }

    fn exit_code_after(&mut self, signal: &str) -> Option<i32> {
        let kill = format!("kill -{signal} {}", self.child.id());
        assert!(
            Command::new("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
        self.child.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The output of the demo, run with an empty environment in an empty folder.
static REPORT: LazyLock<String> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let output = lakekey(&["demo"])
        .env_clear()
        .current_dir(&folder)
        .output()
        .unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    assert!(output.status.success());
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    String::from_utf8(output.stdout).unwrap()
});

fn rows<'a, const N: usize>(pattern: &str, text: &'a str) -> Vec<[&'a str; N]> {
    let pattern = Regex::new(&format!("(?m){pattern}")).unwrap();
    let rows: Vec<_> = pattern
        .captures_iter(text)
        .map(|found| found.extract().1)
        .collect();
    assert!(!rows.is_empty(), "nothing matches {pattern} in\n{text}");
    rows
}

fn number(text: &str) -> i64 {
    text.replace(',', "").parse().unwrap()
}

#[test]
fn the_demos_keys_and_paths_follow_from_the_orders_beside_them() {
    let samples = rows(r"^  (\d+) +(\w\w) +(\d+) +→ +(\S+) +(\S+) +\d$", &REPORT);
    for [id, country, created_at, key, path] in samples {
        let day = jiff::Timestamp::from_millisecond(number(created_at))
            .unwrap()
            .strftime("%Y/%m/%d");
        assert_eq!((key, path), (id, &*format!("{country}/{day}")));
    }
}

#[test]
fn the_demo_shows_a_moved_and_a_deleted_order() {
    let told = rows(r"^  order \d is (?:now|deleted).*→  (.*)$", &REPORT);
    assert_eq!(told, [["delete from DE, write to FR"], ["delete from IN"]]);
}

#[test]
fn the_demo_accounts_for_every_order() {
    let [sent, good, bad] =
        rows(r"(\S+) Avro orders → (\S+) to .*, (\S+) to", &REPORT)[0].map(number);
    assert_eq!((sent, good + bad), (2_000, 2_000));

    let partitions = rows(r"^  \d  [■ ]+ ([\d,]+)(?:  [A-Z]|$)", &REPORT);
    assert_eq!(partitions.len(), 6);
    assert_eq!(
        partitions.iter().map(|[count]| number(count)).sum::<i64>(),
        good
    );

    let counts = || partitions.iter().map(|[count]| number(count));
    assert!(
        2 * counts().max().unwrap() < 3 * counts().min().unwrap(),
        "{}",
        *REPORT
    );

    let (before_mending, _) = REPORT.split_once("are mended").unwrap();
    let reasons = rows(r"^ +(\d+)  ([a-z_]+) ", before_mending);
    assert_eq!(
        reasons.iter().map(|[count, _]| number(count)).sum::<i64>(),
        bad
    );
    assert_eq!(rows::<1>(r"mean ([\d,]+) ms", &REPORT).len(), 2);
}

/// `tools/dev tables --source demo` compares the same figures with real Hudi.
#[test]
fn the_demo_ends_with_every_order_whose_time_was_wrong_in_the_table() {
    let [bad] = rows(r", (\S+) to orders.dlq", &REPORT)[0].map(number);
    let [fatal] = rows(
        r"fails until (\d+) events are removed +runs to the end",
        &REPORT,
    )[0];
    let misfiled = rows(r"^  \*/(\S+) +(\d+) rows? in .*, misfiled +none$", &REPORT);
    assert_eq!(
        [misfiled[0][0], misfiled[1][0]],
        ["1970/01/01", "1970/01/21"]
    );
    let misfiled_rows: i64 = misfiled.iter().map(|[_, count]| number(count)).sum();
    let ways = rows::<1>(r"^ +(\d+)  .* by (?:the rule|an edit)", &REPORT);
    let [in_seconds, null, edited] = [0, 1, 2].map(|way| number(ways[way][0]));
    assert!(in_seconds > 0 && null > 0);
    assert_eq!(edited + number(fatal), bad);
    assert_eq!(misfiled_rows, in_seconds + null + edited);
    let days = rows(r"^  \*/\S+ +(\d+) rows.* folders?  +(\d+) rows", &REPORT);
    let gained: i64 = days
        .iter()
        .map(|[without, with]| number(with) - number(without))
        .sum();
    assert_eq!(gained, misfiled_rows);
}

#[test]
fn the_readme_quotes_the_demo_as_it_is() {
    let readme = include_str!("../README.md");
    let [quoted] = rows(r"(?s)```text\n(.*?)```", readme)[0];
    assert!(
        quoted.lines().all(|line| REPORT.contains(line)),
        "{}",
        *REPORT
    );
}

#[test]
fn the_demo_is_plain_text_in_a_pipe_and_fits_a_screen() {
    assert!(!REPORT.contains('\u{1b}'));
    assert!(REPORT.lines().count() <= 56, "{}", *REPORT);
    for line in REPORT.lines() {
        assert!(
            line.chars().count() <= 80 && !line.ends_with(' '),
            "{line:?}"
        );
    }
}

#[test]
fn a_followed_demo_keeps_delivering_until_interrupted() {
    let mut demo = Running::start(&["demo", "--follow"]);
    let mut delivered =
        || number(rows::<1>(r"(\S+) delivered", &demo.line_with(" delivered "))[0][0]);
    let first = delivered();
    let second = delivered();
    assert!(2_000 < first && first < second, "{first}, {second}");
    assert_eq!(demo.exit_code_after("INT"), Some(0));
}

fn run_with_config(brokers: &str, registry: &str, arguments: &[&str]) -> Output {
    let variables = [("KAFKA_BROKERS", brokers), ("REGISTRY_URL", registry)];
    let config = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/compose/lakekey.toml");
    lakekey(arguments)
        .args(["-c", config])
        .envs(variables)
        .output()
        .unwrap()
}

#[test]
fn sample_writes_the_asked_number_of_events_and_the_same_faults_for_a_seed() {
    let kafka = MockCluster::new(1).unwrap();
    kafka.create_topic("orders", 1, 1).unwrap();
    let mut registry = Running::start(&["sample-registry", "--listen", "127.0.0.1:0"]);
    let brokers = kafka.bootstrap_servers();
    let url = registry.line_with("http://");

    let arguments = ["sample", "--count", "300", "--faults", "10%", "--seed", "7"];
    let [first, second] = [(); 2].map(|()| run_with_config(&brokers, &url, &arguments));
    assert!(
        first.status.success(),
        "{}",
        String::from_utf8_lossy(&first.stderr)
    );
    assert_eq!(first.stdout, second.stdout);
    let summary = String::from_utf8(first.stdout).unwrap();
    let [faulty] = rows(
        r"^Wrote 300 events to orders, (\d+) of them faulty",
        &summary,
    )[0];
    assert!((15..=45).contains(&number(faulty)), "{summary}");

    let client: BaseConsumer = ClientConfig::new()
        .set("bootstrap.servers", brokers)
        .create()
        .unwrap();
    assert_eq!(
        client
            .fetch_watermarks("orders", 0, Duration::from_secs(60))
            .unwrap(),
        (0, 600)
    );
    assert_eq!(registry.exit_code_after("TERM"), Some(0));
}

#[test]
fn sample_says_why_it_cannot_register_its_schema() {
    let kafka = MockCluster::new(1).unwrap();
    kafka.create_topic("orders", 1, 1).unwrap();
    let mut registry = Running::start(&["sample-registry", "--listen", "127.0.0.1:0"]);
    let url = registry.line_with("http://") + "/wrong-prefix";
    let output = run_with_config(
        &kafka.bootstrap_servers(),
        &url,
        &["sample", "--count", "1"],
    );
    let error = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1));
    assert!(
        error.contains("wrong-prefix") && error.contains("404"),
        "{error}"
    );
}

#[test]
fn sample_registry_names_a_port_that_is_taken() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let output = lakekey(&["sample-registry", "--listen", &address])
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(
        String::from_utf8_lossy(&output.stderr).contains(&format!("cannot listen on {address}"))
    );
}
