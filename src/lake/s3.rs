//! S3, with the same credentials as Glue and MSK.

use std::fmt;
use std::sync::Arc;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key, AwsCredential};
use object_store::{Certificate, ClientOptions, CredentialProvider, ObjectStore, RetryConfig};

use crate::aws::{self, Account};

pub(super) fn connect(
    bucket: &str,
    retry: RetryConfig,
) -> object_store::Result<Arc<dyn ObjectStore>> {
    let region = aws::configured_region().unwrap_or_else(|| "us-east-1".into());
    let mut client = ClientOptions::new();
    let bundle = aws::ca_bundle().map_err(failure)?.unwrap_or_default();
    for authority in Certificate::from_pem_bundle(&bundle)? {
        client = client.with_root_certificate(authority);
    }
    // `from_env` would do, but its client cannot be given authorities afterwards.
    let mut builder = AmazonS3Builder::new().with_client_options(client);
    for (name, value) in std::env::vars_os() {
        let name = name.to_str().filter(|name| name.starts_with("AWS_"));
        let key = name.and_then(|name| name.to_lowercase().parse::<Key>().ok());
        if let Some((key, value)) = key.zip(value.to_str()) {
            builder = builder.with_config(key, value);
        }
    }
    let endpoint = builder
        .get_config_value(&Key::S3Endpoint)
        .or_else(|| builder.get_config_value(&Key::Endpoint));
    match endpoint.or_else(|| china_endpoint(&region)) {
        Some(url) if url.starts_with("http://") => builder = builder.with_allow_http(true),
        Some(url) => builder = builder.with_endpoint(url),
        None => {}
    }
    let store = builder
        .with_bucket_name(bucket)
        .with_retry(retry)
        .with_credentials(Arc::new(AccountCredentials(Account::in_region(&region))))
        .with_region(region);
    Ok(Arc::new(store.build()?))
}

/// object_store knows only the hosts of the other regions.
fn china_endpoint(region: &str) -> Option<String> {
    let url = format!("https://s3.{region}.amazonaws.com.cn");
    region.starts_with("cn-").then_some(url)
}

fn failure(why: String) -> object_store::Error {
    object_store::Error::Generic {
        store: "S3",
        source: why.into(),
    }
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
        let keys = self.0.credentials().await.map_err(failure)?;
        Ok(Arc::new(AwsCredential {
            key_id: keys.access_key_id().into(),
            secret_key: keys.secret_access_key().into(),
            token: keys.session_token().map(str::to_owned),
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chinas_regions_have_hosts_of_their_own() {
        let url = china_endpoint("cn-north-1").unwrap();
        assert_eq!(url, "https://s3.cn-north-1.amazonaws.com.cn");
        assert_eq!(china_endpoint("ca-central-1"), None);
    }
}
