//! The settings that decide keys, paths and routes, compiled and checked against each other.

use std::sync::Arc;

use super::json::rules::JsonRules;
use super::mend_rule::{CompiledRule, MendRule};
use super::policy::NullInArray;
use super::settings::{ColumnTypes, EnrichSettings, ReaderSchema, Tombstones, Unwrap};
use super::track::{Need, Tracking};
use crate::avro::Schema;
use crate::convert::Converter;
use crate::hudi::{self, Finding, Index, OtherWriters, SetupError, SurrogateKey, Table, Writer};
use crate::route::{Router, Routing};

const DATE_ONLY: &str = "the path is only a date, so nearly all live traffic goes to one Kafka \
    partition; set [output] spread, such as spread = 4, before the first run";

/// What every command applies to a record. Threads share it.
#[derive(Clone)]
pub struct Rules {
    table: Arc<Table>,
    /// The table as Hudi's writer sees it when it reads keyed rows.
    of_keyed_rows: Option<Arc<Table>>,
    /// Finds keys that differ between Hudi's writers, in case the settings name no writer.
    pub(crate) other_writers: Option<Arc<OtherWriters>>,
    settings: EnrichSettings,
    router: Router,
    /// Set if the input is JSON.
    json: Option<Arc<JsonRules>>,
    mend_rules: Arc<[CompiledRule]>,
}

impl Rules {
    pub fn new(
        hudi: &hudi::HudiSettings,
        settings: EnrichSettings,
        now_ms: i64,
    ) -> Result<Self, SetupError> {
        let (table, of_keyed_rows) = match &settings.keyed {
            None => (Table::new(hudi, now_ms)?, None),
            Some(fields) => {
                let [own, writers] = Table::for_keyed_rows(hudi, fields, now_ms)?;
                (own, Some(Arc::new(writers)))
            }
        };
        check_tombstones(&settings, hudi.writer).map_err(SetupError::Invalid)?;
        let is_log = settings
            .keyed
            .as_ref()
            .is_some_and(|names| names.operation.is_some());
        if is_log && hudi.surrogate_key == SurrogateKey::None {
            let why = "[output] operation_field makes a row of each change, so it needs [hudi] surrogate_key = \"kafka-offset\"";
            return Err(SetupError::Invalid(why.into()));
        }
        check_types(&settings).map_err(SetupError::Invalid)?;
        let json = settings
            .is_json()
            .then(|| JsonRules::new(&settings, &table).map(Arc::new));
        let mend_rules = settings.mend.iter().map(|rule| rule.compile(now_ms));
        Ok(Self {
            json: json.transpose().map_err(SetupError::Invalid)?,
            mend_rules: mend_rules
                .collect::<Result<_, _>>()
                .map_err(SetupError::Invalid)?,
            router: router(&settings, &table).map_err(SetupError::Invalid)?,
            other_writers: settings
                .keyed
                .is_none()
                .then(|| Arc::new(OtherWriters::new(&table, hudi, now_ms))),
            table: Arc::new(table),
            of_keyed_rows,
            settings,
        })
    }

    /// The rules that reproduce the keys and paths from the output's records.
    pub fn for_output(&self) -> Self {
        let Some(table) = &self.of_keyed_rows else {
            return self.clone();
        };
        let settings = EnrichSettings {
            unwrap: Unwrap::None,
            reader_schema: ReaderSchema::Writer,
            keyed: None,
            types: ColumnTypes::Source,
            json_types: self.settings.keyed_json_types(),
            mend: Vec::new(),
            ..self.settings.clone()
        };
        Self {
            table: table.clone(),
            of_keyed_rows: None,
            other_writers: None,
            json: self
                .json
                .as_ref()
                .map(|json| Arc::new(json.for_keyed_rows(&settings))),
            mend_rules: Arc::default(),
            settings,
            router: self.router,
        }
    }

    /// The column of keyed rows that holds the input's offset, if the writer merges by it.
    pub fn offset_ordering(&self) -> Option<&str> {
        let offset = &self.settings.keyed.as_ref()?.offset;
        let mut ordering = self.table.merge().ordering.iter();
        ordering
            .any(|field| field.name == *offset)
            .then_some(offset)
    }

    /// What would go wrong in the table without state for each key.
    pub fn need(&self) -> Need {
        Need::of(&self.table)
    }

    /// Whether some records may be tracked. Under `auto`, the records themselves decide which.
    pub fn may_track(&self) -> bool {
        self.settings.tracking != Tracking::Off && self.need().is_any()
    }

    /// Whether the writer can be trusted to store a null in an array.
    pub(super) fn stores_null_items(&self) -> bool {
        let storage = self.table.storage();
        match self.settings.policy.null_in_array {
            NullInArray::DeadLetter => storage.states_new_lists,
            NullInArray::Auto | NullInArray::Forward => storage.has_new_lists,
        }
    }

    pub fn table(&self) -> &Table {
        &self.table
    }

    pub fn settings(&self) -> &EnrichSettings {
        &self.settings
    }

    #[inline]
    pub(crate) fn json(&self) -> Option<&Arc<JsonRules>> {
        self.json.as_ref()
    }

    #[inline]
    pub(crate) fn mends(&self) -> bool {
        !self.mend_rules.is_empty()
    }

    pub(crate) fn mend_rules(&self) -> &[CompiledRule] {
        &self.mend_rules
    }

    /// How a job must read the values of the JSON output: as `hudi`, `spark`, `connect` or `plain`.
    pub fn json_reading(&self, is_embedded: bool) -> Option<&'static str> {
        Some(match self.json.as_ref()?.dialect(is_embedded).converter {
            Converter::HudiUntyped | Converter::HudiTyped | Converter::HudiExact => "hudi",
            Converter::Spark => "spark",
            Converter::Connect => "connect",
            Converter::Plain => "plain",
        })
    }

    /// The schema of the values that `[input] schema` gives, in their envelope if they have one.
    pub fn json_schema(&self) -> Option<&Arc<Schema>> {
        Some(self.json.as_ref()?.types.as_ref()?.schema())
    }

    /// The same rules, with others for mending.
    pub(crate) fn with_mend_rules(&self, mend: Vec<MendRule>, now_ms: i64) -> Result<Self, String> {
        let mend_rules = mend
            .iter()
            .map(|rule| rule.compile(now_ms))
            .collect::<Result<_, _>>()?;
        let settings = EnrichSettings {
            mend,
            ..self.settings.clone()
        };
        let json = self
            .json
            .as_ref()
            .map(|_| JsonRules::new(&settings, &self.table).map(Arc::new));
        Ok(Self {
            json: json.transpose()?,
            mend_rules,
            settings,
            ..self.clone()
        })
    }

    pub fn router(&self) -> Router {
        self.router
    }

    /// The topic of a path, if the output is a template.
    pub fn template_topic(&self, path: &str) -> Option<String> {
        let template = self.settings.template.as_ref()?;
        Some(template.topic(template.select(path, self.table.is_hive_style())))
    }

    /// Why a tombstone cannot follow its row to the output, if it cannot.
    pub(super) fn tombstone_obstacle(&self) -> Option<&'static str> {
        if self.table.writer() == Writer::Streamer {
            return Some("a null value crashes Hudi Streamer");
        }
        (self.router.routing.needs_path() || self.settings.template.is_some())
            .then_some("the output goes by the partition path, and it has none")
    }

    /// What is legal about the keys and the routing, but likely to hurt.
    pub fn warnings(&self) -> Vec<String> {
        warnings(&self.settings, &self.table, self.router)
    }

    /// The finding for a schema whose path is only a date, unless [`Self::warnings`] already
    /// reports that.
    pub(super) fn date_only_finding(&self) -> Option<Finding> {
        (is_by_path_alone(self.router) && !self.table.path_is_time_only()).then(|| Finding {
            fatal: false,
            message: DATE_ONLY.into(),
        })
    }
}

fn is_by_path_alone(router: Router) -> bool {
    router.routing == Routing::PartitionPath && router.spread == 1
}

fn warnings(settings: &EnrichSettings, table: &Table, router: Router) -> Vec<String> {
    const MOVES: &str = "and the writer may see its versions out of order";
    let is_global = matches!(table.index(), Index::Global { .. });
    let mut warnings = table.warnings().to_vec();
    if is_global && router.routing.needs_path() {
        warnings.push(format!(
            "the index is global but the routing is {}: a key whose path changes moves to another \
             Kafka partition, {MOVES}; use routing = \"record-key\"",
            router.routing.as_str()
        ));
    }
    if is_global && settings.template.is_some() {
        warnings.push(format!(
            "the index is global but the output is a template: a key whose path changes moves to \
             another topic, {MOVES}; use one output topic"
        ));
    }
    if !is_global
        && router.routing == Routing::RecordKey
        && table.is_partitioned()
        && settings.unwrap == Unwrap::Debezium
        && settings.tracking == Tracking::Off
    {
        warnings.push(
            "the index is not global, so whatever the routing a delete that lacks a partition field \
             will miss its row; have the database log whole rows, or set hoodie.index.type as the \
             writer does"
                .into(),
        );
    }
    if is_by_path_alone(router) && table.path_is_time_only() {
        warnings.push(DATE_ONLY.into());
    }
    warnings
}

fn check_tombstones(settings: &EnrichSettings, writer: Writer) -> Result<(), String> {
    let why = match (settings.tombstones, &settings.keyed, writer) {
        (Tombstones::Forward, Some(_), _) => {
            "a tombstone has no row to make a keyed row of as it stands"
        }
        (Tombstones::Forward, None, Writer::Streamer) => "a null value crashes Hudi Streamer",
        _ => return Ok(()),
    };
    Err(format!(
        "tombstones = \"forward\" cannot be used here: {why}; use \"auto\""
    ))
}

fn check_types(settings: &EnrichSettings) -> Result<(), String> {
    let need = match (settings.types, &settings.keyed, &settings.reader_schema) {
        (ColumnTypes::Source, ..) | (_, Some(_), ReaderSchema::Writer) => return Ok(()),
        (_, None, _) => "[output] value = \"keyed-row\", since an original value keeps its bytes",
        _ => "each record's own schema, so remove [input] reader_schema",
    };
    Err(format!("[output] types = \"sql\" needs {need}"))
}

fn router(settings: &EnrichSettings, table: &Table) -> Result<Router, String> {
    let has_buckets = matches!(table.index(), Index::Bucket);
    let routing = settings.routing.unwrap_or(match table.index() {
        Index::Bucket => Routing::Bucket,
        Index::PerPartition if table.is_partitioned() => Routing::PartitionPath,
        _ => Routing::RecordKey,
    });
    let name = routing.as_str();
    if routing == Routing::Bucket && !has_buckets {
        return Err(
            "routing = \"bucket\" needs hoodie.index.type = BUCKET in Hudi's options".into(),
        );
    }
    if routing == Routing::PartitionPath && settings.spread == 1 && !table.is_partitioned() {
        return Err(
            "routing = \"partition-path\" would send a whole unpartitioned table to one \
                    Kafka partition; use \"record-key\""
                .into(),
        );
    }
    if routing != Routing::PartitionPath && settings.spread != 1 {
        return Err(format!(
            "[output] spread applies only to partition-path routing, and the routing is {name}"
        ));
    }
    if settings.template.is_some() && !table.is_partitioned() {
        return Err("the output topic is a template, but the table has no partition path".into());
    }
    if settings.tombstones == Tombstones::Forward
        && (routing.needs_path() || settings.template.is_some())
    {
        return Err(
            "tombstones = \"forward\" needs one output topic and the routing record-key \
                    or input-partition, since a tombstone has no partition path"
                .into(),
        );
    }
    Ok(Router {
        routing,
        spread: settings.spread,
    })
}
