//! One module for each subcommand, with its arguments and its output.

pub(super) mod audit;
pub(super) mod check;
pub(super) mod checkpoint;
mod comparison;
pub(super) mod contract;
pub(super) mod demo;
pub(super) mod dlq;
pub(super) mod health;
pub(super) mod init;
pub(super) mod keys;
pub(super) mod repair;
pub(super) mod resume;
pub(super) mod run;
pub(super) mod sample;
pub(super) mod sample_registry;
pub(super) mod status;
pub(super) mod writer_config;
