//! The binary's allocator. Most allocations are librdkafka's, and this replaces its `malloc` too.

#[cfg(feature = "jemalloc")]
#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

/// jemalloc's options, which `MALLOC_CONF` overrides. Huge pages reduce TLB misses on queued
/// records. Few arenas keep the pages' memory cost from growing with the number of cores.
#[cfg(all(feature = "jemalloc", target_os = "linux"))]
#[allow(unsafe_code, reason = "jemalloc finds this symbol by its name")]
#[unsafe(export_name = "malloc_conf")]
#[used]
static OPTIONS: &[u8; 21] = b"thp:always,narenas:2\0";
