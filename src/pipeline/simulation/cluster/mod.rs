//! The model's behaviour, as methods of the `World`.
//!
//! Each file calls only those before it: `checks`, `input`, `group`, `transactions`, `produce`,
//! `replay`, `step`.

mod checks;
mod group;
mod input;
mod produce;
mod replay;
mod step;
mod transactions;
