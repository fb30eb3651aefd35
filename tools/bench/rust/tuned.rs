//! The benchmark's copy loop, with lakekey's own allocator and client settings.

mod copy;
mod job;

use clap::Parser;
use lakekey_core::java::properties;

#[cfg(feature = "jemalloc")]
#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

#[derive(Parser)]
enum Peer {
    /// Copy records, adding two constant headers.
    Copy {
        #[command(flatten)]
        job: job::Job,
        /// Of the output.
        #[arg(long)]
        partitions: u32,
    },
}

fn main() -> job::Outcome {
    let Peer::Copy { job, partitions } = Peer::parse();
    let consumer = properties::parse(include_str!(
        "../../../src/kafka/tuning/consumer.properties"
    ))?;
    let producer = properties::parse(include_str!(
        "../../../src/kafka/tuning/producer.properties"
    ))?;
    let consumer = job.consumer(&borrowed(&consumer));
    let mut producer = job.producer(&borrowed(&producer));
    // This is the queue length that lakekey uses.
    let queue_length = 1000 * partitions.clamp(20, 100);
    producer.set("queue.buffering.max.messages", queue_length.to_string());
    copy::run(&job, &consumer, &producer)
}

fn borrowed(properties: &[(String, String)]) -> Vec<(&str, &str)> {
    properties
        .iter()
        .map(|(name, value)| (&**name, &**value))
        .collect()
}
