//! Registers the schemas of keyed rows.
//!
//! A writer may read with a subject's latest version, so the order matters. Before the schema that
//! a record needs, every older version of the inputs' subjects gets its own. Registering is
//! idempotent, so instances that do this side by side, or again after a restart, agree.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use lakekey_core::enrich::{KeyedForm, Named};
use lakekey_core::framing::SchemaRef;
use tokio::sync::Mutex;

use super::jobs::Patience;
use super::source::{Answer, Registered, SchemaSource, Text, Wanted};
use super::{Registry, SCHEMA_WAIT};

/// Apicurio also answers 409 to the slower of two clients that create one subject.
const PAUSES_BEFORE_BELIEF: [Duration; 2] =
    [Duration::from_millis(200), Duration::from_millis(800)];

/// A schema's id, or the registry's reason for refusing it.
pub(crate) type Registration = Result<SchemaRef, String>;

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
    versions: HashMap<(String, String), Option<Derived>>,
    /// By output subject.
    registered: HashMap<(String, Arc<Text>), Vec<SchemaRef>>,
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
    /// The registry cannot be asked beforehand.
    Untested,
}

impl KeyedSchemas {
    pub(crate) fn new(registry: &Registry, form: KeyedForm, inputs: &[String]) -> Self {
        let registrar = Registrar {
            source: registry.source.clone(),
            form,
            input_subjects: inputs
                .iter()
                .map(|topic| registry.value_subject(topic))
                .collect(),
            known: Mutex::default(),
        };
        Self {
            registry: registry.clone(),
            registrar: Arc::new(registrar),
        }
    }

    /// The schema in `topic` of the rows that were written with `writer`. `None` while it is on
    /// its way.
    pub(crate) fn lookup(&self, topic: &str, writer: Named<'_>) -> Option<Registration> {
        let registrar = self.registrar.clone();
        let key = (
            self.registry.value_subject(topic),
            self.registry.wanted(writer),
        );
        let question = key.clone();
        let attempt = move || {
            let (registrar, (subject, writer)) = (registrar.clone(), question.clone());
            async move {
                (registrar.register(&subject, &writer).await)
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
    pub(crate) fn prospect(&self, topic: &str, writer: Named<'_>) -> Result<Prospect, String> {
        let (registrar, subject) = (self.registrar.clone(), self.registry.value_subject(topic));
        let writer = self.registry.wanted(writer);
        self.registry.wait_for(async move {
            let source = &registrar.source;
            let derived = registrar.derive(source.fetch(&writer).await?)?;
            if source.versions(&subject).await?.is_empty() {
                return Ok(Prospect::NewSubject);
            }
            Ok(match source.admits(&subject, &derived).await? {
                None => Prospect::Untested,
                Some(true) => Prospect::Compatible,
                Some(false) => Prospect::Incompatible,
            })
        })
    }
}

impl Registrar {
    async fn register(&self, subject: &str, wanted: &Wanted) -> Result<Registration, String> {
        let (known, writer) = (&mut *self.known.lock().await, wanted.id);
        let own = match self.source.fetch(wanted).await? {
            // A record was read with it, so a lagging replica has answered.
            answer if answer.is_doubtful() => {
                return Err(format!("schema id {writer} was not found"));
            }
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
            None if writer.number().is_some() => {
                history
                    .retain(|version| !version.from.is_same_kind(writer) || version.from < writer);
            }
            None => {}
        }
        for older in &history {
            if let Err(refusal) = self.add(subject, older, known).await? {
                return Ok(Err(refusal));
            }
        }
        // A keyed row names its schema by the kind of id that the record used.
        let choose = |ids: Vec<SchemaRef>| {
            let same = ids.iter().find(|id| id.is_same_kind(writer));
            *same.unwrap_or(&ids[0])
        };
        Ok(self.add(subject, &own, known).await?.map(choose))
    }

    fn derive(&self, answer: Answer) -> Result<Arc<Text>, String> {
        let text = match answer {
            Answer::Found { text, .. } => text,
            Answer::NotFound => return Err("it is not in the registry".into()),
            Answer::Unusable(why) | Answer::Dangling(why) => return Err(why),
        };
        let derived = self
            .form
            .derive(&text.schema, &text.referenced(), text.treatment)?;
        let needed = derived.references.iter();
        Ok(Arc::new(Text {
            schema: derived.text,
            references: needed
                .map(|&index| text.references[index].clone())
                .collect(),
            ..Text::default()
        }))
    }

    /// The inputs' versions, oldest first: by version within a subject, and by id between subjects.
    async fn history(&self, known: &mut Known) -> Result<Vec<Derived>, String> {
        let mut subjects = Vec::new();
        for subject in &self.input_subjects {
            let mut versions = VecDeque::new();
            for name in self.source.versions(subject).await? {
                let key = (subject.clone(), name);
                if !known.versions.contains_key(&key) {
                    let version = self.source.version(subject, Some(&key.1)).await?;
                    let derived = version.and_then(|(from, answer)| {
                        let text = self.derive(answer).ok()?;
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
    ) -> Result<Registered, String> {
        let (key, from) = ((subject.to_owned(), schema.text.clone()), schema.from);
        if let Some(registered) = known.registered.get(&key) {
            return Ok(Ok(registered.clone()));
        }
        let mut outcome = self.source.register(subject, &schema.text).await?;
        for pause in PAUSES_BEFORE_BELIEF {
            if outcome.is_err() {
                tokio::time::sleep(pause).await;
                outcome = self.source.register(subject, &schema.text).await?;
            }
        }
        if let Ok(ids) = &outcome {
            let id = ids[0];
            tracing::info!("the keyed rows of schema {from} have schema {id}, under {subject}");
            known.registered.insert(key, ids.clone());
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
