//! Notices an input topic that was deleted and created again. librdkafka does not: it reads on in
//! the new topic from the old one's offsets.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use crate::error::Error;
use crate::halt::RESUME_HINT;
use crate::kafka::TopicId;

/// The id of each input topic as this run first saw it. Every commit carries it.
#[derive(Default)]
pub(crate) struct TopicIds {
    known: Mutex<BTreeMap<String, TopicId>>,
}

impl TopicIds {
    pub fn get(&self, topic: &str) -> Option<TopicId> {
        self.known.lock().get(topic).cloned()
    }

    /// Fails if the brokers, or a committed offset, give another id than the one first seen.
    pub fn confirm(&self, topic: &str, id: &TopicId) -> Result<(), Error> {
        if self
            .known
            .lock()
            .entry(topic.into())
            .or_insert_with(|| id.clone())
            == id
        {
            return Ok(());
        }
        Err(Error::Failed(format!(
            "{}. {RESUME_HINT}",
            replaced_topic(topic)
        )))
    }
}

pub(crate) fn replaced_topic(topic: &str) -> String {
    format!(
        "the topic {topic} was deleted and created again, so the group's offsets would skip its \
         first records, unless they are reset --to-earliest"
    )
}
