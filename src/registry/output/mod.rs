//! Registers schemas under the subjects of output topics.

mod keyed;
mod originals;
mod registrar;
mod version_order;

pub(super) use keyed::Registrations;
pub(crate) use keyed::{Compatibility, KeyedSchemas, Registration};
pub(crate) use originals::OriginalSchemas;
