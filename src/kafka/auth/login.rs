//! Checks and completes the properties for SASL and TLS.

use super::msk;
use crate::kafka::types::{Properties, has_value};

pub(crate) fn uses_msk_iam(properties: &Properties) -> bool {
    has_value(properties, "sasl.mechanism", msk::MECHANISM)
}

/// Refuses OAUTHBEARER without a token source, for which librdkafka would silently wait for ever,
/// and properties that MSK's IAM would ignore.
pub(crate) fn check(properties: &Properties) -> Result<(), String> {
    let is_oidc = has_value(properties, "sasl.oauthbearer.method", "oidc");
    if has_value(properties, "sasl.mechanism", "OAUTHBEARER") && !is_oidc {
        return Err(format!(
            "OAUTHBEARER needs \"sasl.oauthbearer.method\" = \"oidc\" and a token endpoint; for \
             AWS IAM, set \"sasl.mechanism\" = \"{}\"",
            msk::MECHANISM
        ));
    }
    if !uses_msk_iam(properties) {
        return Ok(());
    }
    let java_only = ["sasl.jaas.config", "sasl.client.callback.handler.class"];
    let ignored = match java_only
        .into_iter()
        .find(|name| properties.contains_key(*name))
    {
        Some(name) => name,
        None if is_oidc => "sasl.oauthbearer.method",
        None => return Ok(()),
    };
    Err(format!(
        "remove the Kafka property {ignored}: {} takes its credentials from AWS's usual chain, \
         where AWS_PROFILE chooses a profile or a role",
        msk::MECHANISM
    ))
}

/// Translates MSK's IAM to OAUTHBEARER, and lets HTTPS find the system's certificates.
pub(crate) fn complete(properties: &mut Properties) {
    if uses_msk_iam(properties) {
        properties.insert("sasl.mechanism".into(), "OAUTHBEARER".into());
        properties
            .entry("security.protocol".into())
            .or_insert("SASL_SSL".into());
    }
    // librdkafka finds the system's authorities for brokers. For HTTPS it leaves that to the
    // built-in OpenSSL, which looks where these variables say, or in a folder that no system has.
    let named = ["SSL_CERT_FILE", "SSL_CERT_DIR"].map(std::env::var_os);
    let is_given = properties.keys().any(|name| name.starts_with("https.ca"));
    if !is_given && named.iter().flatten().all(|path| path.is_empty()) {
        properties.insert("https.ca.location".into(), "probe".into());
    }
}
