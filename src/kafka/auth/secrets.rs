//! Hides passwords and keys in librdkafka's messages.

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
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    pub(crate) fn among<'a>(properties: impl Iterator<Item = (&'a String, &'a String)>) -> Self {
        let is_secret = |name: &str| SECRET_WORDS.iter().any(|word| name.contains(word));
        let secrets = properties.filter(|(name, value)| is_secret(name) && !value.is_empty());
        Self(secrets.map(|(_, value)| value.clone()).collect())
    }

    pub(crate) fn hide(&self, message: &str) -> String {
        self.0.iter().fold(message.into(), |text: String, secret| {
            text.replace(secret, "[hidden]")
        })
    }
}
