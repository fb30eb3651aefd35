//! Checks the records' framing when the registry fails, since the wrong `kind` may be configured.

use std::collections::BTreeMap;

use lakekey_core::framing::{Framing, Part};

use super::findings::{Checklist, Subject};
use crate::error::Error;
use crate::scan::{Extent, TopicSampler};

const SAMPLE: Extent = Extent::Newest(50);

pub(super) fn check(
    list: &mut Checklist,
    sampler: &TopicSampler<'_>,
    inputs: &[String],
    framing: Framing,
) {
    for topic in inputs {
        let mut total = 0;
        let mut faults = BTreeMap::<String, u32>::new();
        let read = sampler.messages(topic, SAMPLE, |message| {
            let Some(value) = message.value else {
                return;
            };
            total += 1;
            let fault = match framing.unframe(value, message.headers, Part::Value) {
                Ok(framed) => framing.suspected_framing(&framed, message.headers),
                Err(fault) => Some(fault),
            };
            if let Some(fault) = fault {
                *faults.entry(fault.to_string()).or_default() += 1;
            }
        });
        if read.is_ok()
            && let Some((fault, count)) = faults.into_iter().max_by_key(|(_, count)| *count)
            && 2 * count > total
        {
            let why = format!("{topic}: in {count} of the newest {total} records, {fault}");
            list.fail(Subject::Records, Error::Failed(why));
        }
    }
}
