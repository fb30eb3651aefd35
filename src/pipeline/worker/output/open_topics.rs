//! The topics that the present producer has opened.

use std::collections::HashMap;
use std::sync::Arc;
use std::task::Poll;
use std::time::Instant;

use lakekey_core::enrich::{Lookup, Reason};
use lakekey_core::route::Template;

use crate::error::Error;
use crate::kafka::{Produce, TopicHandle};
use crate::pipeline::topics::{KnownLimit, TopicDirectory, rejection};

/// How a record's output topic is named.
#[derive(Clone)]
pub(crate) enum Naming {
    Fixed(String),
    Template {
        template: Template,
        is_hive_style: bool,
        /// The topics that the template must never name, each with its role.
        reserved: HashMap<String, &'static str>,
    },
}

/// A topic that may be written.
#[derive(Clone, Copy)]
pub(crate) struct OutputTopic {
    pub(super) handle: TopicHandle,
    /// The count that routing is pinned to.
    pub partitions: u32,
}

struct OpenTopic {
    name: String,
    limit: KnownLimit,
}

pub(super) struct OpenTopics {
    pub directory: Arc<TopicDirectory>,
    naming: Naming,
    /// The directory's generation when the open topics were last checked against it.
    generation: u64,
    /// Indexed by handle.
    open: Vec<OpenTopic>,
    fixed: Option<OutputTopic>,
    dead_letters: Option<OutputTopic>,
    state: Option<TopicHandle>,
    by_path_part: HashMap<String, OutputTopic>,
}

impl OpenTopics {
    pub(super) fn new(directory: Arc<TopicDirectory>, naming: Naming) -> Self {
        Self {
            generation: directory.generation(),
            directory,
            naming,
            open: Vec::new(),
            fixed: None,
            dead_letters: None,
            state: None,
            by_path_part: HashMap::new(),
        }
    }

    /// Forgets the open topics, since their handles belong to the old producer.
    pub(super) fn close_all(&mut self) {
        *self = Self::new(self.directory.clone(), self.naming.clone());
    }

    /// Whether an open topic has since been deleted or replaced.
    pub(super) fn has_stale(&mut self) -> bool {
        let generation = self.directory.generation();
        let since = std::mem::replace(&mut self.generation, generation);
        let is_stale = |topic: &OpenTopic| self.directory.was_invalidated(&topic.name, since);
        since != generation && self.open.iter().any(is_stale)
    }

    /// The topic for the records of a partition path.
    #[inline]
    pub(super) fn for_path(
        &mut self,
        producer: &mut impl Produce,
        path: &str,
        now: Instant,
    ) -> Result<Lookup<OutputTopic>, Error> {
        let (name, part) = match &self.naming {
            Naming::Fixed(name) => match self.fixed {
                Some(topic) => return Ok(Lookup::Ready(topic)),
                None => (name.clone(), None),
            },
            Naming::Template {
                template,
                is_hive_style,
                reserved,
            } => {
                let part = template.select(path, *is_hive_style);
                if let Some(topic) = self.by_path_part.get(part) {
                    return Ok(Lookup::Ready(*topic));
                }
                let name = template.topic(part);
                if let Some(role) = reserved.get(&name) {
                    let why = format!("which is {role}");
                    return Ok(Lookup::Rejected(rejection(
                        &name,
                        Reason::MissingTopic,
                        &why,
                    )));
                }
                (name, Some(part))
            }
        };
        let found = self.open(producer, &name, now)?;
        match (&found, part) {
            (Lookup::Ready(topic), Some(part)) => {
                self.by_path_part.insert(part.into(), *topic);
            }
            (Lookup::Ready(topic), None) => self.fixed = Some(*topic),
            (Lookup::Pending | Lookup::Rejected(_), _) => {}
        }
        Ok(found)
    }

    /// Starts the lookup of the topic for a later record's path.
    pub(super) fn prefetch_topic(&self, path: &str, now: Instant) {
        if let Naming::Template {
            template,
            is_hive_style,
            reserved,
        } = &self.naming
        {
            let part = template.select(path, *is_hive_style);
            let name = (!self.by_path_part.contains_key(part)).then(|| template.topic(part));
            if let Some(name) = name.filter(|name| !reserved.contains_key(name)) {
                self.directory.prefetch_topic(&name, now);
            }
        }
    }

    pub(super) fn is_template(&self) -> bool {
        matches!(self.naming, Naming::Template { .. })
    }

    /// The topic's size limit, if a record of this many bytes might exceed it.
    #[inline]
    pub(super) fn limit_for(
        &mut self,
        topic: OutputTopic,
        bytes: usize,
        now: Instant,
    ) -> Poll<KnownLimit> {
        let open = &mut self.open[topic.handle];
        let may_exceed = |limit: KnownLimit| limit.filter(|limit| !limit.surely_takes(bytes));
        if may_exceed(open.limit).is_none() {
            return Poll::Ready(None);
        }
        self.directory.current_limit(&open.name, now).map(|limit| {
            open.limit = limit;
            may_exceed(limit)
        })
    }

    /// `None` while the topic is not there. The directory never rejects it.
    pub(super) fn for_dead_letters(
        &mut self,
        producer: &mut impl Produce,
        name: &str,
        now: Instant,
    ) -> Result<Option<OutputTopic>, Error> {
        if self.dead_letters.is_none()
            && let Lookup::Ready(topic) = self.open(producer, name, now)?
        {
            self.dead_letters = Some(topic);
        }
        Ok(self.dead_letters)
    }

    /// A restore has seen the state topic, so it needs no lookup.
    #[inline]
    pub(super) fn for_state(
        &mut self,
        producer: &mut impl Produce,
        name: &str,
    ) -> Result<TopicHandle, Error> {
        if let Some(handle) = self.state {
            return Ok(handle);
        }
        let handle = producer.open(name)?;
        self.open.push(OpenTopic {
            name: name.into(),
            limit: None,
        });
        Ok(*self.state.insert(handle))
    }

    #[cold]
    fn open(
        &mut self,
        producer: &mut impl Produce,
        name: &str,
        now: Instant,
    ) -> Result<Lookup<OutputTopic>, Error> {
        Ok(match self.directory.lookup(name, now) {
            Lookup::Pending => Lookup::Pending,
            Lookup::Rejected(rejection) => Lookup::Rejected(rejection),
            Lookup::Ready(partitions) => {
                let Poll::Ready(limit) = self.directory.last_limit(name) else {
                    return Ok(Lookup::Pending);
                };
                let handle = producer.open(name)?;
                self.open.push(OpenTopic {
                    name: name.into(),
                    limit,
                });
                Lookup::Ready(OutputTopic { handle, partitions })
            }
        })
    }

    pub(super) fn last_limit(&self, topic: OutputTopic) -> KnownLimit {
        self.open[topic.handle].limit
    }

    pub(super) fn name(&self, topic: OutputTopic) -> &str {
        &self.open[topic.handle].name
    }
}
