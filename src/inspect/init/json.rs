//! Settings for a topic of JSON, and a schema for it if its values have none.

use std::fs::OpenOptions;
use std::io::{ErrorKind, Write};
use std::path::Path;
use std::sync::Arc;

use lakekey_core::avro::Schema;
use lakekey_core::convert::JsonSample;
use lakekey_core::text::counted;

use super::draft::{ConfigDraft, UNPROVED, quoted};
use crate::error::Error;

const UNSEEN: &str = "No sample shows a member that it lacks, the unit of a time, or whether a whole number or a \
                      text is a decimal or a date.";

/// Returns the schema of the values, and their datums.
pub(super) fn describe(
    draft: &mut ConfigDraft,
    sample: &JsonSample,
    schema_file: &Path,
) -> Result<(Arc<Schema>, Vec<Vec<u8>>), Error> {
    draft.set("input", "format", quoted("json"), "");
    let unusable = |why| Error::Failed(format!("the schema in the records cannot be used: {why}"));
    let mut types = sample.embedded_types().map_err(unusable)?;
    if sample.without_schema > 0 || types.is_none() {
        let comment = write_schema(sample, schema_file)?;
        let path = std::path::absolute(schema_file).unwrap_or(schema_file.into());
        draft.set("input", "schema", quoted(&path.to_string_lossy()), &comment);
    }
    if types.is_none() {
        let config = draft.load()?;
        let row = config
            .table()
            .enrich
            .json_types
            .as_deref()
            .expect("the schema was just set");
        types = Some(row.of_values(sample.has_envelopes).map_err(Error::Usage)?);
    }
    let types = types.expect("one of the two was found");
    Ok((types.schema().clone(), sample.datums(&types)))
}

/// Returns what to say of the file. One that is there may have been corrected, so it is kept.
fn write_schema(sample: &JsonSample, path: &Path) -> Result<String, Error> {
    let inferred = sample.rows.schema("Row");
    let file = OpenOptions::new().write(true).create_new(true).open(path);
    match file.and_then(|mut file| file.write_all(inferred.schema.as_bytes())) {
        Ok(()) => tracing::info!("wrote the inferred schema to {}", path.display()),
        Err(error) if error.kind() != ErrorKind::AlreadyExists => {
            return Err(Error::Failed(format!(
                "cannot write {}: {error}; name another file with --schema",
                path.display()
            )));
        }
        Err(_) if std::fs::read(path).is_ok_and(|known| known == inferred.schema.as_bytes()) => {}
        Err(_) => return Ok("This file was there already, and was left as it is.".into()),
    }
    let rows = counted(sample.without_schema, "record");
    let guesses = String::from_iter(inferred.guesses.iter().map(|guess| format!(" {guess}")));
    Ok(format!(
        "{UNPROVED} inferred from {rows}; if the writer has a schema, use that. {UNSEEN}{guesses}"
    ))
}
