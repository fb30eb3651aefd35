//! The reasons for which a pipeline refuses to run until an operator calls `lakekey resume`.

use lakekey_core::text::{counted, printable};

use super::group::{GroupState, TopicState};
use crate::contract::state::{Progress, Reader};
use crate::error::Error;
use crate::halt::{Halt, HaltCause, RESUME_HINT};
use crate::kafka::{Offsets, checkpoint};
use crate::pipeline::worker::input::{replaced_topic, shared_group};

pub(super) struct Blocker {
    pub topic: String,
    pub kind: BlockerKind,
}

pub(super) enum BlockerKind {
    /// The group's offsets belong to a pipeline with this other output.
    OtherOutput(String),
    Collision {
        other: Reader,
        why: String,
    },
    /// The topic was deleted and created again, and the group's offsets are from the old one.
    TopicReplaced,
    /// The topic was created again between two runs, and the record keys are made of offsets.
    ReusedKeys,
    /// The brokers have forgotten the offsets, and the stored copy is old or missing.
    OffsetsExpired(Option<Progress>),
    StartChanged {
        old: String,
        new: String,
    },
    /// Retention has moved the log's start to these offsets, past the group's.
    RecordsLost {
        starts: Offsets,
        count: u64,
    },
    Halt(Halt),
}

impl Blocker {
    pub(super) fn topic_in<'g>(&self, group: &'g GroupState) -> &'g TopicState {
        let topic = group.topics.iter().find(|topic| topic.name == self.topic);
        topic.expect("a blocker is about one of the group's topics")
    }

    pub(super) fn error(&self) -> Error {
        let message = format!("{}. {RESUME_HINT}", self.cause());
        match self.kind {
            BlockerKind::OtherOutput(_)
            | BlockerKind::Collision { .. }
            | BlockerKind::StartChanged { .. } => Error::Conflict(message),
            _ => Error::Failed(message),
        }
    }

    pub(super) fn cause(&self) -> String {
        let topic = &self.topic;
        match &self.kind {
            BlockerKind::OtherOutput(output) => shared_group(topic, &printable(output, 300)),
            BlockerKind::Collision { why, .. } => printable(why, 1000),
            BlockerKind::TopicReplaced => replaced_topic(topic),
            BlockerKind::ReusedKeys => format!(
                "the topic {topic} was deleted and created again, and surrogate_key would give its \
                 records the keys of older rows"
            ),
            BlockerKind::OffsetsExpired(Some(_)) => format!(
                "the brokers have forgotten the group's offsets in {topic}, and its last run did \
                 not end by storing them"
            ),
            BlockerKind::OffsetsExpired(None) => format!(
                "the group has no offsets in {topic}, although a pipeline has run before; the \
                 brokers forget those of an idle group, and it would start over"
            ),
            BlockerKind::StartChanged { old, new } => format!(
                "[input] start has changed from {} to {new}, but the group has offsets in {topic}",
                printable(old, 300)
            ),
            BlockerKind::RecordsLost { count, .. } => format!(
                "records were lost: the broker deleted {} of {topic} before they were read",
                counted(*count, "offset")
            ),
            BlockerKind::Halt(halt) => printable(&halt.to_string(), 3000),
        }
    }

    /// What going on means, in full sentences.
    pub(super) fn consequence(&self) -> String {
        let topic = &self.topic;
        match &self.kind {
            BlockerKind::OtherOutput(output) => format!(
                "The group now belongs to this pipeline, which goes on from its offsets. Earlier \
                 records are only in {}, and that pipeline no longer runs in this group.",
                printable(output, 300)
            ),
            BlockerKind::Collision { other, .. } => format!(
                "The pipeline of the group {} is taken to be gone for good. If it is started again, \
                 it is the one that stops.",
                printable(&other.group, 300)
            ),
            BlockerKind::TopicReplaced => format!(
                "The next run reads the new {topic} from its start. Whatever was unread in the old \
                 one is not in the table."
            ),
            BlockerKind::ReusedKeys => {
                "New records overwrite the rows that have their offsets. To keep \
                                 those rows, write to a new table first."
                    .into()
            }
            BlockerKind::OffsetsExpired(Some(progress)) => format!(
                "The next run goes on from the offsets of {}, and writes again what was delivered \
                 since. An upsert absorbs that, and a table that appends does not.",
                printable(&progress.noted_at, 40)
            ),
            BlockerKind::OffsetsExpired(None) => format!(
                "The next run reads {topic} from its oldest record, and writes again what was \
                 delivered before. To begin elsewhere, set the group's offsets first."
            ),
            BlockerKind::StartChanged { new, .. } => format!(
                "The next run begins at {new}. It writes again what it has delivered from there \
                 on, and leaves out what is unread before."
            ),
            BlockerKind::RecordsLost { starts, .. } => format!(
                "The next run goes on from {}. The lost changes are not in the table, so have the \
                 source send its rows again, as Debezium's incremental snapshot does.",
                checkpoint::format(starts).join(" and ")
            ),
            BlockerKind::Halt(halt) => halt_consequence(&halt.cause).into(),
        }
    }
}

fn halt_consequence(cause: &HaltCause) -> &'static str {
    match cause {
        HaltCause::BadRecord => {
            "The next run passes this one record. It becomes a dead letter if it can, and is \
             otherwise left out of the table."
        }
        HaltCause::Breaker => {
            "Every bad record that is now in the input becomes a dead letter, however many there \
             are. The breaker counts again for those that come later."
        }
        HaltCause::Truncate => {
            "The next run passes this truncate, and the table keeps its rows. To remove them, let \
             the writer finish the output and empty the table before that run. Rows that came \
             after the truncate through other partitions then need a snapshot."
        }
        HaltCause::Repartitioned => {
            "Every partition then starts from what all of them have known. Replay the waiting dead \
             letters first. If a key has unread events in its old partition and in its new one, \
             its row can end in two paths, which `lakekey audit --table` shows."
        }
        HaltCause::LostState => {
            "The state begins again, from the rows of [hudi] table and from what the input still \
             has. Set that table first. Without it, a row with no recent event is unknown, so a move \
             leaves its old copy, and a delete by key becomes a dead letter."
        }
        HaltCause::SchemaChange(_) => {
            "The next run delivers rows of the new schema as they are. Rewrite the table's stored \
             rows to match it, or send this input to a new table instead."
        }
    }
}
