use rdkafka::ClientConfig;
use rdkafka::consumer::BaseConsumer;
use rdkafka::producer::BaseProducer;

use super::*;

fn settings(pairs: &[(&str, &str)]) -> KafkaSettings {
    let all = [("bootstrap.servers", "127.0.0.1:1")].iter().chain(pairs);
    let common = all
        .map(|(name, value)| (name.to_string(), value.to_string()))
        .collect();
    KafkaSettings {
        common,
        ..KafkaSettings::default()
    }
}

#[test]
fn refuses_overrides_that_void_a_guarantee_under_any_name() {
    for pair in [
        ("acks", "1"),
        ("request.required.acks", "0"),
        ("topic.request.required.acks", "1"),
        ("enable.idempotence", "false"),
        ("enable.auto.commit", "true"),
        ("isolation.level", "read_uncommitted"),
        ("auto.offset.reset", "latest"),
        ("transactional.id", "shared"),
    ] {
        let error = settings(&[pair]).validate(false).unwrap_err();
        assert!(
            error.starts_with("remove the Kafka property"),
            "{pair:?}: {error}"
        );
    }
    assert_eq!(
        settings(&[("acks", "-1"), ("linger.ms", "1")]).validate(true),
        Ok(())
    );
}

#[test]
fn an_alias_overrides_our_default() {
    let config = settings(&[("queue.buffering.max.ms", "99")]).producer(&Delivery::default());
    assert_eq!(config.get("linger.ms"), Some("99"));
}

#[test]
fn every_client_starts_with_a_small_fetch_beside_a_large_message_limit() {
    let limits = [
        ("fetch.max.bytes", "65536"),
        ("message.max.bytes", "5000000"),
    ];
    for settings in [settings(&limits), settings(&limits[..1])] {
        for config in [
            settings.consumer(Side::Input, "group", None),
            settings.connection(Side::Input),
            settings.connection(Side::Output),
        ] {
            assert_eq!(config.create::<BaseConsumer>().err(), None);
        }
        let producer = settings.producer(&Delivery {
            may_repeat: false,
            transactional_id: None,
            max_batch_bytes: 1,
            partitions: Some(1),
        });
        assert_eq!(producer.create::<BaseProducer>().err(), None);
    }
}

#[test]
fn a_misspelt_property_gets_a_suggestion_and_keeps_its_value_hidden() {
    let error = settings(&[("sasl.pasword", "hunter2")])
        .validate(false)
        .unwrap_err();
    assert!(error.contains("did you mean \"sasl.password\"") && !error.contains("hunter2"));
}

#[test]
fn oauth_without_a_token_source_is_refused() {
    let error = settings(&[("sasl.mechanisms", "OAUTHBEARER")])
        .validate(false)
        .unwrap_err();
    assert!(error.contains("oidc"));
}

#[test]
fn msk_iam_becomes_oauthbearer_and_refuses_what_would_be_ignored() {
    let iam = [
        (
            "bootstrap.servers",
            "b-1.x.c2.kafka.eu-west-1.amazonaws.com:9098",
        ),
        ("sasl.mechanisms", "AWS_MSK_IAM"),
    ];
    assert_eq!(settings(&iam).validate(true), Ok(()));
    assert_eq!(
        settings(&iam).msk_region(Side::Output),
        Ok(Some("eu-west-1".into()))
    );
    let config = settings(&iam).connection(Side::Input);
    let chosen = ["sasl.mechanism", "security.protocol"].map(|name| config.get(name));
    assert_eq!(chosen, [Some("OAUTHBEARER"), Some("SASL_SSL")]);

    let with_role = settings(&[iam[0], iam[1], ("sasl.jaas.config", "awsRoleArn=x")]);
    assert!(
        with_role
            .validate(false)
            .unwrap_err()
            .contains("AWS_PROFILE")
    );
}

#[test]
fn the_consumer_protocol_gets_none_of_the_classic_ones_settings() {
    let protocol = ("group.protocol", "consumer");
    for side in [Side::Input, Side::Output] {
        let config = settings(&[protocol]).consumer(side, "group", Some(0));
        assert_eq!(config.create::<BaseConsumer>().err(), None);
    }
    let error = settings(&[protocol, ("session.timeout.ms", "9000")]).validate(false);
    assert!(error.unwrap_err().contains("the broker decides"));
}

#[test]
fn exactly_once_cannot_span_two_clusters() {
    let mut settings = settings(&[]);
    settings
        .producer
        .insert("bootstrap.servers".into(), "127.0.0.1:2".into());
    assert_eq!(settings.validate(false), Ok(()));
    assert!(settings.validate(true).unwrap_err().contains("one cluster"));
}

#[test]
fn the_client_is_built_with_every_promised_feature() {
    let built = ClientConfig::new().create_native_config().unwrap();
    let features = built.get("builtin.features").unwrap();
    for feature in [
        "ssl",
        "sasl_plain",
        "sasl_scram",
        "oidc",
        "gzip",
        "snappy",
        "lz4",
        "zstd",
    ] {
        assert!(
            features.split(',').any(|built| built == feature),
            "{feature} in {features}"
        );
    }
}
