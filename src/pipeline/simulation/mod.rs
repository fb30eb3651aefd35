//! Drives the real worker, from a seed, against a model of Kafka.
//!
//! Everything runs on one thread and a virtual clock, so a seed always gives the same run. A storm
//! of faults is followed by a calm, in which the workers must catch up and then stop cleanly.
//!
//! Each module imports only those before it: `model` holds the data, `cluster` changes it as Kafka
//! would, `clients` offers it to a worker, `instance` runs workers, `scenario` runs instances, and
//! `seeds` runs scenarios.

mod clients;
mod cluster;
mod instance;
mod model;
mod scenario;
mod seeds;
mod settings;
