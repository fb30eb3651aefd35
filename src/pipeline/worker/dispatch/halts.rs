//! The errors with which a run stops at a record.

use lakekey_core::enrich::Stop;
use lakekey_core::table::Origin;
use lakekey_core::text::printable;

use crate::error::Error;
use crate::halt::{Halt, HaltCause};

#[cold]
pub(super) fn halt(origin: Origin<'_>, why: String, cause: HaltCause) -> Error {
    Error::Halted(Box::new(Halt {
        topic: origin.topic.into(),
        partition: origin.partition,
        offset: origin.offset,
        why,
        cause,
    }))
}

#[cold]
pub(super) fn halt_for(origin: Origin<'_>, stop: Stop) -> Error {
    match stop {
        Stop::Truncate => {
            let why = "the source's table was truncated, and no event can tell the writer to \
                       remove the rows; [input] truncates = \"ignore\" keeps them";
            halt(origin, why.into(), HaltCause::Truncate)
        }
        Stop::SchemaChange { harms, accepted } => {
            let why = format!("in its schema {}", printable(&harms.join("; and "), 2000));
            halt(origin, why, HaltCause::SchemaChange(*accepted))
        }
        Stop::UnnamedWriter(question) => Error::Usage(format!(
            "{}[{}]@{}: {question}",
            origin.topic, origin.partition, origin.offset
        )),
    }
}
