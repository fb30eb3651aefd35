//! S3, with the same credentials as Glue and MSK.

use std::fmt;
use std::sync::Arc;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key, AwsCredential};
use object_store::{CredentialProvider, ObjectStore, RetryConfig};

use crate::aws::{self, Account};

pub(super) fn connect(
    bucket: &str,
    retry: RetryConfig,
) -> object_store::Result<Arc<dyn ObjectStore>> {
    let region = aws::configured_region().unwrap_or_else(|| "us-east-1".into());
    let mut builder = AmazonS3Builder::from_env();
    let endpoint = builder
        .get_config_value(&Key::S3Endpoint)
        .or_else(|| builder.get_config_value(&Key::Endpoint));
    if endpoint.is_some_and(|url| url.starts_with("http://")) {
        builder = builder.with_allow_http(true);
    }
    let store = builder
        .with_bucket_name(bucket)
        .with_retry(retry)
        .with_credentials(Arc::new(AccountCredentials(Account::in_region(&region))))
        .with_region(region);
    Ok(Arc::new(store.build()?))
}

/// Replaces object_store's provider, which reads no profile and ignores
/// `AWS_EC2_METADATA_DISABLED`.
struct AccountCredentials(Arc<Account>);

impl fmt::Debug for AccountCredentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("AWS's usual chain")
    }
}

#[async_trait::async_trait]
impl CredentialProvider for AccountCredentials {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let keys = self
            .0
            .credentials()
            .await
            .map_err(|why| object_store::Error::Generic {
                store: "S3",
                source: why.into(),
            })?;
        Ok(Arc::new(AwsCredential {
            key_id: keys.access_key_id().into(),
            secret_key: keys.secret_access_key().into(),
            token: keys.session_token().map(str::to_owned),
        }))
    }
}
