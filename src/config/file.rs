//! Every table and key of the file.
//!
//! Keys can be computed from files without the cluster's secrets, so most settings are
//! [`Deferred`]. One that decides a key or a route is not.

use std::collections::BTreeMap;

use lakekey_core::enrich::{
    NullInArray, NullPartition, OnBad, OutputKey, OutputTimestamp, Tombstones, UnsafePaths, Unwrap,
};
use lakekey_core::framing::{IdBytes, UseId};
use lakekey_core::table::hudi::{SurrogateKey, Writer};
use serde::Deserialize;

use super::de::Deferred;
use super::parts::{Guarantee, MissingTopic, OnLostOffsets};
use super::values::{
    Address, Count, FieldName, HeaderName, InstantMs, OutputValue, RegistryKind, RoutingChoice,
    Share, Span, Switch, TopicName, TopicOrTemplate,
};

/// librdkafka's properties.
pub(super) type Properties = BTreeMap<String, Deferred<String>>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct File {
    #[allow(
        dead_code,
        reason = "it is followed before the file is read as a whole"
    )]
    pub extends: Option<String>,
    pub name: Deferred<String>,
    pub workers: Deferred<Count<1, 256>>,
    pub kafka: Properties,
    pub input: Input,
    pub registry: Registry,
    pub hudi: Hudi,
    pub timestamps: Timestamps,
    pub output: Output,
    pub dead_letter: Option<DeadLetter>,
    pub contract: Contract,
    pub http: Http,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Input {
    pub topics: Vec<Deferred<TopicName>>,
    pub group: Deferred<String>,
    pub unwrap: Unwrap,
    pub reader_schema: Option<String>,
    pub start: Vec<Deferred<String>>,
    pub tombstones: Deferred<Tombstones>,
    pub on_lost_offsets: Deferred<OnLostOffsets>,
    pub kafka: Properties,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Registry {
    pub kind: Deferred<RegistryKind>,
    pub url: Vec<Deferred<String>>,
    pub username: Deferred<String>,
    pub password: Deferred<String>,
    pub bearer_token: Deferred<String>,
    pub oauth_token_url: Deferred<String>,
    pub oauth_client_id: Deferred<String>,
    pub oauth_client_secret: Deferred<String>,
    pub oauth_scope: Deferred<String>,
    pub logical_cluster: Deferred<String>,
    pub identity_pool_id: Deferred<String>,
    pub ca_file: Deferred<String>,
    pub cert_file: Deferred<String>,
    pub key_file: Deferred<String>,
    pub timeout: Deferred<Span>,
    pub not_found_grace: Deferred<Span>,
    pub use_id: Deferred<UseId>,
    pub id_bytes: Deferred<IdBytes>,
    pub group_id: Deferred<String>,
    pub region: Deferred<String>,
    pub registry_name: Deferred<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Hudi {
    pub version: Option<String>,
    pub writer: Writer,
    pub jvm_timezone: Option<String>,
    pub properties: Vec<String>,
    pub table: Option<String>,
    pub surrogate_key: SurrogateKey,
    pub ordering: Option<Vec<String>>,
    pub options: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Timestamps {
    pub earliest: Option<InstantMs>,
    pub max_ahead: Option<Span>,
    pub on_bad: OnBad,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Output {
    pub topic: Deferred<TopicOrTemplate>,
    pub routing: RoutingChoice,
    pub spread: Option<Count<1, 100_000>>,
    pub key: Deferred<OutputKey>,
    pub value: OutputValue,
    pub key_field: Option<FieldName>,
    pub path_field: Option<FieldName>,
    pub offset_field: Option<FieldName>,
    pub guarantee: Deferred<Guarantee>,
    pub record_key_header: Deferred<HeaderName>,
    pub partition_path_header: Deferred<HeaderName>,
    pub timestamp: Deferred<OutputTimestamp>,
    pub unsafe_paths: Deferred<UnsafePaths>,
    pub null_partition: Deferred<NullPartition>,
    pub null_in_array: Deferred<NullInArray>,
    pub max_topics: Deferred<Count<1, 10_000>>,
    pub missing_topic: Deferred<MissingTopic>,
    pub new_topic_partitions: Deferred<Count<1, 100_000>>,
    pub instance_id: Deferred<String>,
    pub commit_interval: Deferred<Span>,
    pub drain_timeout: Deferred<Span>,
    pub kafka: Properties,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct DeadLetter {
    pub topic: Deferred<TopicName>,
    pub max_share: Deferred<Share>,
    pub window: Deferred<Count<1, 10_000_000>>,
    pub max_consecutive: Deferred<Count<0, { u32::MAX }>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Contract {
    pub topic: Deferred<TopicName>,
    pub enabled: Deferred<Switch>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Http {
    pub listen: Deferred<Address>,
}
