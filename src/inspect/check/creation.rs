//! Asks the brokers whether a run may create a topic that it lacks.

use lakekey_core::text::counted;

use super::findings::{Checklist, Subject};
use crate::error::Error;
use crate::kafka::{Admin, Creation, NewTopic, REQUEST_TIMEOUT};

/// Creates nothing. Returns whether a run may.
pub(super) fn check(
    list: &mut Checklist,
    subject: Subject,
    admin: &Admin,
    topic: &NewTopic<'_>,
) -> bool {
    let name = topic.name;
    let why = match admin.try_creating(topic, REQUEST_TIMEOUT) {
        Creation::Exists => {
            let partitions = counted(topic.partitions.unwrap_or(1).into(), "partition");
            list.pass(subject, &format!("a run creates {name}, with {partitions}"));
            return true;
        }
        Creation::Refused(why) => why,
        Creation::Failed(error) => error.to_string(),
    };
    list.fail(
        subject,
        Error::Failed(format!("{name} does not exist, and {why}")),
    );
    list.command(subject, topic.command(admin));
    false
}
