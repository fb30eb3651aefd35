//! Builds the enricher's settings, which come from several of the file's tables.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use lakekey_core::avro::files::{self, FileError};
use lakekey_core::convert::JsonTypes;
use lakekey_core::enrich::{self, MendRule, Policy, ReaderSchema, Tracking};
use lakekey_core::framing::{Apicurio, Framing};
use lakekey_core::hudi::KeyedFields;

use super::file;
use super::resolver::Resolver;
use super::values::{AutoSwitch, FieldName, InputFormat, OutputValue, RegistryKind};

impl Resolver<'_> {
    /// Leaves the schemas at their defaults, since reading those takes files.
    pub(super) fn enrich(&mut self) -> enrich::EnrichSettings {
        let input = &self.file.input;
        let output = &self.file.output;
        let timestamps = &self.file.timestamps;
        let default = enrich::EnrichSettings::default();
        let millis = |span: Duration| span.as_millis().try_into().unwrap_or(i64::MAX);
        enrich::EnrichSettings {
            framing: self.framing(),
            json_types: None,
            mend: self.file.mend.0.iter().map(mend_rule).collect(),
            unwrap: input.unwrap,
            reader_schema: default.reader_schema,
            tombstones: self.get(&input.tombstones).unwrap_or_default(),
            truncates: self.get(&input.truncates).unwrap_or_default(),
            time_fields: timestamps.fields.clone(),
            earliest_ms: timestamps
                .earliest
                .as_ref()
                .map_or(default.earliest_ms, |ms| ms.0),
            max_ahead_ms: timestamps
                .max_ahead
                .as_ref()
                .map_or(default.max_ahead_ms, |span| millis(span.0)),
            policy: Policy {
                on_bad: timestamps.on_bad,
                unsafe_paths: self.get(&output.unsafe_paths).unwrap_or_default(),
                null_partition: self.get(&output.null_partition).unwrap_or_default(),
                null_in_array: self.get(&output.null_in_array).unwrap_or_default(),
                unstorable: self.get(&output.unstorable).unwrap_or_default(),
            },
            tracking: match self.get(&self.file.tracking.enabled).unwrap_or_default() {
                AutoSwitch::Auto => Tracking::Auto,
                AutoSwitch::On => Tracking::On,
                AutoSwitch::Off => Tracking::Off,
            },
            routing: output.routing.routing(),
            spread: output.spread.map_or(default.spread, |count| count.0),
            template: self.get(&output.topic).and_then(|topic| topic.template),
            key: self.get(&output.key).unwrap_or_default(),
            keyed: (output.value == OutputValue::KeyedRow).then(|| keyed_fields(output)),
            types: output.types,
            timestamp: self.get(&output.timestamp).unwrap_or_default(),
            record_key_header: self
                .get(&output.record_key_header)
                .map_or(default.record_key_header, |name| name.0),
            partition_path_header: self
                .get(&output.partition_path_header)
                .map_or(default.partition_path_header, |name| name.0),
        }
    }

    pub(super) fn framing(&mut self) -> Framing {
        if self.file.input.format == InputFormat::Json {
            return Framing::Json;
        }
        let table = &self.file.registry;
        match self.get(&table.kind).unwrap_or_default() {
            RegistryKind::Confluent => Framing::Confluent,
            RegistryKind::Apicurio => Framing::Apicurio(Apicurio {
                use_id: self.get(&table.use_id).unwrap_or_default(),
                id_bytes: self.get(&table.id_bytes).unwrap_or_default(),
            }),
            RegistryKind::Glue => Framing::Glue,
        }
    }
}

/// `[input] reader_schema`, with the file that it names read in.
pub(super) fn reader_schema(input: &file::Input, folder: &Path) -> Result<ReaderSchema, String> {
    let path = match input.reader_schema.as_deref() {
        None | Some("" | "writer") => return Ok(ReaderSchema::Writer),
        Some("latest") => return Ok(ReaderSchema::Latest),
        Some(path) => folder.join(path),
    };
    let file = std::fs::File::open(&path).map_err(FileError::from);
    file.and_then(files::read_schema).map(ReaderSchema::Fixed).map_err(|error| {
        format!(
            "`reader_schema` in [input] must be writer, latest or the path of an .avsc file: {}: {error}",
            path.display()
        )
    })
}

/// The file that `[input] schema` names, read in.
pub(super) fn json_types(
    input: &file::Input,
    folder: &Path,
) -> Result<Option<Arc<JsonTypes>>, String> {
    let path = match (input.schema.as_deref(), input.format) {
        (None | Some(""), _) => return Ok(None),
        (Some(path), InputFormat::Json) => folder.join(path),
        (Some(_), InputFormat::Avro) => {
            return Err(
                "`schema` in [input] applies only with format = \"json\"; Avro has reader_schema"
                    .into(),
            );
        }
    };
    let file = std::fs::File::open(&path).map_err(FileError::from);
    let text = file
        .and_then(files::read_schema_text)
        .map_err(|error| error.to_string());
    match text.and_then(|text| JsonTypes::new(&text)) {
        Ok(types) => Ok(Some(Arc::new(types))),
        Err(why) => Err(format!("`schema` in [input]: {}: {why}", path.display())),
    }
}

fn mend_rule((field, table): (&String, &file::Mend)) -> MendRule {
    MendRule {
        field: field.clone(),
        units: table.units.clone(),
        formats: table.formats.clone(),
        from: table.from.clone(),
        value: table.value.clone(),
    }
}

fn keyed_fields(output: &file::Output) -> KeyedFields {
    let name = |given: &Option<FieldName>, default| given.clone().map_or(default, |name| name.0);
    let default = KeyedFields::default();
    KeyedFields {
        operation: output.operation_field.as_ref().map(|name| name.0.clone()),
        key: name(&output.key_field, default.key),
        path: name(&output.path_field, default.path),
        offset: name(&output.offset_field, default.offset),
    }
}
