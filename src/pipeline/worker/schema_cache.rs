//! What a worker needs of the registry. It is a trait so that the simulation can mock it.

use lakekey_core::enrich::{NamedSchema, Schemas};

use crate::registry::Registry;

/// A cache of schemas whose registry may be unreachable for a while.
pub(crate) trait SchemaCache: Schemas {
    /// Why a schema is pending, if the cause is an outage.
    fn outage(&self) -> Option<String>;

    /// Whether some id is in its grace period: the registry does not know it, and will be asked
    /// again.
    fn has_ids_in_grace(&self) -> bool;

    /// Starts fetching a schema that a later record needs.
    fn prefetch_schema(&self, schema: NamedSchema<'_>);

    /// What the user has to configure before some schema of this topic can be used.
    fn ambiguity(&self, _topic: &str) -> Option<String> {
        None
    }
}

impl SchemaCache for Registry {
    fn outage(&self) -> Option<String> {
        Self::outage(self)
    }

    fn has_ids_in_grace(&self) -> bool {
        Self::has_ids_in_grace(self)
    }

    fn prefetch_schema(&self, schema: NamedSchema<'_>) {
        Self::prefetch_schema(self, schema);
    }

    fn ambiguity(&self, topic: &str) -> Option<String> {
        Self::ambiguity(self, topic)
    }
}
