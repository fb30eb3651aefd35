//! The settings that decide how a pipeline's JSON is read.

use std::sync::Arc;

use crate::convert::{Converter, Demands, Dialect, JsonTypes};
use crate::enrich::policy::Unstorable;
use crate::enrich::settings::{EnrichSettings, ReaderSchema, Unwrap};
use crate::hudi::{IS_DELETED, Table, Writer};
use crate::value::steps_of;

pub(crate) struct JsonRules {
    /// The types of a value that has no schema of its own.
    pub types: Option<Arc<JsonTypes>>,
    pub demands: Demands,
    /// The converter of the table's writer.
    pub of_writer: Dialect,
    /// What reads a value that has no schema of its own.
    of_file: Dialect,
    of_connect: Dialect,
}

impl JsonRules {
    pub(crate) fn new(settings: &EnrichSettings, table: &Table) -> Result<Self, String> {
        if !matches!(settings.reader_schema, ReaderSchema::Writer) {
            return Err(
                "reader_schema is for Avro; give JSON its types with [input] schema".into(),
            );
        }
        let is_keyed = settings.keyed.is_some();
        if table.writer() == Writer::Flink && !is_keyed {
            return Err(
                "lakekey does not follow how Flink reads JSON, so its keys could differ; \
                        set [output] value = \"keyed-row\""
                    .into(),
            );
        }
        let is_envelope = settings.unwrap == Unwrap::Debezium;
        let types = match &settings.json_types {
            Some(row) if is_envelope => Some(Arc::new(row.of_values(true)?)),
            row => row.clone(),
        };
        let of_writer = table.json_dialect();
        let is_from_connect = types.as_ref().is_some_and(|types| types.is_from_connect);
        // Streamer's converter is given. Any other job reads a keyed row or Debezium's events with
        // a schema of its choice, which can take each value for what it is.
        let converter = match table.writer() {
            Writer::Streamer | Writer::Avro => of_writer.converter,
            _ if is_from_connect => Converter::Connect,
            _ if is_keyed => Converter::Plain,
            _ => of_writer.converter,
        };
        let with = |converter| Dialect {
            converter,
            ..of_writer.clone()
        };
        let added = settings.keyed.iter().flat_map(|own| {
            [&own.key, &own.path, &own.offset, IS_DELETED]
                .into_iter()
                .chain(own.operation.as_deref())
        });
        Ok(Self {
            demands: Demands {
                is_envelope,
                wanted: table.columns(),
                mendable: settings
                    .mend
                    .iter()
                    .map(|rule| steps_of(&rule.field))
                    .collect(),
                reserved: added.map(str::to_owned).collect(),
                is_lenient: settings.policy.unstorable == Unstorable::Forward,
            },
            of_file: with(converter),
            of_connect: with(Converter::Connect),
            of_writer,
            types,
        })
    }

    /// The rules for reading the keyed rows that these rules give.
    pub(crate) fn for_keyed_rows(&self, of_rows: &EnrichSettings) -> Self {
        Self {
            types: of_rows.json_types.clone(),
            demands: Demands {
                is_lenient: true,
                ..Demands::default()
            },
            of_writer: self.of_writer.clone(),
            of_file: self.dialect(self.types.is_none()).clone(),
            of_connect: self.of_connect.clone(),
        }
    }

    #[inline]
    pub(crate) fn dialect(&self, is_embedded: bool) -> &Dialect {
        if is_embedded {
            &self.of_connect
        } else {
            &self.of_file
        }
    }
}
