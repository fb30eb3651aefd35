//! Corrects values that are null or implausible, by the rules of `[mend.FIELD]`.
//!
//! It runs before the other steps, because a bad value need not get its record rejected: a null may
//! go to the default partition, and an ordering time in seconds would just lose to its row.

pub(super) mod mender;
pub(super) mod splice;
pub(super) mod time;
