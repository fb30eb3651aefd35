//! Reads the output of `dlq list --json` after a person has edited it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use lakekey_core::avro::files::{DataFile, FileError, FilePosition};
use lakekey_core::enrich::dead_letter::DeadLetter;
use lakekey_core::enrich::superseded::{LogPosition, identity};
use lakekey_core::json::Json;

use super::decoder::LetterDecoder;
use super::query::DeadLetterQuery;
use crate::error::Error;
use crate::inspect::data_files::name;
use crate::kafka::{InputRecord, Record};
use crate::pipeline::Selection;

/// The letters of one file, by the position of their records in the input.
pub(crate) struct EditedFile {
    name: String,
    letters: BTreeMap<LogPosition, EditedLetter>,
}

struct EditedLetter {
    place: FilePosition,
    /// `None` if the file has none, as for a letter that could not be decoded.
    row: Option<Json<'static>>,
    /// The letter's value when it was listed, in base64.
    value: Option<String>,
}

impl EditedFile {
    /// `-` is standard input.
    pub(crate) fn read(path: &Path) -> Result<Self, Error> {
        let name = name(path);
        let unusable = |error: FileError| Error::Usage(format!("{name}: {error}"));
        let input: Box<dyn Read> = match path == Path::new("-") {
            true => Box::new(io::stdin().lock()),
            false => Box::new(File::open(path).map_err(|error| unusable(error.into()))?),
        };
        let mut file = DataFile::of_text(input).map_err(unusable)?;
        let mut letters = BTreeMap::new();
        while let Some(record) = file.next_record().map_err(unusable)? {
            let place = record.position;
            let at = |why| Error::Usage(format!("{name} {place}: {why}"));
            let (source, letter) = record
                .datum
                .and_then(|text| parse(text, place))
                .map_err(at)?;
            if let Some(first) = letters
                .get(&source)
                .filter(|first: &&EditedLetter| first.row != letter.row)
            {
                return Err(at(format!(
                    "the letter of {source} is at {} too, with another row",
                    first.place
                )));
            }
            letters.insert(source, letter);
        }
        Ok(Self { name, letters })
    }

    /// Selects those of the file's letters that still wait, and returns how many do not. Fails if
    /// any row does not fit its schema, so that nothing is sent.
    pub(crate) fn select(
        &self,
        query: &DeadLetterQuery<'_>,
        selection: &mut Selection,
    ) -> Result<usize, Error> {
        let mut decoder = LetterDecoder::new(query.config, query.runtime)?;
        let listed = selection.listed.insert(Default::default());
        let failure = query.for_each(|letter, record| {
            let Some(edited) = self.letters.get(&letter.origin.into()) else {
                return ControlFlow::Continue(());
            };
            match edited.new_value(&letter, record, &mut decoder) {
                Ok(value) => _ = listed.insert(identity(&record.message(letter.origin)), value),
                Err(why) => {
                    return ControlFlow::Break(format!("{} {}: {why}", self.name, edited.place));
                }
            }
            ControlFlow::Continue(())
        })?;
        match (decoder.outage, failure) {
            (Some(outage), _) => Err(Error::Failed(outage)),
            (None, Some(why)) => Err(Error::Usage(why)),
            (None, None) => Ok(self.letters.len().saturating_sub(listed.len())),
        }
    }
}

fn parse(text: &[u8], place: FilePosition) -> Result<(LogPosition, EditedLetter), String> {
    let text = str::from_utf8(text).map_err(|_| "the text is not UTF-8; save the file as UTF-8")?;
    let json = Json::parse(text)
        .map_err(|error| format!("the letter is not valid JSON: {error} of its own text"))?;
    let part = |name| match json.get("source")?.get(name)? {
        Json::Number(text) | Json::String(text) => Some(&**text),
        _ => None,
    };
    let source = || {
        Some(LogPosition {
            topic: part("topic")?.into(),
            partition: part("partition")?.parse().ok()?,
            offset: part("offset")?.parse().ok()?,
        })
    };
    let source = source().ok_or(
        "it has no `source` with a topic, a partition and an offset, as `dlq list --json` prints",
    )?;
    let letter = EditedLetter {
        place,
        row: json
            .get("row")
            .filter(|row| **row != Json::Null)
            .map(Json::to_static),
        value: json.get("value").and_then(Json::as_str).map(str::to_owned),
    };
    Ok((source, letter))
}

impl EditedLetter {
    /// `None` if the row was not changed.
    fn new_value(
        &self,
        letter: &DeadLetter<'_>,
        record: &Record<'_>,
        decoder: &mut LetterDecoder<'_>,
    ) -> Result<Option<Vec<u8>>, String> {
        if self.value.is_some()
            && self.value != record.value().map(|value| BASE64_STANDARD.encode(value))
        {
            return Err("its `value` is not that of the letter that waits; edit `row`, and leave `value` as it is".into());
        }
        let Some(row) = &self.row else {
            return Ok(None);
        };
        let content = decoder.content(letter, record);
        content
            .ok_or("the letter has no known schema to write its row with")?
            .with_row(row)
    }
}
