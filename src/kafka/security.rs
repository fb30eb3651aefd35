//! The properties that say how a client logs in and whom it trusts, and which of them are secret.

use super::msk;
use super::properties::{Properties, is};

const SECRET_WORDS: [&str; 6] = [
    "password",
    "secret",
    "passphrase",
    "key.pem",
    "jaas",
    "oauthbearer.config",
];

/// Passwords and keys, to be taken out of librdkafka's messages.
#[derive(Clone, Default)]
pub(super) struct Secrets(Vec<String>);

impl Secrets {
    pub(super) fn among<'a>(properties: impl Iterator<Item = (&'a String, &'a String)>) -> Self {
        let is_secret = |name: &str| SECRET_WORDS.iter().any(|word| name.contains(word));
        let secrets = properties.filter(|(name, value)| is_secret(name) && !value.is_empty());
        Self(secrets.map(|(_, value)| value.clone()).collect())
    }

    pub(super) fn hide(&self, message: &str) -> String {
        self.0.iter().fold(message.into(), |text: String, secret| {
            text.replace(secret, "[hidden]")
        })
    }
}

pub(super) fn uses_msk_iam(properties: &Properties) -> bool {
    is(properties, "sasl.mechanism", msk::MECHANISM)
}

/// Without a token source librdkafka waits for a token for ever, and says nothing.
pub(super) fn check(properties: &Properties) -> Result<(), String> {
    let is_oidc = is(properties, "sasl.oauthbearer.method", "oidc");
    if is(properties, "sasl.mechanism", "OAUTHBEARER") && !is_oidc {
        return Err(format!(
            "OAUTHBEARER needs \"sasl.oauthbearer.method\" = \"oidc\" and a token endpoint; for \
             AWS IAM, set \"sasl.mechanism\" = \"{}\"",
            msk::MECHANISM
        ));
    }
    let of_java = ["sasl.jaas.config", "sasl.client.callback.handler.class"];
    let stray = (of_java
        .into_iter()
        .find(|name| properties.contains_key(*name)))
    .or(is_oidc.then_some("sasl.oauthbearer.method"));
    match stray.filter(|_| uses_msk_iam(properties)) {
        Some(name) => Err(format!(
            "remove the Kafka property {name}: {} takes its credentials from AWS's usual chain, \
             where AWS_PROFILE chooses a profile or a role",
            msk::MECHANISM
        )),
        None => Ok(()),
    }
}

/// Puts the user's properties into librdkafka's terms.
pub(super) fn complete(properties: &mut Properties) {
    if uses_msk_iam(properties) {
        properties.insert("sasl.mechanism".into(), "OAUTHBEARER".into());
        (properties.entry("security.protocol".into())).or_insert("SASL_SSL".into());
    }
    // librdkafka finds the system's authorities for brokers. For HTTPS it leaves that to the
    // built-in OpenSSL, which looks where these variables say, or in a folder that no system has.
    let named = ["SSL_CERT_FILE", "SSL_CERT_DIR"].map(std::env::var_os);
    let is_given = properties.keys().any(|name| name.starts_with("https.ca"));
    if !is_given && named.iter().flatten().all(|path| path.is_empty()) {
        properties.insert("https.ca.location".into(), "probe".into());
    }
}
