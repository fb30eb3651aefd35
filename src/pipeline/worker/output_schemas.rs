//! One worker's cache of its keyed rows' schema ids, so that a record takes no lock and allocates
//! nothing. `KeyedSchemas` does the registering and retrying.

use std::collections::HashMap;

use lakekey_core::enrich::NamedSchema;
use lakekey_core::framing::{Part, SchemaRef};

use crate::registry::{KeyedSchemas, Registration};

/// For each output topic. The topic's cache is cleared when it reaches this size.
const MAX_SCHEMAS: usize = 10_000;

/// The output's schema id, by the input's schema id and then by input topic.
type TopicSchemas = HashMap<SchemaRef, Vec<(String, SchemaRef)>>;

pub(crate) struct OutputSchemas {
    shared: KeyedSchemas,
    /// By output topic.
    cached: HashMap<String, TopicSchemas>,
}

impl OutputSchemas {
    pub(crate) fn new(shared: KeyedSchemas) -> Self {
        Self {
            shared,
            cached: HashMap::new(),
        }
    }

    /// The schema in `output` for a row that was written with `id` in `topic`. `None` while its
    /// registration is pending.
    #[inline]
    pub(crate) fn of(&mut self, id: SchemaRef, topic: &str, output: &str) -> Option<Registration> {
        if let Some(by_id) = self.cached.get(output)
            && let Some(by_input) = by_id.get(&id)
            && let Some((_, schema)) = by_input.iter().find(|(input, _)| input == topic)
        {
            return Some(Ok(*schema));
        }
        let part = Part::Value;
        let registration = self
            .shared
            .lookup(output, NamedSchema { id, topic, part })?;
        if let Ok(schema) = registration {
            let by_id = self.cached.entry(output.into()).or_default();
            if by_id.len() == MAX_SCHEMAS {
                by_id.clear();
            }
            by_id.entry(id).or_default().push((topic.into(), schema));
        }
        Some(registration)
    }
}
