//! Keeps what is compiled for each schema.

use std::hash::Hash;
use std::num::NonZeroUsize;
use std::ops::{Deref, DerefMut};

use lru::LruCache;

/// A topic usually has a handful of schemas. Past this many, the least recently used is evicted.
const MAX_CACHED: NonZeroUsize = NonZeroUsize::new(4096).unwrap();

pub(super) struct SchemaCache<K, V>(LruCache<K, V, foldhash::fast::RandomState>);

impl<K: Hash + Eq, V> Default for SchemaCache<K, V> {
    fn default() -> Self {
        let mut cache = LruCache::unbounded_with_hasher(Default::default());
        cache.resize(MAX_CACHED);
        Self(cache)
    }
}

impl<K, V> Deref for SchemaCache<K, V> {
    type Target = LruCache<K, V, foldhash::fast::RandomState>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<K, V> DerefMut for SchemaCache<K, V> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}
