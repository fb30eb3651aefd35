//! Text that comes from people or goes to them: decoding their files, and wording messages.

mod decode;
mod display;

pub use decode::{decode, decoding_reader};
pub(crate) use display::edit_distances;
pub use display::{counted, grouped, is_unprintable, nearest, percent, printable, table};
