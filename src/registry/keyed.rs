//! Registers the schemas of keyed rows.
//!
//! A writer may read with a subject's latest version, so the order matters. Before the schema that
//! a record needs, every older version of the inputs' subjects gets its own. Registering is
//! idempotent, so instances that do this side by side, or again after a restart, agree.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use lakekey_core::enrich::KeyedForm;
use lakekey_core::framing::{Registered, SchemaRef};
use tokio::sync::Mutex;

use super::jobs::Patience;
use super::source::{Answer, Registration, SchemaSource, Text};
use super::{Registry, SCHEMA_WAIT, value_subject};

/// Apicurio also answers 409 to the slower of two clients that create one subject.
const PAUSES_BEFORE_BELIEF: [Duration; 2] =
    [Duration::from_millis(200), Duration::from_millis(800)];

/// The schemas of one pipeline's keyed rows. Its workers share it.
#[derive(Clone)]
pub(crate) struct KeyedSchemas {
    registry: Registry,
    registrar: Arc<Registrar>,
}

struct Registrar {
    source: Arc<dyn SchemaSource>,
    form: KeyedForm,
    input_subjects: Vec<String>,
    /// Held throughout a registration, so that two cannot interleave.
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    /// By input subject and version. `None` for one that gives no keyed rows.
    versions: HashMap<(String, u32), Option<Derived>>,
    /// By output subject.
    registered: HashMap<(String, Arc<Text>), Registered>,
}

#[derive(Clone)]
struct Derived {
    from: SchemaRef,
    text: Arc<Text>,
}

/// What the registry would say to the keyed rows of an input's latest schema.
pub(crate) enum Prospect {
    NewSubject,
    Compatible,
    Incompatible,
}

impl KeyedSchemas {
    pub(crate) fn new(registry: &Registry, form: KeyedForm, inputs: &[String]) -> Self {
        let registrar = Registrar {
            source: registry.source.clone(),
            form,
            input_subjects: inputs.iter().map(|topic| value_subject(topic)).collect(),
            known: Mutex::default(),
        };
        Self {
            registry: registry.clone(),
            registrar: Arc::new(registrar),
        }
    }

    /// The schema in `topic` of the rows that were written with `writer`. `None` while it is on
    /// its way.
    pub(crate) fn lookup(&self, topic: &str, writer: SchemaRef) -> Option<Registration> {
        let (registrar, subject) = (self.registrar.clone(), value_subject(topic));
        let key = (subject.clone(), writer);
        let attempt = move || {
            let (registrar, subject) = (registrar.clone(), subject.clone());
            async move {
                (registrar.register(&subject, writer).await)
                    .map_err(|cause| format!("cannot register a schema under {subject}: {cause}"))
            }
        };
        let patience = Patience {
            wait: SCHEMA_WAIT,
            max_age: Duration::MAX,
        };
        (self.registry.registrations).ask(&key, patience, &self.registry.runtime, attempt)
    }

    /// Registers nothing. Blocks for one try.
    pub(crate) fn prospect(&self, topic: &str, writer: SchemaRef) -> Result<Prospect, String> {
        let (registrar, subject) = (self.registrar.clone(), value_subject(topic));
        self.registry.wait_for(async move {
            let source = &registrar.source;
            let derived = registrar.derive(source.fetch(writer).await?)?;
            if source.versions(&subject).await?.is_empty() {
                return Ok(Prospect::NewSubject);
            }
            Ok(match source.admits(&subject, &derived).await? {
                None => Prospect::NewSubject,
                Some(true) => Prospect::Compatible,
                Some(false) => Prospect::Incompatible,
            })
        })
    }
}

impl Registrar {
    async fn register(&self, subject: &str, writer: SchemaRef) -> Result<Registration, String> {
        let known = &mut *self.known.lock().await;
        let own = match self.source.fetch(writer).await? {
            // A record was read with it, so a lagging replica has answered.
            Answer::NotFound { .. } => return Err(format!("schema id {writer} was not found")),
            answer => match self.derive(answer) {
                Ok(text) => Derived { from: writer, text },
                Err(why) => {
                    return Ok(Err(format!(
                        "schema id {writer} gives no keyed rows: {why}"
                    )));
                }
            },
        };
        let mut history = self.history(known).await?;
        match history.iter().position(|version| version.text == own.text) {
            Some(place) => history.truncate(place),
            // It is in none of the subjects, and only its id tells its age.
            None => history.retain(|version| match (version.from, writer) {
                (SchemaRef::Id(id), SchemaRef::Id(own)) => id < own,
                _ => true,
            }),
        }
        for older in &history {
            if let refusal @ Err(_) = self.add(subject, older, known).await? {
                return Ok(refusal);
            }
        }
        self.add(subject, &own, known).await
    }

    fn derive(&self, answer: Answer) -> Result<Arc<Text>, String> {
        let text = match answer {
            Answer::Found { text, .. } => text,
            Answer::NotFound { .. } => return Err("it is not in the registry".into()),
            Answer::Unusable(why) => return Err(why),
        };
        let derived = self.form.derive(&text.schema, &text.referenced())?;
        let needed = derived.references.iter().rev();
        Ok(Arc::new(Text {
            schema: derived.text,
            references: needed
                .map(|&index| text.references[index].clone())
                .collect(),
        }))
    }

    /// The inputs' versions, oldest first: by version within a subject, and by id between subjects.
    async fn history(&self, known: &mut Known) -> Result<Vec<Derived>, String> {
        let mut subjects = Vec::new();
        for subject in &self.input_subjects {
            let mut numbers = self.source.versions(subject).await?;
            numbers.sort_unstable();
            let mut versions = VecDeque::new();
            for number in numbers {
                let key = (subject.clone(), number);
                if !known.versions.contains_key(&key) {
                    let version = self.source.version(subject, Some(number)).await?;
                    let derived = version.and_then(|(id, answer)| {
                        let (from, text) = (SchemaRef::Id(id), self.derive(answer).ok()?);
                        Some(Derived { from, text })
                    });
                    known.versions.insert(key.clone(), derived);
                }
                versions.extend(known.versions[&key].clone());
            }
            subjects.push(versions);
        }
        let oldest = || {
            let unfinished = subjects.iter_mut().filter(|versions| !versions.is_empty());
            unfinished
                .min_by_key(|versions| versions[0].from)?
                .pop_front()
        };
        Ok(std::iter::from_fn(oldest).collect())
    }

    async fn add(
        &self,
        subject: &str,
        schema: &Derived,
        known: &mut Known,
    ) -> Result<Registration, String> {
        let (key, from) = ((subject.to_owned(), schema.text.clone()), schema.from);
        if let Some(registered) = known.registered.get(&key) {
            return Ok(Ok(*registered));
        }
        let mut outcome = self.source.register(subject, &schema.text).await?;
        for pause in PAUSES_BEFORE_BELIEF {
            if outcome.is_err() {
                tokio::time::sleep(pause).await;
                outcome = self.source.register(subject, &schema.text).await?;
            }
        }
        if let Ok(registered @ Registered { id, .. }) = outcome {
            tracing::info!("the keyed rows of schema {from} have schema {id}, under {subject}");
            known.registered.insert(key, registered);
        }
        Ok(outcome.map_err(|why| {
            format!(
                "the registry refused the keyed rows of schema {from} under {subject}: {why}. \
                 Nothing is lost. If the subject's compatibility rule is the cause, give it the \
                 input subject's rule, or choose a new output topic, and start again"
            )
        }))
    }
}
