//! What the records' bytes say when the registry cannot be asked, perhaps for being another kind.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use lakekey_core::framing::{Framing, Part};

use super::Checklist;
use crate::error::Error;
use crate::kafka::{Cluster, InputRecord, Scan};

const SAMPLE: i64 = 50;

pub(super) fn check(
    list: &mut Checklist,
    cluster: &Cluster,
    inputs: &[String],
    group: &str,
    framing: Framing,
) {
    for topic in inputs {
        let (mut total, mut faults) = (0, BTreeMap::<String, u32>::new());
        let read =
            Scan::of_topics(cluster, std::slice::from_ref(topic), group).and_then(|mut scan| {
                scan.keep_newest(SAMPLE);
                scan.for_each(|record| {
                    let message = record.message(record.origin(topic));
                    if let Some(value) = message.value {
                        let fault = (framing.unframe(value, message.headers, Part::Value))
                            .map_or_else(Some, |framed| framing.doubt(&framed, message.headers));
                        fault.inspect(|fault| *faults.entry(fault.to_string()).or_default() += 1);
                        total += 1;
                    }
                    ControlFlow::<()>::Continue(())
                })
            });
        let commonest = faults.into_iter().max_by_key(|(_, count)| *count);
        if let Some((fault, count)) = commonest.filter(|(_, n)| read.is_ok() && 2 * n > total) {
            let why = format!("{topic}: in {count} of the newest {total} records, {fault}");
            list.fail("records", Error::Failed(why));
        }
    }
}
