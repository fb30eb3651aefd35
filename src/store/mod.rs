//! What lakekey and the lake keep: contracts in Kafka, and a table's own files.

pub(crate) mod claims;
pub(crate) mod contract;
pub(crate) mod lake;
pub(crate) mod starts;
pub(crate) mod table_files;
