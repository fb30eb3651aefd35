//! A mock schema registry.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use lakekey_core::avro::Schema;
use lakekey_core::enrich::{Lookup, NamedSchema, Schemas};
use lakekey_core::framing::SchemaRef;

use crate::pipeline::simulation::model::input::SCHEMA;
use crate::pipeline::simulation::model::world::SharedWorld;
use crate::pipeline::worker::schema_cache::SchemaCache;

/// The enricher caches schemas, so an outage delays only records with a new id.
pub struct MockRegistry(pub SharedWorld);

impl Schemas for MockRegistry {
    fn lookup(&self, _: NamedSchema<'_>) -> Lookup<Arc<Schema>> {
        static PARSED: LazyLock<Arc<Schema>> =
            LazyLock::new(|| Schema::parse(SCHEMA, &[]).unwrap().into());
        if self.outage().is_none() {
            return Lookup::Ready(PARSED.clone());
        }
        self.0.borrow_mut().time += Duration::from_millis(50);
        Lookup::Pending
    }

    fn newest(&self, _: &str, _: SchemaRef) -> Option<Arc<Schema>> {
        unreachable!("the simulation reads with the writer's schema")
    }
}

impl SchemaCache for MockRegistry {
    fn outage(&self) -> Option<String> {
        let world = self.0.borrow();
        (world.time < world.registry_down_until).then(|| "the registry is down".into())
    }

    fn has_ids_in_grace(&self) -> bool {
        false
    }

    fn prefetch_schema(&self, _: NamedSchema<'_>) {}
}
