//! Reports as text for a terminal.

pub(super) mod audit;
pub(super) mod checklist;
pub(super) mod cure;
pub(super) mod dead_letters;
pub(super) mod demo;
pub(super) mod init;
pub(super) mod layout;
pub(super) mod repair;
pub(super) mod run_summary;
pub(super) mod status;
