//! One worker's memory of the schemas that its keyed rows are written with.

use std::collections::HashMap;

use lakekey_core::enrich::Message;
use lakekey_core::framing::{self, Registered, SCHEMA_ID_HEADER, SchemaRef};

use crate::registry::{KeyedSchemas, Registration};

/// For one topic. Past this many, they are all asked for again.
const MAX_SCHEMAS: usize = 10_000;

pub(super) struct OutputSchemas {
    shared: KeyedSchemas,
    /// By output topic, and then by the schema that the input was written with.
    known: HashMap<String, HashMap<SchemaRef, Registered>>,
}

impl OutputSchemas {
    pub(super) fn new(shared: KeyedSchemas) -> Self {
        Self {
            shared,
            known: HashMap::new(),
        }
    }

    /// The schema in `topic` of the message's keyed row. `None` while it is on its way.
    #[inline]
    pub(super) fn of(&mut self, message: &Message<'_>, topic: &str) -> Option<Registration> {
        let header = message.headers.last(SCHEMA_ID_HEADER);
        let writer = match framing::unframe(message.value.unwrap_or_default(), header) {
            Ok((writer, _)) => writer,
            Err(error) => return Some(Err(error.to_string())),
        };
        if let Some(schema) = self.known.get(topic).and_then(|known| known.get(&writer)) {
            return Some(Ok(*schema));
        }
        let registration = self.shared.lookup(topic, writer)?;
        Some(registration.inspect(|schema| {
            let known = self.known.entry(topic.into()).or_default();
            if known.len() == MAX_SCHEMAS {
                known.clear();
            }
            known.insert(writer, *schema);
        }))
    }
}
