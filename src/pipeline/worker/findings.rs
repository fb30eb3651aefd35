//! Warns of what a schema means for the keys, once for the whole pipeline.

use std::num::NonZeroUsize;

use lakekey_core::enrich::SchemaFinding;
use lakekey_core::framing::SchemaRef;
use lakekey_core::text::printable;
use lru::LruCache;
use parking_lot::Mutex;

/// Past this many, the oldest warning may be given again.
const REMEMBERED: NonZeroUsize = NonZeroUsize::new(200_000).unwrap();

/// The warnings that were given, each by its schema and a checksum of its text.
pub(crate) struct Findings(Mutex<LruCache<(Option<SchemaRef>, u32), ()>>);

impl Default for Findings {
    fn default() -> Self {
        Self(Mutex::new(LruCache::sparse(REMEMBERED)))
    }
}

impl Findings {
    pub(crate) fn report(&self, findings: Vec<SchemaFinding>) {
        for SchemaFinding { id, message, .. } in findings {
            let checksum = crc32fast::hash(message.as_bytes());
            if self.0.lock().put((id, checksum), ()).is_none() {
                let source = id.map_or("JSON".into(), |id| format!("schema {id}"));
                tracing::warn!("{source}: {}", printable(&message, 500));
            }
        }
    }
}
