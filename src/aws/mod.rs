//! AWS credentials, regions and request signatures, for Glue, MSK and S3.

mod credentials;
mod region;
mod signing;

pub(crate) use credentials::{Account, ca_bundle};
pub(crate) use region::{configured_region, region_of};
pub(crate) use signing::{presign, sign};
