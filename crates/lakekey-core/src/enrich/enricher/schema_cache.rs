//! Keeps what is compiled for each schema, in bounded memory.

use std::convert::Infallible;
use std::hash::Hash;

use lru::LruCache;

use crate::avro::Schema;

/// A topic usually has a handful of schemas. Past this much, the least recently used is evicted.
const MAX_BYTES: usize = 64 << 20;
/// What is compiled for the smallest schema.
const ENTRY_BYTES: usize = 2048;

pub(super) trait Compiled {
    fn schema(&self) -> &Schema;
}

pub(super) struct SchemaCache<K, V> {
    entries: LruCache<K, V, foldhash::fast::RandomState>,
    bytes: usize,
}

/// An entry keeps its schema alive, and has plans that grow with it.
fn bytes_of(entry: &impl Compiled) -> usize {
    ENTRY_BYTES + 2 * entry.schema().bytes()
}

impl<K: Hash + Eq, V> Default for SchemaCache<K, V> {
    fn default() -> Self {
        Self {
            entries: LruCache::unbounded_with_hasher(Default::default()),
            bytes: 0,
        }
    }
}

impl<K: Hash + Eq, V: Compiled> SchemaCache<K, V> {
    #[inline]
    pub(super) fn try_get_or_insert<E>(
        &mut self,
        key: K,
        compile: impl FnOnce() -> Result<V, E>,
    ) -> Result<&V, E> {
        if self.bytes > MAX_BYTES {
            self.shrink();
        }
        let bytes = &mut self.bytes;
        let compile = || compile().inspect(|entry| *bytes += bytes_of(entry));
        self.entries.try_get_or_insert(key, compile)
    }

    pub(super) fn get_or_insert(&mut self, key: K, compile: impl FnOnce() -> V) -> &V {
        let Ok(entry) = self.try_get_or_insert(key, || Ok::<_, Infallible>(compile()));
        entry
    }

    pub(super) fn get(&mut self, key: &K) -> Option<&V> {
        self.entries.get(key)
    }

    pub(super) fn peek(&self, key: &K) -> Option<&V> {
        self.entries.peek(key)
    }

    #[inline]
    pub(super) fn peek_mut(&mut self, key: &K) -> Option<&mut V> {
        self.entries.peek_mut(key)
    }

    /// The most recently used comes first.
    pub(super) fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.entries.iter()
    }

    pub(super) fn pop(&mut self, key: &K) {
        self.bytes -= self.entries.pop(key).map_or(0, |entry| bytes_of(&entry));
    }

    #[cold]
    fn shrink(&mut self) {
        while self.bytes > MAX_BYTES
            && self.entries.len() > 1
            && let Some((_, entry)) = self.entries.pop_lru()
        {
            self.bytes -= bytes_of(&entry);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Compiled for &Schema {
        fn schema(&self) -> &Schema {
            self
        }
    }

    #[test]
    fn it_holds_fewer_wide_schemas_than_narrow_ones() {
        let kept = |columns: usize| {
            let fields = (0..columns).map(|n| format!(r#"{{"name": "c{n}", "type": "int"}}"#));
            let fields = Vec::from_iter(fields).join(",");
            let text = format!(r#"{{"type": "record", "name": "R", "fields": [{fields}]}}"#);
            let schema = Schema::parse(&text, &[]).unwrap();
            let mut cache = SchemaCache::default();
            for id in 0..500 {
                cache.get_or_insert(id, || &schema);
            }
            assert!(cache.peek(&499).is_some());
            cache.iter().count()
        };
        assert_eq!(kept(5), 500);
        assert!((10..100).contains(&kept(2000)));
    }
}
