//! Connects to the object store that a URL's scheme names.

use std::sync::Arc;
use std::time::Duration;

use object_store::azure::MicrosoftAzureBuilder;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::{ObjectStore, RetryConfig};

use super::s3;

/// `bucket` is a URL such as `s3://lake`.
pub(super) fn connect(bucket: &str) -> Result<Arc<dyn ObjectStore>, String> {
    // The default retries for three minutes, which is too long for a command.
    let retry = RetryConfig {
        max_retries: 5,
        retry_timeout: Duration::from_secs(10),
        ..RetryConfig::default()
    };
    let store = match bucket.split_once("://").unwrap_or_default() {
        ("s3" | "s3a" | "s3n", name) => s3::connect(name, retry),
        ("gs", _) => GoogleCloudStorageBuilder::from_env()
            .with_url(bucket)
            .with_retry(retry)
            .build()
            .map(|store| Arc::new(store) as _),
        ("abfs" | "abfss" | "az", _) => MicrosoftAzureBuilder::from_env()
            .with_url(bucket)
            .with_retry(retry)
            .build()
            .map(|store| Arc::new(store) as _),
        _ => {
            return Err(
                "only local files and s3://, gs:// and abfss:// addresses are read, \
                        so copy it here"
                    .into(),
            );
        }
    };
    store.map_err(|error| match error.to_string() {
        why if why.contains("external_account") => {
            "Google's `external_account` credentials are not \
            supported; give a service account's key, or run under the machine's own account"
                .into()
        }
        why => why,
    })
}
