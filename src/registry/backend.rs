//! The configured registry's protocol, with the runtime that its requests run on.

use std::sync::{Arc, mpsc};

use lakekey_core::enrich::NamedSchema;
use lakekey_core::framing::Framing;
use tokio::runtime::Handle;

use super::absent::NoRegistry;
use super::apicurio::Apicurio;
use super::confluent::Confluent;
use super::glue::Glue;
use super::settings::RegistrySettings;
use super::source::{SchemaKey, SchemaSource};
use super::subject::{subject, value_subject};

#[derive(Clone)]
pub(crate) struct Backend {
    pub source: Arc<dyn SchemaSource>,
    pub framing: Framing,
    pub runtime: Handle,
}

impl Backend {
    pub(super) fn new(settings: &RegistrySettings, runtime: Handle) -> Result<Self, String> {
        Ok(Self {
            source: match settings.framing {
                Framing::Confluent => Arc::new(Confluent::new(settings)?),
                Framing::Apicurio(form) => Arc::new(Apicurio::new(settings, form.use_id)?),
                Framing::Json => Arc::new(NoRegistry),
                Framing::Glue => Arc::new(Glue::new(settings)?),
            },
            framing: settings.framing,
            runtime,
        })
    }

    pub(super) fn value_subject(&self, topic: &str) -> String {
        value_subject(self.framing, topic)
    }

    pub(super) fn key_of(&self, NamedSchema { id, topic, part }: NamedSchema<'_>) -> SchemaKey {
        let subject = subject(self.framing, topic, part);
        SchemaKey { id, subject }
    }

    /// Runs a command's request on the runtime, and waits for it. An error is only shown.
    pub(super) fn block_on<T: Send + 'static>(
        &self,
        request: impl Future<Output = Result<T, String>> + Send + 'static,
    ) -> Result<T, String> {
        let (sender, receiver) = mpsc::channel();
        self.runtime
            .spawn(async move { sender.send(request.await).is_ok() });
        receiver
            .recv()
            .map_err(|_| "the program is shutting down".to_owned())?
    }
}
