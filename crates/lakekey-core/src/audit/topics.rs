//! Whether a topic template would stay within its cap.

use std::collections::HashSet;

use super::report::Finding;
use crate::enrich::Rules;
use crate::route::Template;
use crate::text::counted;

pub(super) struct TopicCensus {
    template: Template,
    is_hive_style: bool,
    cap: usize,
    /// The path parts that get a topic. As in a run, those are the first ones seen.
    admitted: HashSet<String>,
    refused: u64,
}

impl TopicCensus {
    /// `None` unless the output is a template.
    pub(super) fn new(rules: &Rules, max_topics: usize) -> Option<Self> {
        Some(Self {
            template: rules.settings().template.clone()?,
            is_hive_style: rules.table().is_hive_style(),
            cap: max_topics,
            admitted: HashSet::new(),
            refused: 0,
        })
    }

    pub(super) fn note(&mut self, path: &str) {
        let part = self.template.select(path, self.is_hive_style);
        if self.admitted.contains(part) {
            return;
        }
        if self.admitted.len() < self.cap {
            self.admitted.insert(part.into());
        } else {
            self.refused += 1;
        }
    }

    pub(super) fn finish(self) -> Option<Finding> {
        (self.refused > 0).then(|| Finding {
            kind: "too_many_topics",
            message: format!(
                "The template names more topics than max_topics = {}, so {} that count as \
                 delivered here would be dead-lettered. Raise the cap, or use a coarser level.",
                self.cap,
                counted(self.refused, "record")
            ),
        })
    }
}
