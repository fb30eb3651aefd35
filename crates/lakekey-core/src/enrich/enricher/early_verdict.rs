//! The verdicts that end a record's steps early. They borrow nothing, so `?` can return them.

use std::sync::Arc;

use crate::avro::Schema;
use crate::enrich::message::Lookup;
use crate::enrich::rejection::Rejection;
use crate::enrich::verdict::{DropReason, Stop, Verdict};

pub(super) enum EarlyVerdict {
    Pending,
    Dropped(DropReason),
    Rejected(Rejection),
    Stop(Stop),
}

impl From<Rejection> for EarlyVerdict {
    fn from(rejection: Rejection) -> Self {
        Self::Rejected(rejection)
    }
}

impl From<EarlyVerdict> for Verdict<'_> {
    fn from(early: EarlyVerdict) -> Self {
        match early {
            EarlyVerdict::Pending => Self::Pending,
            EarlyVerdict::Dropped(reason) => reason.into(),
            EarlyVerdict::Rejected(rejection) => rejection.into(),
            EarlyVerdict::Stop(stop) => Self::Stop(stop),
        }
    }
}

/// The schema, or the verdict on a record that needs it.
pub(super) fn ready(lookup: Lookup<Arc<Schema>>) -> Result<Arc<Schema>, EarlyVerdict> {
    match lookup {
        Lookup::Ready(schema) => Ok(schema),
        Lookup::Pending => Err(EarlyVerdict::Pending),
        Lookup::Rejected(rejection) => Err(rejection.into()),
    }
}
