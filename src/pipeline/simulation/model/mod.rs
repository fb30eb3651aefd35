//! The model's data. `world` holds all of it.

pub mod faults;
pub mod group;
pub mod input;
pub mod oracle;
pub mod output;
pub mod replay;
pub mod session;
pub mod state;
pub mod table;
pub mod transactions;
pub mod world;
