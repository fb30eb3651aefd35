//! Users' text is escaped on standard error, and secrets stay out of files and errors.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::process::run;
use crate::support::registry::serve;
use crate::support::*;

/// A TOML string that tries to forge a log line and send terminal control codes.
const FORGERY: &str = r#""a\nFORGED\u001b[2J\u009b\r\u202e""#;

#[track_caller]
fn assert_is_only_text(printed: &str) {
    assert!(printed.contains(r"\nFORGED"), "{printed}");
    assert!(
        !printed.contains(['\u{1b}', '\u{9b}', '\r', '\u{202e}']),
        "{printed:?}"
    );
    let is_forged = |line: &str| line.trim_start().starts_with("FORGED");
    assert!(!printed.lines().any(is_forged), "{printed}");
}

#[test]
fn a_name_forges_no_line_of_the_log() {
    let stage = Stage::on_mock();
    stage.produce("in", &orders(0..2));
    assert_is_only_text(&stage.enrich(&format!("input.group = {FORGERY}")).stderr);
    stage.assert_output_is(0..2);

    let as_json = stage.run(
        "run --until-end --log-format json",
        &format!("name = {FORGERY}"),
    );
    let log = as_json.expect(0, &[]).stderr;
    assert_is_only_text(&log);
    let first: Value = log.lines().next().unwrap().parse().unwrap();
    assert_eq!(first["pipeline"], "a\nFORGED\u{1b}[2J\u{9b}\r\u{202e}");
}

#[test]
fn a_setting_or_an_argument_forges_no_line_of_an_error() {
    let stage = Stage::on_mock();
    for key in [
        "hudi.table",
        "hudi.properties",
        "extends",
        "input.reader_schema",
        "registry.ca_file",
    ] {
        for command in ["run", "check --offline"] {
            let ended = stage
                .run(command, &format!("{key} = {FORGERY}"))
                .expect(2, &[]);
            assert_is_only_text(&(ended.stdout + &ended.stderr));
        }
    }
    let argument = "a\nFORGED\u{1b}[2J\u{9b}\r\u{202e}";
    for arguments in [
        ["run", "-c", argument],
        ["init", "--table", argument],
        ["run", "--workers", argument],
    ] {
        assert_is_only_text(&run(&arguments).expect(2, &[]).stderr);
    }
}

#[test]
fn a_key_in_place_of_its_path_is_refused_and_never_printed() {
    const BODY: &str =
        "MIGHAgEAMBMGByqGSM49AgEGCCqGSM49AwEHBG0wawIBAQQgNotARealKey/AtAll0123456789";

    let stage = Stage::on_mock();
    let pem = format!("-----BEGIN PRIVATE KEY-----\n{BODY}\n-----END PRIVATE KEY-----\n");
    let encoded = BASE64_STANDARD.encode(&pem);
    for key in [
        "registry.cert_file",
        "registry.key_file",
        "registry.ca_file",
        "kafka.'ssl.key.location'",
        "input.kafka.ssl.certificate.location",
        "output.kafka.'https.ca.location'",
        "kafka.'sasl.oauthbearer.assertion.private.key.file'",
    ] {
        for text in [&pem, BODY, &encoded] {
            let ended = stage.run("check --offline", &format!("{key} = {text:?}"));
            let ended = ended.expect(2, &["must be the path of a file"]);
            let printed = ended.stdout + &ended.stderr;
            assert!(
                !printed.contains("NotARealKey") && !printed.contains(&encoded[40..60]),
                "{printed}"
            );
        }
    }
}

#[test]
fn init_logs_in_with_a_urls_password_and_writes_a_variable_for_it() {
    let stage = Stage::on_mock();
    stage.produce("in", &orders(0..4));
    let login = format!(
        "authorization: Basic {}",
        BASE64_STANDARD.encode("me@shop:hunter/2")
    );
    let url = serve(move |request| match request.head.contains(&login) {
        true => (200, json!({"schema": ORDER})),
        false => (401, json!({"error_code": 401})),
    });
    let folder = tempfile::tempdir().unwrap();
    let options = folder.path().join("writer.properties");
    let keys = "hoodie.datasource.write.recordkey.field=id\nhoodie.datasource.write.partitionpath.field=country";
    std::fs::write(&options, keys).unwrap();
    let topic = stage.name("in");
    let options = options.to_str().unwrap();
    let init = |brokers: &str, registry: &str, options: &str| {
        run(&[
            "init",
            "--topic",
            &topic,
            "--brokers",
            brokers,
            "--registry",
            registry,
            "--properties",
            options,
        ])
    };

    let with_login = url.replace("//", "//me%40shop:hunter%2F2@");
    let written = init(
        &stage.brokers,
        &format!("{with_login},{with_login}"),
        options,
    )
    .expect(0, &[])
    .stdout;
    assert!(!written.contains("hunter"), "{written}");
    let file = folder.path().join("orders.toml");
    std::fs::write(&file, written).unwrap();
    let audit = Lakekey::start_with(
        "audit --json",
        &file,
        "export REGISTRY_PASSWORD=hunter/2",
        None,
    );
    let report: Value = audit.wait().expect(0, &[]).stdout.parse().unwrap();
    assert_eq!(report["delivered"], 4);

    for ended in [
        init(&format!("me:hunter2@{}", stage.brokers), &url, options),
        init(
            &stage.brokers,
            &url,
            "s3a://key:hunter/2@lake/writer.properties",
        ),
        init(
            &stage.brokers,
            &url,
            "abfss://lake@shop.invalid/w.properties?sig=hunter2",
        ),
    ] {
        let ended = ended.expect(2, &["holds a password or a token"]);
        assert!(!(ended.stdout + &ended.stderr).contains("hunter"));
    }
}
