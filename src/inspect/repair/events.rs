//! Events of the input that a repair keeps: those to send again, and one that shows their form.

use std::collections::HashMap;
use std::ffi::CStr;

use indicatif::ProgressBar;
use lakekey_core::enrich::{Enricher, Message, Observed};
use lakekey_core::table::Origin;

use crate::error::Error;
use crate::inspect::audit::SourceInput;

/// An event is looked for among this many of the newest records.
const SAMPLE: i64 = 1000;

pub(super) struct KeptEvent {
    topic: String,
    partition: i32,
    offset: i64,
    key: Option<Vec<u8>>,
    value: Option<Vec<u8>>,
    /// Only those that name the value's schema.
    headers: Vec<(&'static CStr, Vec<u8>)>,
}

impl KeptEvent {
    fn of(input: &SourceInput, message: &Message<'_>) -> Self {
        let names = input.rules.settings().framing.value_headers().iter();
        Self {
            topic: message.origin.topic.into(),
            partition: message.origin.partition,
            offset: message.origin.offset,
            key: message.key.map(Vec::from),
            value: message.value.map(Vec::from),
            headers: names
                .filter_map(|name| Some((*name, message.headers.last(name)?.into())))
                .collect(),
        }
    }

    pub(super) fn message(&self) -> Message<'_> {
        Message {
            origin: Origin {
                topic: &self.topic,
                partition: self.partition,
                offset: self.offset,
            },
            key: self.key.as_deref(),
            value: self.value.as_deref(),
            timestamp_ms: None,
            headers: &self.headers,
        }
    }

    pub(super) fn size(&self) -> usize {
        self.value.as_ref().map_or(0, Vec::len)
    }
}

/// The newest upsert, or else a value that holds no row.
pub(super) fn template(input: &SourceInput) -> Result<KeptEvent, Error> {
    let mut scan = input.scan(&input.partitions)?;
    scan.keep_newest(SAMPLE);
    let mut enricher = Enricher::new(input.rules.clone());
    let mut newest = None;
    let is_upsert = |seen: Observed<'_>| matches!(seen, Observed::Event(event) if !event.is_delete);
    input.messages(scan, &ProgressBar::hidden(), |message| {
        let is_newer = newest
            .as_ref()
            .is_none_or(|(at, _)| *at <= message.timestamp_ms);
        if is_newer && input.observe(&mut enricher, message, is_upsert)? {
            newest = Some((message.timestamp_ms, KeptEvent::of(input, message)));
        }
        Ok(())
    })?;
    if let Some((_, event)) = newest {
        return Ok(event);
    }
    let topic = &input.topics[0];
    let settings = input.rules.settings();
    let value = match settings.is_json() {
        true => Some(b"{}".into()),
        false => {
            let latest = input.registry.latest(&input.registry.value_subject(topic));
            let latest = latest.map_err(Error::Failed)?;
            latest.and_then(|(id, schema)| settings.blank_value(id, &schema))
        }
    };
    Ok(KeptEvent {
        topic: topic.clone(),
        partition: 0,
        offset: 0,
        key: None,
        value,
        headers: Vec::new(),
    })
}

/// An input's index and an offset.
pub(super) type EventPlace = (usize, i64);

/// Reads the wanted events, until they take `max_bytes`. Retention may have removed some meanwhile.
pub(super) fn fetch(
    input: &SourceInput,
    wanted: impl Iterator<Item = EventPlace>,
    mut max_bytes: usize,
    progress: &ProgressBar,
) -> Result<HashMap<EventPlace, KeptEvent>, Error> {
    let mut events: HashMap<_, Option<KeptEvent>> = wanted.map(|place| (place, None)).collect();
    let mut scan = input.scan(&input.partitions)?;
    for (index, partition) in input.partitions.iter().enumerate() {
        let offsets = || {
            events
                .keys()
                .filter(|(of, _)| *of == index)
                .map(|(_, offset)| *offset)
        };
        scan.skip_to(partition, offsets().min().unwrap_or(0));
        scan.stop_at(partition, offsets().max().map_or(0, |last| last + 1));
    }
    input.messages(scan, progress, |message| {
        let place = input
            .index_of(message)
            .map(|index| (index, message.origin.offset));
        if let Some(slot) = place
            .and_then(|place| events.get_mut(&place))
            .filter(|_| max_bytes > 0)
        {
            max_bytes = max_bytes.saturating_sub(slot.insert(KeptEvent::of(input, message)).size());
        }
        Ok(())
    })?;
    Ok(events
        .into_iter()
        .filter_map(|(place, event)| Some((place, event?)))
        .collect())
}
