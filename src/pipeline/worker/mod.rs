//! A worker: one consumer and one producer on one thread.

pub(super) mod budget;
pub(super) mod carryover;
pub(super) mod commit;
pub(super) mod dispatch;
pub(super) mod event_loop;
pub(super) mod findings;
pub(super) mod input;
pub(super) mod lags;
pub(super) mod ledger;
pub(super) mod offset_order;
pub(super) mod output;
pub(super) mod output_schemas;
pub(super) mod permits;
pub(super) mod schema_cache;
pub(super) mod status;
pub(super) mod tracker;
pub(super) mod wait;
