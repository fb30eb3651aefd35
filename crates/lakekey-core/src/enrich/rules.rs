//! The settings that decide keys, paths and routes, compiled and checked against each other.

use std::sync::Arc;

use super::{ReaderSchema, Settings, Tombstones, Unwrap};
use crate::route::{Router, Routing};
use crate::table::hudi::{self, Finding, Generator, Index, SetupError, Writer};

const DATE_ONLY: &str = "the path is only a date, so nearly all live traffic goes to one Kafka \
    partition; set [output] spread, such as spread = 4, before the first run";

/// What to do where the input's offsets do not order a key's events.
pub const OFFSET_ADVICE: &str = "set [hudi] ordering to a field of the row that grows with each \
    change, such as a version or an update time";

/// What every command applies to a record. Threads share it.
#[derive(Clone)]
pub struct Rules {
    generator: Arc<Generator>,
    /// What the writer of keyed rows runs.
    of_keyed_rows: Option<Arc<Generator>>,
    settings: Settings,
    router: Router,
}

impl Rules {
    pub fn new(hudi: &hudi::Settings, settings: Settings, now_ms: i64) -> Result<Self, SetupError> {
        let (generator, of_keyed_rows) = match &settings.keyed {
            None => (Generator::new(hudi, now_ms)?, None),
            Some(fields) => {
                let [own, writers] = Generator::for_keyed_rows(hudi, fields, now_ms)?;
                (own, Some(Arc::new(writers)))
            }
        };
        check_tombstones(&settings, hudi.writer).map_err(SetupError::Invalid)?;
        Ok(Self {
            router: router(&settings, &generator).map_err(SetupError::Invalid)?,
            generator: Arc::new(generator),
            of_keyed_rows,
            settings,
        })
    }

    /// The rules by which the records of the output have the keys that they were given.
    pub fn for_output(&self) -> Self {
        let Some(generator) = &self.of_keyed_rows else {
            return self.clone();
        };
        let settings = Settings {
            unwrap: Unwrap::None,
            reader_schema: ReaderSchema::Writer,
            keyed: None,
            ..self.settings.clone()
        };
        Self {
            generator: generator.clone(),
            of_keyed_rows: None,
            settings,
            router: self.router,
        }
    }

    /// The column of keyed rows that holds the input's offset, if the writer merges by it.
    pub fn offset_ordering(&self) -> Option<&str> {
        let offset = &self.settings.keyed.as_ref()?.offset;
        let mut ordering = self.generator.merge().ordering.iter();
        ordering
            .any(|field| field.name == *offset)
            .then_some(offset)
    }

    pub fn generator(&self) -> &Generator {
        &self.generator
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn router(&self) -> Router {
        self.router
    }

    /// The topic of a path, if the output is a template.
    pub fn template_topic(&self, path: &str) -> Option<String> {
        let template = self.settings.template.as_ref()?;
        Some(template.topic(template.select(path, self.generator.is_hive_style())))
    }

    /// What is legal about the keys and the routing, but likely to hurt.
    pub fn warnings(&self) -> Vec<String> {
        warnings(&self.settings, &self.generator, self.router)
    }

    /// The finding on a schema that declares the path as a date, unless a warning has said it.
    pub(super) fn date_only_finding(&self) -> Option<Finding> {
        (is_by_path_alone(self.router) && !self.generator.path_is_time_only()).then(|| Finding {
            fatal: false,
            message: DATE_ONLY.into(),
        })
    }
}

fn is_by_path_alone(router: Router) -> bool {
    router.routing == Routing::PartitionPath && router.spread == 1
}

fn warnings(settings: &Settings, generator: &Generator, router: Router) -> Vec<String> {
    const MOVES: &str = "and the writer may see its versions out of order";
    let is_global = matches!(generator.index(), Index::Global { .. });
    let mut warnings = generator.warnings().to_vec();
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
        && generator.is_partitioned()
        && settings.unwrap == Unwrap::Debezium
    {
        warnings.push(
            "the index is not global, so whatever the routing a delete that lacks a partition field \
             will miss its row; have the database log whole rows, or set hoodie.index.type as the \
             writer does"
                .into(),
        );
    }
    if is_by_path_alone(router) && generator.path_is_time_only() {
        warnings.push(DATE_ONLY.into());
    }
    warnings
}

fn check_tombstones(settings: &Settings, writer: Writer) -> Result<(), String> {
    let why = match (settings.tombstones, &settings.keyed, writer) {
        (Tombstones::Forward, Some(_), _) => {
            "a tombstone has no row to make a keyed row of, and a delete is marked in its row"
        }
        (Tombstones::Forward, None, Writer::Streamer) => "a null value crashes Hudi Streamer",
        _ => return Ok(()),
    };
    Err(format!(
        "tombstones = \"forward\" cannot be used here: {why}; use \"drop\" or \"dead-letter\""
    ))
}

fn router(settings: &Settings, generator: &Generator) -> Result<Router, String> {
    let has_buckets = matches!(generator.index(), Index::Bucket);
    let routing = settings.routing.unwrap_or(match generator.index() {
        Index::Bucket => Routing::Bucket,
        Index::PerPartition if generator.is_partitioned() => Routing::PartitionPath,
        _ => Routing::RecordKey,
    });
    let name = routing.as_str();
    if routing == Routing::Bucket && !has_buckets {
        return Err(
            "routing = \"bucket\" needs hoodie.index.type = BUCKET in Hudi's options".into(),
        );
    }
    if routing == Routing::PartitionPath && settings.spread == 1 && !generator.is_partitioned() {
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
    if settings.template.is_some() && !generator.is_partitioned() {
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
