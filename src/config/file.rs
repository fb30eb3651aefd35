//! Every table and key of the file. The comments make the manual's reference of settings.
//!
//! Keys can be computed from files without the cluster's secrets, so most settings are
//! [`Deferred`]. One that decides a key or a route is not.

use std::collections::BTreeMap;

use lakekey_core::enrich::{
    ColumnTypes, NullInArray, NullPartition, OnBad, OutputKey, OutputTimestamp, Tombstones,
    Truncates, UnsafePaths, Unstorable, Unwrap,
};
use lakekey_core::framing::{IdBytes, UseId};
use lakekey_core::hudi::{SurrogateKey, Writer};
use lakekey_core::table::event_time::Unit;
use serde::Deserialize;

use super::de::{Deferred, Tables};
use super::values::{
    Address, AutoSwitch, Count, FieldName, Guarantee, HeaderName, InputFormat, InstantMs,
    MissingTopic, OnLostOffsets, OutputValue, RegistryKind, RoutingChoice, Share, Span, Switch,
    TopicName, TopicOrTemplate,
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
    /// A file with settings that several pipelines share. This file wins, key by key, and a list is
    /// replaced whole. Paths in that file start at its own folder.
    pub extends: Option<String>,
    /// The `pipeline` label of metrics and log lines. Default: the group.
    pub name: Deferred<String>,
    /// How many consumer and producer pairs to run. `run --workers` overrides it. Default: 1.
    pub workers: Deferred<Count<1, 256>>,
    /// A table of librdkafka's properties, for every client. `"bootstrap.servers"` is required.
    pub kafka: Properties,
    pub input: Input,
    pub registry: Registry,
    pub hudi: Hudi,
    pub timestamps: Timestamps,
    pub mend: MendTables,
    pub output: Output,
    pub tracking: Tracking,
    pub dead_letter: Option<DeadLetter>,
    pub contract: Contract,
    pub http: Http,
}

/// What to read.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Input {
    /// The topics to read. Several schemas may share one. Default: required.
    pub topics: Vec<Deferred<TopicName>>,
    /// The consumer group. Default: required.
    pub group: Deferred<String>,
    /// `avro`, or `json` for plain objects, Kafka Connect's `schema` and `payload`, and Debezium's
    /// events. JSON needs no `[registry]`. Default: `avro`.
    pub format: InputFormat,
    /// The path of an `.avsc` file with the types of JSON that has no schema of its own. Under
    /// Debezium it is the row's.
    pub schema: Option<String>,
    /// `debezium` takes the fields from a change event's `after`, or from `before` in a delete.
    /// Default: `none`.
    pub unwrap: Unwrap,
    /// The schema in which fields are looked up: `writer`, `latest`, or the path of an `.avsc`
    /// file. Default: `writer`.
    pub reader_schema: Option<String>,
    /// Where a group with no offsets begins: `earliest`, `latest`, a time, or a checkpoint such as
    /// `"orders,0:120,1:98"`. Give a list of checkpoints for several topics. It applies once, and a
    /// run stops if it is changed later. Default: `earliest`.
    pub start: Vec<Deferred<String>>,
    /// What to do with a null value: `auto`, `drop`, `forward` or `dead-letter`. `auto` drops one
    /// that follows a delete, and takes any other as the delete. Default: `auto`.
    pub tombstones: Deferred<Tombstones>,
    /// Whether a change event that empties the source's table makes the run `stop`, or is one to
    /// `ignore`. Default: `stop`.
    pub truncates: Deferred<Truncates>,
    /// When the broker has deleted records that were not yet read: `fail`, or log, count and
    /// `continue`. Default: `fail`.
    pub on_lost_offsets: Deferred<OnLostOffsets>,
    /// A table of properties that override `[kafka]` for reading. A `group.instance.id` gets the
    /// worker's number appended.
    pub kafka: Properties,
}

/// The schema registry. `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY` apply, except on the loopback
/// address.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Registry {
    /// `confluent`, `apicurio` or `glue`. Redpanda and Karapace are `confluent`. Default:
    /// `confluent`.
    pub kind: Deferred<RegistryKind>,
    /// One URL, or a list that is tried in turn. For Glue it is optional, and
    /// `AWS_ENDPOINT_URL_GLUE` and `AWS_ENDPOINT_URL` serve too. Default: required.
    pub url: Vec<Deferred<String>>,
    /// For basic authentication. It wins over percent-encoded credentials in a URL.
    pub username: Deferred<String>,
    /// For basic authentication.
    pub password: Deferred<String>,
    /// A fixed token, in place of a password.
    pub bearer_token: Deferred<String>,
    /// Where to get tokens by OAuth's client credentials. They are renewed at four fifths of their
    /// life, and after a 401.
    pub oauth_token_url: Deferred<String>,
    /// OAuth's client, which is sent by basic authentication.
    pub oauth_client_id: Deferred<String>,
    /// That client's secret.
    pub oauth_client_secret: Deferred<String>,
    /// The scope, if the identity provider needs one.
    pub oauth_scope: Deferred<String>,
    /// The header `target-sr-cluster`, for Confluent Cloud with OAuth.
    pub logical_cluster: Deferred<String>,
    /// The header `Confluent-Identity-Pool-Id`, likewise.
    pub identity_pool_id: Deferred<String>,
    /// PEM certificates to trust in place of the system's. For the token URL both are trusted.
    pub ca_file: Deferred<String>,
    /// A PEM client certificate.
    pub cert_file: Deferred<String>,
    /// Its unencrypted PKCS #8 key, unless `cert_file` holds both.
    pub key_file: Deferred<String>,
    /// How long one request may take. Default: `10s`.
    pub timeout: Deferred<Span>,
    /// How long an id must stay unknown before its record is rejected. Default: `5s`.
    pub not_found_grace: Deferred<Span>,
    /// Whether the id in Apicurio's prefix is a `globalId` or a `contentId`. Default: `globalId`
    /// where the registry shows that to be right, and otherwise required.
    pub use_id: Deferred<UseId>,
    /// Whether that id takes 8 bytes or 4. Default: 8.
    pub id_bytes: Deferred<IdBytes>,
    /// Apicurio's group of the topics' artifacts. Default: `default`.
    pub group_id: Deferred<String>,
    /// Glue's region. Default: from the URL, `AWS_REGION` or the profile.
    pub region: Deferred<String>,
    /// The registry within Glue. Unless it is given, it is that of the first schema that a record
    /// names, and until then `default-registry`.
    pub registry_name: Deferred<String>,
}

/// The table and its writer. `properties` and `table` may be local, or at an `s3://`, `gs://` or
/// `abfss://` address.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Hudi {
    /// The writer's release, from 0.14.0 to 1.2.1. Default: required.
    pub version: Option<String>,
    /// The program whose keys to follow: `avro`, `streamer`, `spark` or `flink`. Without it,
    /// original values get `avro`'s keys where the writers agree, and a run stops where they differ.
    pub writer: Writer,
    /// The zone of the writer's JVM, which is used wherever Hudi falls back on it. Default: `UTC`.
    pub jvm_timezone: Option<String>,
    /// The writer's option files. Later ones win, and `include=` lines are followed.
    pub properties: Vec<String>,
    /// The table's base path, or its `hoodie.properties`. It fills in what the options leave out,
    /// and a contradiction exits 3.
    pub table: Option<String>,
    /// The folder under which the writer creates the table, by its `hoodie.table.name`. Once the
    /// table is there, this does what `table` does.
    pub lake: Option<String>,
    /// `kafka-offset` keys each record as `topic_partition_offset`. Default: `none`.
    pub surrogate_key: SurrogateKey,
    /// The ordering fields, where the writer takes them from its command line. `[]` names none.
    /// Default: from the options or the table.
    pub ordering: Option<Vec<String>>,
    /// A table of Hudi's own options, which win over the files.
    pub options: BTreeMap<String, String>,
}

/// When a time in the partition path, or in an ordering field, is bad.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Timestamps {
    /// Anything earlier is bad. It is a date in UTC, or a time with an offset. Default:
    /// `1990-01-01`.
    pub earliest: Option<InstantMs>,
    /// Anything further ahead of the clock is bad. Default: `24h`.
    pub max_ahead: Option<Span>,
    /// `dead-letter`, `fail`, or `forward` with Hudi's path and the header `lakekey.bad_timestamp`.
    /// Where Hudi throws there is no path, so `forward` makes a dead letter. Default:
    /// `dead-letter`.
    pub on_bad: OnBad,
    /// A table of the plain numbers that are times, beyond the path's, each with its unit, such as
    /// `{ updated_at = "milliseconds" }`.
    pub fields: BTreeMap<String, Unit>,
}

/// What a bad value should have been, in a table `[mend.FIELD]` for each field. A rule acts only on
/// a value that is null or an implausible time, and only if it finds exactly one plausible reading.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Mend {
    /// A number in one of these units is converted to the field's: the unit of its type, the path's
    /// or that of `[timestamps] fields`, and failing those the path's or milliseconds.
    pub units: Vec<Unit>,
    /// Text in one of these patterns is rewritten in the first input format, or else in ISO 8601, or
    /// as a number if the field is one.
    pub formats: Vec<String>,
    /// A null takes the value of this field.
    pub from: Option<String>,
    /// Or else it takes this constant. A time may be given in ISO 8601.
    pub value: Option<String>,
}

/// The tables under `[mend]`, by their field.
type MendTables = Tables<Mend>;

/// What to write.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Output {
    /// A topic, or a template with `{partition_path}` or `{partition_path.N}`. Default: required.
    pub topic: Deferred<TopicOrTemplate>,
    /// `auto`, `partition-path`, `bucket`, `record-key` or `input-partition`. Default: `auto`.
    pub routing: RoutingChoice,
    /// How many Kafka partitions share a path, under `partition-path`. Default: 1.
    pub spread: Option<Count<1, 100_000>>,
    /// `record-key` replaces the Kafka key with the record key's UTF-8 text. Default: `original`.
    pub key: Deferred<OutputKey>,
    /// `keyed-row` puts the key and the path in the value. Default: `original`.
    pub value: OutputValue,
    /// `sql` gives a keyed row [real dates, timestamps and decimals](schemas.md#sql-types), and makes
    /// its key and path of those. Default: `source`.
    pub types: ColumnTypes,
    /// The name of the key's field in a keyed row. Default: `lake_key`.
    pub key_field: Option<FieldName>,
    /// The name of the path's field. Default: `lake_path`.
    pub path_field: Option<FieldName>,
    /// The name of the input offset's field. Default: `lake_offset`.
    pub offset_field: Option<FieldName>,
    /// Makes the table a log: each change, a delete too, becomes a row with Debezium's `op` in a
    /// column of this name. It needs `surrogate_key`.
    pub operation_field: Option<FieldName>,
    /// `at-least-once` or `exactly-once`. Default: `at-least-once`.
    pub guarantee: Deferred<Guarantee>,
    /// The name of the key's header. Default: `_hoodie_record_key`.
    pub record_key_header: Deferred<HeaderName>,
    /// The name of the path's header. Default: `_hoodie_partition_path`.
    pub partition_path_header: Deferred<HeaderName>,
    /// Whether to stamp a record `now`, or to keep the `input`'s Kafka timestamp. Retention goes by
    /// it, so under `input` the broker deletes an old backlog at once. A timestamp of 0, none or one
    /// in the future always becomes the current time. Default: `now`.
    pub timestamp: Deferred<OutputTimestamp>,
    /// What to do with a path that is no safe folder: `dead-letter` or `allow`. Default:
    /// `dead-letter`.
    pub unsafe_paths: Deferred<UnsafePaths>,
    /// `dead-letter` holds back records that would go to Hudi's default partition. Default:
    /// `forward`.
    pub null_partition: Deferred<NullPartition>,
    /// What to do with a row whose array holds a null: `forward`, `dead-letter`, or `auto`, which
    /// forwards it if the options from `writer-config` let the writer store it. Default: `auto`.
    pub null_in_array: Deferred<NullInArray>,
    /// What to do with a value or a type that no option lets Hudi's writer store: `dead-letter`, or
    /// `forward` for a job that mends it. Default: `dead-letter`.
    pub unstorable: Deferred<Unstorable>,
    /// The most topics that a template may name. Default: 100.
    pub max_topics: Deferred<Count<1, 10_000>>,
    /// What to do when a template names a topic that is not there: `dead-letter` or `create`.
    /// Default: `dead-letter`.
    pub missing_topic: Deferred<MissingTopic>,
    /// The partition count of a topic so created. Default: the cluster's.
    pub new_topic_partitions: Deferred<Count<1, 100_000>>,
    /// Under exactly-once, a name that is stable across restarts and unique among instances.
    /// Default: random.
    pub instance_id: Deferred<String>,
    /// The longest time between commits. Default: `1s`.
    pub commit_interval: Deferred<Span>,
    /// How long a stop or a rebalance waits for records in flight. Default: `25s`.
    pub drain_timeout: Deferred<Span>,
    /// A table of properties that override `[kafka]` for the output, the dead letters and the
    /// contract. Under at-least-once they may name another cluster.
    pub kafka: Properties,
}

/// What is remembered of each key, to delete a moved row from its old path and to complete a delete
/// that holds only its key.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Tracking {
    /// `auto` tracks a change feed whose Kafka keys have the record key's fields, and `true` any
    /// stream. Neither keeps state that the table does not need. Default: `auto`.
    pub enabled: Deferred<AutoSwitch>,
    /// The compacted topic that holds the state, on the output's cluster. It is created when it is
    /// first needed. Default: the output's name with `.state`, and `_` for a template's path.
    pub topic: Deferred<TopicName>,
    /// The folder for the local copy of the state. Instances may share it. Default:
    /// `$XDG_STATE_HOME/lakekey`, or `~/.local/state/lakekey`.
    pub dir: Deferred<String>,
    /// How long a deleted key is remembered, so that a late event cannot bring its row back.
    /// Default: `7d`.
    pub forget_deleted_after: Deferred<Span>,
}

/// Without this table, the first bad record stops the run.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct DeadLetter {
    /// Where bad records go. Default: required.
    pub topic: Deferred<TopicName>,
    /// Stops the run when more than this share of a `window` is bad, such as 0.05. Default: off.
    pub max_share: Deferred<Share>,
    /// How many of a worker's latest records `max_share` looks at. Default: 1000.
    pub window: Deferred<Count<1, 10_000_000>>,
    /// Stops the run when a worker meets more bad records in a row. Default: 1000.
    pub max_consecutive: Deferred<Count<0, { u32::MAX }>>,
}

/// What keeps the settings of an output topic from drifting.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Contract {
    /// Where contracts are kept. Pipelines may share it. Default: `_lakekey_contracts`.
    pub topic: Deferred<TopicName>,
    /// `false` runs without one, and warns at start. Default: `true`.
    pub enabled: Deferred<Switch>,
}

/// Serves `/metrics`, `/healthz` and `/readyz`, with no authentication.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Http {
    /// Port 0 picks a free port. If the default is taken, lakekey warns and runs on; a chosen
    /// address must be free. Default: `127.0.0.1:9464`.
    pub listen: Deferred<Address>,
}
