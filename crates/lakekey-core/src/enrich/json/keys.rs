//! Kafka keys in JSON, which are all that a tombstone has.

use std::sync::Arc;

use super::reader::JsonReader;
use super::rules::JsonRules;
use crate::convert::{Demands, Inference, JsonTypes, Wrapper, for_each_member, without_bom};
use crate::json::Json;

impl JsonReader {
    /// Converts a key that is an object into `work`, and returns its types. A key with no schema of
    /// its own has the types of the same members in `row`.
    pub(crate) fn convert_key(
        &mut self,
        rules: &JsonRules,
        key: &[u8],
        row: Option<&JsonTypes>,
    ) -> Option<Arc<JsonTypes>> {
        let key = without_bom(key);
        let (schema, payload) =
            Wrapper::open(key).map_or((None, key), |found| (found.schema, &key[found.payload]));
        let types = match schema {
            Some(schema) => self
                .compile(schema, || JsonTypes::of_connect(schema))
                .ok()?,
            None => self.key_types(payload, row)?,
        };
        let demands = Demands {
            wanted: rules.demands.wanted.clone(),
            is_lenient: true,
            ..Demands::default()
        };
        let dialect = rules.dialect(schema.is_some() || rules.types.is_none());
        let remarks = self.work.remarks.len();
        let converted = types.convert(payload, dialect, &demands, &mut self.work);
        self.work.remarks.truncate(remarks);
        converted.ok().map(|()| types)
    }

    fn key_types(&mut self, key: &[u8], row: Option<&JsonTypes>) -> Option<Arc<JsonTypes>> {
        let mut names = Vec::new();
        for_each_member(key, |name, _| names.push(name.to_owned()))?;
        if let Some(row) = row
            && let Ok(types) = self.compile(format!("{} {names:?}", row.id).as_bytes(), || {
                row.row_with_only(&names)
            })
        {
            return Some(types);
        }
        let mut inference = Inference::default();
        inference.add(&Json::parse(str::from_utf8(key).ok()?).ok()?);
        let schema = inference.schema("Key").schema;
        self.compile(schema.as_bytes(), || JsonTypes::new(&schema))
            .ok()
    }
}
