//! One worker's memory of the schemas that its keyed rows are written with.

use std::collections::HashMap;

use lakekey_core::enrich::{Message, Named};
use lakekey_core::framing::{Framing, Part, SchemaRef};

use crate::registry::{KeyedSchemas, Registration};

/// For one topic. Past this many, they are all asked for again.
const MAX_SCHEMAS: usize = 10_000;

/// By the id that the input was written with, and then by input topic.
type OfTopic = HashMap<SchemaRef, Vec<(String, SchemaRef)>>;

pub(super) struct OutputSchemas {
    shared: KeyedSchemas,
    framing: Framing,
    /// By output topic.
    known: HashMap<String, OfTopic>,
}

impl OutputSchemas {
    pub(super) fn new(shared: KeyedSchemas, framing: Framing) -> Self {
        Self {
            shared,
            framing,
            known: HashMap::new(),
        }
    }

    /// The schema in `output` of the message's keyed row. `None` while it is on its way.
    #[inline]
    pub(super) fn of(&mut self, message: &Message<'_>, output: &str) -> Option<Registration> {
        let (value, part) = (message.value.unwrap_or_default(), Part::Value);
        let (id, topic) = match self.framing.unframe(value, message.headers, part) {
            Ok(framed) => (framed.id, message.origin.topic),
            Err(error) => return Some(Err(error.to_string())),
        };
        let by_input = self.known.get(output).and_then(|known| known.get(&id));
        if let Some((_, schema)) = by_input
            .into_iter()
            .flatten()
            .find(|known| known.0 == topic)
        {
            return Some(Ok(*schema));
        }
        let registration = self.shared.lookup(output, Named { id, topic, part })?;
        Some(registration.inspect(|schema| {
            let known = self.known.entry(output.into()).or_default();
            if known.len() == MAX_SCHEMAS {
                known.clear();
            }
            known.entry(id).or_default().push((topic.into(), *schema));
        }))
    }
}
