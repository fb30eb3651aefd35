//! `lakekey writer-config`, and what keyed rows mean for the table.

use std::collections::BTreeMap;

use super::*;

const KEYED: &str = "[output]\ntopic = 'orders.keyed'\nvalue = 'keyed-row'\n";
const WRITE: &str = "hoodie.datasource.write.";
const SERVICES: &str = r#"
[kafka]
"bootstrap.servers" = "broker:9092"
"sasl.password" = "${LAKEKEY_UNSET}"
[input]
topics = ["orders"]
[registry]
url = "https://me:secret@registry/apis/ccompat/v6/"
"#;

/// Returns the printed options, without the [`WRITE`] prefix.
#[track_caller]
fn printed(flags: &str, parts: &[&str]) -> BTreeMap<String, String> {
    let (text, _) = Folder::new(&parts.concat(), []).run(&format!("writer-config {flags}"), 0);
    assert!(!text.contains("secret"), "{text}");
    let options = lakekey_core::java::properties::parse(&text)
        .unwrap()
        .into_iter();
    options
        .map(|(name, value)| (name.replace(WRITE, ""), value))
        .collect()
}

#[track_caller]
fn assert_holds(options: &BTreeMap<String, String>, expected: &[(&str, &str)]) {
    for (name, value) in expected {
        assert_eq!(
            options.get(*name).map(String::as_str),
            Some(*value),
            "{name} in {options:#?}"
        );
    }
}

#[test]
fn keyed_rows_need_two_columns_and_no_key_logic() {
    let own = "'hoodie.datasource.write.hive_style_partitioning' = 'true'
        'hoodie.datasource.hive_sync.password' = 'secret'\n";
    let expected = [
        ("hive_style_partitioning", "false"),
        (
            "keygenerator.class",
            "org.apache.hudi.keygen.SimpleKeyGenerator",
        ),
        ("partitionpath.field", "lake_path"),
        ("partitionpath.urlencode", "false"),
        (
            "payload.class",
            "org.apache.hudi.common.model.DefaultHoodieRecordPayload",
        ),
        ("precombine.field", "lake_offset"),
        ("recordkey.field", "lake_key"),
    ];
    let options = printed("", &[BY_DAY, own, KEYED]);
    assert_holds(&options, &expected);
    let has_key_logic = |name: &String| name.contains("timebased") || name.contains("hive_sync");
    assert!(!options.keys().any(has_key_logic), "{options:#?}");

    let flat = "'hoodie.datasource.write.recordkey.field' = 'id'\n";
    let class = "org.apache.hudi.keygen.NonpartitionedKeyGenerator";
    assert_holds(
        &printed("", &[flat, KEYED, "key_field = 'k'"]),
        &[
            ("keygenerator.class", class),
            ("partitionpath.field", ""),
            ("recordkey.field", "k"),
        ],
    );
}

#[test]
fn original_values_need_the_options_that_lakekey_follows() {
    let options = printed("", &[BY_DAY, GLOBAL, "'hoodie.streamer.x' = 'secret'"]);
    let format = "hoodie.keygen.timebased.output.dateformat";
    assert_holds(
        &options,
        &[("partitionpath.field", "ts"), (format, "yyyy/MM/dd")],
    );
    assert!(!options.contains_key("hoodie.streamer.x"));
    let (_, error) = Folder::new(BY_DAY, []).run("writer-config --for flink", 2);
    assert!(error.contains("keyed-row"), "{error}");
}

#[test]
fn flink_is_given_the_options_that_choose_its_generator() {
    let own = "'write.partition.format' = 'yyyy/MM'
        'write.operation' = 'insert'
        'write.insert.cluster' = 'true'\n";
    let printed = |output: &str| {
        let folder = Folder::new("", []);
        let start = "[hudi]\nversion = '1.0.2'\nwriter = 'flink'\n[hudi.options]";
        folder.write("lakekey.toml", [start, BY_COUNTRY, own, output].concat());
        folder.run("writer-config", 0).0
    };
    let options = printed("");
    for line in [
        "write.partition.format=yyyy/MM",
        "write.operation=insert",
        "write.insert.cluster=true",
    ] {
        assert!(options.lines().any(|own| own == line), "{options}");
    }
    assert!(!options.contains("keygenerator.class"));
    assert!(!printed(KEYED).contains("write.partition.format"));
}

#[test]
fn only_an_ordering_field_of_the_row_replaces_the_offset() {
    for (named, expected) in [
        ("ts", "ts"),
        ("_event_lsn", "lake_offset"),
        ("", "lake_offset"),
    ] {
        let own = format!(
            "'{WRITE}precombine.field' = '{named}'
            '{WRITE}operation' = 'bulk_insert'
            '{WRITE}payload.class' = 'org.apache.hudi.common.model.debezium.MySqlDebeziumAvroPayload'\n"
        );
        let options = printed("", &[BY_COUNTRY, &own, KEYED]);
        assert_holds(
            &options,
            &[("precombine.field", expected), ("operation", "bulk_insert")],
        );
        assert!(!options.values().any(|value| value.contains("Debezium")));
    }
}

#[test]
fn a_global_index_is_told_to_move_rows() {
    for (index, family) in [
        ("RECORD_INDEX", "record"),
        ("global_bloom", "bloom"),
        ("GLOBAL_SIMPLE", "simple"),
    ] {
        let updates = format!("hoodie.{family}.index.update.partition.path");
        let own = format!("'hoodie.index.type' = '{index}'\n'{updates}' = 'false'\n");
        assert_holds(
            &printed("", &[BY_COUNTRY, &own, KEYED]),
            &[(&updates, "true")],
        );
        assert_holds(
            &printed("--for flink", &[BY_COUNTRY, &own, KEYED]),
            &[
                ("index.type", "FLINK_STATE"),
                ("index.global.enabled", "true"),
            ],
        );
    }
}

#[test]
fn each_writer_has_its_own_spelling() {
    let buckets =
        "'hoodie.index.type' = 'BUCKET'\n'hoodie.datasource.write.operation' = 'upsert'\n";
    let parts = [BY_COUNTRY, buckets, SERVICES, KEYED];
    let registry = "https://registry/apis/ccompat/v6";
    assert_holds(
        &printed("--for flink", &parts),
        &[
            ("connector", "hudi"),
            ("index.type", "BUCKET"),
            ("hoodie.bucket.index.num.buckets", "256"),
            ("hoodie.bucket.index.hash.field", "lake_key"),
            (
                "keygenerator.class",
                "org.apache.hudi.keygen.SimpleAvroKeyGenerator",
            ),
            ("write.operation", "upsert"),
        ],
    );
    let latest = format!("{registry}/subjects/orders.keyed-value/versions/latest");
    assert_holds(
        &printed("--for streamer", &parts),
        &[
            ("bootstrap.servers", "broker:9092"),
            ("hoodie.streamer.source.kafka.topic", "orders.keyed"),
            ("hoodie.streamer.schemaprovider.registry.url", &latest),
        ],
    );
    assert_holds(
        &printed("--for iceberg", &parts),
        &[
            ("topics", "orders.keyed"),
            ("iceberg.tables.default-partition-by", "lake_path"),
            (
                "value.converter.apicurio.registry.url",
                "https://registry/apis/registry/v2",
            ),
        ],
    );
    let template =
        KEYED.replace("keyed'", "{partition_path}'") + "[dead_letter]\ntopic = 'orders.dlq'";
    let options = printed("--for iceberg", &[BY_COUNTRY, &template]);
    assert_holds(
        &options,
        &[(
            "topics.regex",
            "(?!orders[.]dlq$)(?!orders[.]_[.]state$)orders[.].+",
        )],
    );
}

#[test]
fn the_bucket_is_the_one_that_the_writer_computes_from_the_key_column() {
    let bucketed = |key: &str| {
        format!(
            "'{WRITE}recordkey.field' = '{key}'\n'{WRITE}partitionpath.field' = 'country'
            'hoodie.index.type' = 'BUCKET'\n"
        )
    };
    let lines = |folder: Folder| -> Vec<Value> {
        let (lines, _) = folder.run_on_orders("keys", 0);
        lines.lines().map(|line| line.parse().unwrap()).collect()
    };
    let orders = || (0..20).map(|id| json!({"id": id.to_string(), "shop": "s", "country": "IN"}));
    for release in ["0.15.0", "1.2.1"] {
        let keyed = lines(Folder::of_release(
            release,
            &(bucketed("id,shop") + KEYED),
            orders(),
        ));
        let rows = keyed
            .iter()
            .map(|line| json!({"lake_key": line["record_key"], "country": "IN"}));
        let writer = Folder::of_release(release, &bucketed("lake_key"), rows);
        assert_eq!(
            keyed,
            lines(writer.with_column("lake_key", &json!("string")))
        );
        assert_ne!(
            keyed,
            lines(Folder::of_release(release, &bucketed("id,shop"), orders()))
        );
    }
    let old = Folder::of_release("0.15.0", &(bucketed("id,shop") + KEYED), []);
    assert!(
        old.run("check --offline", 2)
            .0
            .contains("every row in one bucket")
    );
}

#[test]
fn the_table_of_keyed_rows_is_held_against_the_writers_options() {
    let with_table = |key: &str, path: &str| {
        let folder = Folder::new("", []);
        let hudi = "[hudi]\nversion = '1.2.1'\ntable = 'hoodie.properties'\n[hudi.options]";
        folder.write("lakekey.toml", format!("{hudi}{BY_DAY}{KEYED}"));
        let stored = format!(
            "hoodie.table.name=t\nhoodie.table.version=9\nhoodie.table.ordering.fields=ts\n\
             hoodie.table.recordkey.fields={key}\nhoodie.table.partition.fields={path}\n"
        );
        folder.write("hoodie.properties", stored);
        folder
    };
    let (options, _) = with_table("lake_key", "lake_path").run("writer-config", 0);
    assert!(options.contains("precombine.field=ts\n"), "{options}");
    let (_, error) = with_table("id", "ts").run("writer-config", 3);
    assert!(error.contains("lake_key"), "{error}");
}

#[test]
fn settings_that_keyed_rows_cannot_have_are_refused() {
    for (settings, phrase) in [
        (
            format!("{KEYED}[input]\ntombstones = 'forward'"),
            "no row to make",
        ),
        (format!("{KEYED}path_field = 'LAKE_KEY'"), "must differ"),
        (format!("{KEYED}path_field = 'lake-path'"), "an Avro name"),
        (
            format!("{KEYED}key_field = '_hoodie_record_key'"),
            "for itself",
        ),
        ("[output]\nkey_field = 'k'".into(), "only with value"),
    ] {
        let (_, error) =
            Folder::new(&format!("{BY_COUNTRY}{settings}"), []).run("writer-config", 2);
        assert!(error.contains(phrase), "{error}");
    }
}

/// Returns the full output for a Hudi release, including comments.
#[track_caller]
fn text(release: &str, flags: &str, parts: &[&str]) -> String {
    let folder = Folder::of_release(release, &parts.concat(), []);
    folder.run(&format!("writer-config {flags}"), 0).0
}

#[test]
fn spark_is_told_where_to_begin_and_what_to_call_the_table() {
    assert_holds(
        &printed("", &[BY_COUNTRY, SERVICES, KEYED]),
        &[
            ("hoodie.table.name", "orders"),
            ("subscribe", "orders.keyed"),
            ("startingOffsets", "earliest"),
            ("streaming.checkpoint.identifier", "lakekey-orders.keyed"),
            ("hoodie.write.set.null.for.missing.columns", "true"),
        ],
    );
    let named = format!("'{WRITE}table.name' = 'sales'\n");
    let options = printed("", &[BY_COUNTRY, &named, SERVICES]);
    assert_holds(&options, &[("hoodie.table.name", "sales")]);

    let folder = Folder::new("", []);
    folder.write(
        "lakekey.toml",
        "[hudi]\nversion = '1.1.1'\ntable = 'stored'",
    );
    let stored = "hoodie.table.name=sales\nhoodie.table.recordkey.fields=id";
    folder.write("stored", stored);
    let (options, _) = folder.run("writer-config", 0);
    assert_contains(&options, &["\nhoodie.table.name=sales\n"]);
}

#[test]
fn spark_is_given_the_class_of_a_type_that_it_would_ignore() {
    let options = printed(
        "",
        &[
            BY_COUNTRY,
            &format!("'{WRITE}keygenerator.type' = 'COMPLEX'"),
        ],
    );
    let class = "org.apache.hudi.keygen.ComplexKeyGenerator";
    assert_holds(&options, &[("keygenerator.class", class)]);
}

#[test]
fn a_users_ordering_field_is_heeded_across_commits() {
    let ordered = format!("'{WRITE}precombine.field' = 'ts'\n");
    let ignored = "'hoodie.write.record.merge.mode' = 'EVENT_TIME_ORDERING'\n";
    let payload = "class=org.apache.hudi.common.model.DefaultHoodieRecordPayload\n";
    let handle = "hoodie.write.merge.handle.class=org.apache.hudi.io.HoodieWriteMergeHandle\n";
    for more in ["", ignored] {
        let parts = [BY_COUNTRY, &ordered, more, KEYED];
        assert_contains(&text("0.15.0", "", &parts), &[payload]);
        assert!(!text("0.15.0", "", &parts).contains(handle));
        assert_contains(&text("1.1.1", "", &parts), &[handle]);
    }
}

#[test]
fn streamers_command_line_suits_its_source_and_its_release() {
    let flags = |release, output| {
        let folder = Folder::new("", []);
        let config = format!(
            "[input]\nunwrap = 'debezium'\n[hudi]\nversion = '{release}'\nwriter = 'streamer'\n\
             ordering = ['a$(id) b']\n[hudi.options]{BY_COUNTRY}\
             'hoodie.write.record.merge.mode' = 'commit_time_ordering'\n{output}"
        );
        folder.write("lakekey.toml", config);
        folder.run("writer-config", 0).0
    };
    let envelopes = flags("1.0.2", "");
    assert!(!envelopes.contains("--schemaprovider-class"), "{envelopes}");
    assert_contains(
        &envelopes,
        &[
            "sources.debezium.PostgresDebeziumSource\n",
            "--merge-mode COMMIT_TIME_ORDERING\n",
            "--source-ordering-field 'a$(id) b'\n",
            "--conf spark.sql.avro.datetimeRebaseModeInRead=CORRECTED\n",
        ],
    );
    let rows = flags("0.15.0", KEYED);
    assert!(rows.contains("--schemaprovider-class") && !rows.contains("--merge-mode"));
}

#[test]
fn flink_loads_the_stored_keys_and_has_its_names_quoted() {
    let parts = [BY_COUNTRY, KEYED, "key_field = 'order'\npath_field = 'by'"];
    assert_contains(
        &text("1.0.2", "--for flink", &parts),
        &[
            "PRIMARY KEY (`order`) NOT ENFORCED and PARTITIONED BY (`by`)",
            "\nindex.bootstrap.enabled=true\n",
        ],
    );
    let parts = [BY_COUNTRY, "'hoodie.index.type' = 'BUCKET'\n", KEYED];
    assert!(!text("1.0.2", "--for flink", &parts).contains("bootstrap"));
}

#[test]
fn no_text_of_an_option_becomes_another_option() {
    for (name, value) in [
        (
            format!("hoodie.index.a\n{WRITE}operation"),
            "delete".to_owned(),
        ),
        (
            "hoodie.index.a".into(),
            format!("b\r{WRITE}operation=delete"),
        ),
        ("hoodie.index.a=b c".into(), "d".into()),
        ("hoodie.index.a".into(), "two  blanks".into()),
    ] {
        let option = format!("{} = {}\n", json!(name), json!(value));
        for flags in ["--for spark", "--for flink"] {
            let options = printed(flags, &[BY_COUNTRY, &option, KEYED]);
            assert_holds(&options, &[(&name.replace(WRITE, ""), &value)]);
            assert!(!options.contains_key("operation"));
        }
        let folder = Folder::new(&[BY_COUNTRY, &option, KEYED].concat(), []);
        let (out, error) = folder.run("writer-config --for streamer", 2);
        assert_eq!(out, "");
        assert_contains(&error, &["Streamer cannot be given", "hoodie.index.a"]);
    }
}
