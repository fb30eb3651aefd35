//! Registers schemas under an output's subject, so that its latest version is the newest schema.
//!
//! A Hudi writer may read the topic with the subject's latest version. So every older version of
//! the inputs' subjects is registered before the schema that a record needs. If an older schema
//! still arrives late, the newest is registered again after it. Registering is idempotent, so
//! concurrent instances and restarts reach the same result.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use lakekey_core::enrich::KeyedForm;
use lakekey_core::framing::SchemaRef;
use tokio::sync::Mutex;

use super::version_order::{self, OutputSchema};
use crate::registry::error::{Outage, RegisterError};
use crate::registry::schema_text::SchemaText;
use crate::registry::source::{Answer, SchemaSource};

/// A refusal is retried, because Apicurio also answers 409 to the slower of two clients that create
/// the same subject.
const PAUSES_AFTER_REFUSAL: [Duration; 2] =
    [Duration::from_millis(200), Duration::from_millis(800)];

pub(super) struct Registrar {
    pub source: Arc<dyn SchemaSource>,
    /// `None` where the output holds original values.
    form: Option<KeyedForm>,
    input_subjects: Vec<String>,
    /// Held throughout a registration, so that two cannot interleave.
    cache: Mutex<RegistrarCache>,
}

#[derive(Default)]
struct RegistrarCache {
    /// By input subject and version. `None` if no output schema can be derived from the version.
    versions: HashMap<(String, String), Option<OutputSchema>>,
    /// By output subject.
    registered: HashMap<(String, Arc<SchemaText>), Vec<SchemaRef>>,
    /// By the id in the output.
    origins: HashMap<SchemaRef, OutputSchema>,
}

impl Registrar {
    pub(super) fn new(
        source: Arc<dyn SchemaSource>,
        form: Option<KeyedForm>,
        input_subjects: Vec<String>,
    ) -> Self {
        Self {
            source,
            form,
            input_subjects,
            cache: Mutex::default(),
        }
    }

    /// Registers `text`, which was derived from the input's schema `writer`, and returns its ids.
    pub(super) async fn register(
        &self,
        subject: &str,
        writer: SchemaRef,
        text: Arc<SchemaText>,
    ) -> Result<Vec<SchemaRef>, RegisterError> {
        let cache = &mut *self.cache.lock().await;
        let history = self.history(cache).await?;
        let position = history.iter().position(|version| version.text == text);
        for (index, version) in history.iter().enumerate() {
            let is_older = match position {
                Some(position) => index < position,
                // The schema is in no input subject, so only a comparable id can show a newer one.
                None => {
                    let is_comparable =
                        writer.number().is_some() && version.input_id.is_same_kind(writer);
                    !is_comparable || version.input_id < writer
                }
            };
            if !is_older {
                continue;
            }
            match self.add(subject, version, &history, cache).await {
                Ok(_) => {}
                // A reader of original values needs the record's own schema more than the order.
                Err(RegisterError::Refused(_)) if self.form.is_none() => {}
                Err(error) => return Err(error),
            }
        }
        let own =
            position.map_or_else(|| OutputSchema::new(writer, text), |at| history[at].clone());
        self.add(subject, &own, &history, cache).await
    }

    /// The output's schema for a schema of the input, or why there is none.
    pub(super) fn derive(&self, answer: Answer) -> Result<Arc<SchemaText>, String> {
        let text = match answer {
            Answer::Found { text, .. } => text,
            Answer::NotFound => return Err("it is not in the registry".into()),
            Answer::Unusable(why) | Answer::MissingReference(why) | Answer::Ambiguous(why) => {
                return Err(why);
            }
        };
        let Some(form) = &self.form else {
            return Ok(Arc::new(text.for_registration()));
        };
        let derived = form.derive(&text.schema, &text.referenced(), text.reference_mode)?;
        let needed = derived.references.iter();
        Ok(Arc::new(SchemaText {
            schema: derived.text,
            references: needed
                .map(|&index| text.references[index].clone())
                .collect(),
            ..SchemaText::default()
        }))
    }

    /// The inputs' versions, oldest first: by version within a subject, and by id between subjects.
    async fn history(&self, cache: &mut RegistrarCache) -> Result<Vec<OutputSchema>, Outage> {
        let mut subjects = Vec::new();
        for (number, subject) in self.input_subjects.iter().enumerate() {
            let mut versions = VecDeque::new();
            for (position, name) in self.source.versions(subject).await?.into_iter().enumerate() {
                let key = (subject.clone(), name);
                if !cache.versions.contains_key(&key) {
                    let version = self.source.version(subject, Some(&key.1)).await?;
                    let derived = version.and_then(|(input_id, answer)| {
                        let text = self.derive(answer).ok()?;
                        Some(OutputSchema::new(input_id, text))
                    });
                    cache.versions.insert(key.clone(), derived);
                }
                let version = cache.versions[&key].clone();
                versions.extend(version.map(|version| version.listed_at(number, position)));
            }
            subjects.push(versions);
        }
        let oldest = || {
            let unfinished = subjects.iter_mut().filter(|versions| !versions.is_empty());
            unfinished
                .min_by_key(|versions| versions[0].input_id)?
                .pop_front()
        };
        Ok(std::iter::from_fn(oldest).collect())
    }

    async fn add(
        &self,
        subject: &str,
        schema: &OutputSchema,
        history: &[OutputSchema],
        cache: &mut RegistrarCache,
    ) -> Result<Vec<SchemaRef>, RegisterError> {
        let key = (subject.to_owned(), schema.text.clone());
        if let Some(registered) = cache.registered.get(&key) {
            return Ok(registered.clone());
        }
        let input_id = schema.input_id;
        let ids = self.submit(subject, &schema.text).await.map_err(|error| {
            error.map_refusal(|why| format!("schema {input_id} under {subject}: {why}"))
        })?;
        self.keep_newest(subject, schema, &ids, history, cache)
            .await?;
        let id = ids[0];
        match self.form {
            Some(_) => {
                tracing::info!(
                    "the keyed rows of schema {input_id} have schema {id}, under {subject}"
                )
            }
            None => tracing::debug!("schema {input_id} is registered under {subject} too"),
        }
        cache.origins.insert(id, schema.clone());
        cache.registered.insert(key, ids.clone());
        Ok(ids)
    }

    async fn submit(
        &self,
        subject: &str,
        text: &SchemaText,
    ) -> Result<Vec<SchemaRef>, RegisterError> {
        // For original values a read-only login is common, and no record waits for a retry.
        if self.form.is_some() {
            for pause in PAUSES_AFTER_REFUSAL {
                match self.source.register(subject, text).await {
                    Err(RegisterError::Refused(_)) => tokio::time::sleep(pause).await,
                    outcome => return outcome,
                }
            }
        }
        self.source.register(subject, text).await
    }

    /// If `added` has displaced a newer schema as the latest version, registers that one again. It
    /// checks what the registry holds, so it also repairs the order after a run that was killed.
    async fn keep_newest(
        &self,
        subject: &str,
        added: &OutputSchema,
        ids: &[SchemaRef],
        history: &[OutputSchema],
        cache: &mut RegistrarCache,
    ) -> Result<(), RegisterError> {
        let names = self.source.versions(subject).await?;
        let [.., before, last] = &names[..] else {
            return Ok(());
        };
        let latest = self.source.version(subject, Some(last)).await?;
        if latest.is_none_or(|(id, _)| !ids.contains(&id)) {
            return Ok(());
        }
        let Some((id, Answer::Found { text, .. })) =
            self.source.version(subject, Some(before)).await?
        else {
            return Ok(());
        };
        let registered = cache.origins.get(&id);
        let listed = history.iter().rfind(|version| match registered {
            Some(registered) => version.text == registered.text,
            None => version_order::is_same(&version.text, &text),
        });
        let origin = listed.or(registered).cloned();
        if !version_order::is_older(added, &text, origin.as_ref()) {
            return Ok(());
        }
        let Some(again) = version_order::as_new_version(&text.for_registration(), last) else {
            return Ok(());
        };
        let input_id = added.input_id;
        let explain = |why| {
            format!(
                "version {before} of {subject}, which has to follow the older schema {input_id} \
                 as the latest: {why}"
            )
        };
        let submitted = self.submit(subject, &again).await;
        let ids = submitted.map_err(|error| error.map_refusal(explain))?;
        tracing::info!(
            "schema {input_id} is older than version {before} of {subject}, which is registered \
             again to stay the latest"
        );
        if let Some(origin) = origin {
            cache.origins.insert(ids[0], origin);
        }
        Ok(())
    }
}
