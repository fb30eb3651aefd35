//! The model's behaviour, as methods of the `World`.
//!
//! Each file calls only those before it: `checks`, `input`, `group`, `transactions`, `produce`,
//! `replay`, `step`.

mod checks;
mod group;
mod input;
mod produce;
mod replay;
mod state;
mod step;
mod table;
mod transactions;
