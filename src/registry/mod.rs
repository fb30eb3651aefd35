//! The client for schema registries.
//!
//! - [`Registry`] is what the rest of the program uses.
//! - `lookup/` finds and caches the input's schemas, and `output/` registers the output's.
//! - `confluent/`, `apicurio/` and `glue/` each implement `SchemaSource` on top of `http/`.
//!
//! A record is rejected only if its schema is unusable, or if the registry itself still says
//! "schema not found" after a grace period. Every other failure is an outage: the lookup stays
//! pending, the fetch is retried, and the failure is not cached.

mod absent;
mod address;
mod apicurio;
mod backend;
mod client;
mod confluent;
mod error;
mod glue;
mod http;
mod lookup;
mod output;
mod references;
mod retry_cache;
mod schema_text;
mod settings;
mod source;
mod subject;
#[cfg(test)]
mod tests;

pub(crate) use address::{Address, Login, split_login};
pub(crate) use client::Registry;
pub(crate) use lookup::no_reader_schema;
pub(crate) use output::{Compatibility, KeyedSchemas, OriginalSchemas, Registration};
pub(crate) use settings::{OAuthSettings, RegistrySettings};
pub(crate) use subject::value_subject;
