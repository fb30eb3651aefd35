//! Checks that the topics of several pipelines form no loop and mix no dead letters into an output.

use lakekey_core::route::Template;

use super::views::PipelineConfig;
use crate::kafka::Side;

/// The topics of one pipeline. A cluster's name is any text that identifies it.
pub(crate) struct Flow {
    /// The pipeline's name in messages.
    pub name: String,
    pub input_cluster: String,
    pub inputs: Vec<String>,
    pub output_cluster: String,
    /// A topic, or the text of a template.
    pub output: String,
    pub dead_letter: Option<String>,
}

/// Whether two outputs are the same topic, or templates that name the same topics.
pub(crate) fn is_same_output(one: &str, other: &str) -> bool {
    one == other || Template::parse(one).is_ok_and(|t| t.is_some_and(|t| t.names_like(other)))
}

impl Flow {
    pub(crate) fn of<T>(name: String, config: &PipelineConfig<T>) -> Self {
        Self {
            name,
            input_cluster: config.kafka.brokers(Side::Input),
            inputs: config.input.topics.clone(),
            output_cluster: config.kafka.brokers(Side::Output),
            output: config.output.topic.clone(),
            dead_letter: config.dead_letter.as_ref().map(|d| d.topic.clone()),
        }
    }

    /// Returns the index of the first of `others` that collides with this pipeline, and the reason.
    pub(crate) fn collision(&self, others: &[Self]) -> Option<(usize, String)> {
        let mixed = others.iter().enumerate().find_map(|(index, other)| {
            let why = self
                .mixes_in_dead_letters_of(other)
                .or(other.mixes_in_dead_letters_of(self))?;
            Some((index, why))
        });
        mixed.or_else(|| self.find_loop(others))
    }

    fn has_output(&self, topic: &str) -> bool {
        let template = Template::parse(&self.output).ok().flatten();
        // A template never names its own pipeline's dead-letter topic.
        self.dead_letter.as_deref() != Some(topic)
            && template.map_or(self.output == topic, |template| template.matches(topic))
    }

    fn mixes_in_dead_letters_of(&self, other: &Self) -> Option<String> {
        let topic = other.dead_letter.as_ref()?;
        (self.output_cluster == other.output_cluster && self.has_output(topic)).then(|| {
            format!(
                "{topic} is both the output of {} and the dead-letter topic of {}, so bad records \
                 would reach a table; give each its own topic",
                self.name, other.name
            )
        })
    }

    fn feeds(&self, other: &Self) -> bool {
        let is_written = |t: &String| self.has_output(t) || self.dead_letter.as_ref() == Some(t);
        self.output_cluster == other.input_cluster && other.inputs.iter().any(is_written)
    }

    fn find_loop(&self, others: &[Self]) -> Option<(usize, String)> {
        let mut is_reached = vec![false; others.len()];
        let mut feeders = vec![self];
        while let Some(feeder) = feeders.pop() {
            for (index, other) in others.iter().enumerate() {
                if is_reached[index] || !feeder.feeds(other) {
                    continue;
                }
                if other.feeds(self) {
                    let why = format!(
                        "what {} writes comes back to it through {}, so records would go round \
                         for ever",
                        self.name, other.name
                    );
                    return Some((index, why));
                }
                is_reached[index] = true;
                feeders.push(other);
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flow(input: &str, output: &str, dead_letter: &str) -> Flow {
        Flow {
            name: format!("{input} to {output}"),
            input_cluster: "one".into(),
            inputs: vec![input.into()],
            output_cluster: "one".into(),
            output: output.into(),
            dead_letter: Some(dead_letter.into()),
        }
    }

    fn culprit(own: Flow, others: &[Flow]) -> Option<usize> {
        own.collision(others).map(|(index, _)| index)
    }

    #[test]
    fn a_chain_and_a_shared_dead_letter_topic_are_allowed() {
        let others = [flow("b", "c", "dlq"), flow("dlq", "archive", "dlq2")];
        assert_eq!(culprit(flow("a", "b", "dlq"), &others), None);
    }

    #[test]
    fn dead_letters_never_go_to_an_output() {
        assert_eq!(
            culprit(flow("a", "b", "x"), &[flow("c", "x", "y")]),
            Some(0)
        );
        assert_eq!(
            culprit(flow("a", "b", "x"), &[flow("c", "d", "b")]),
            Some(0)
        );
        let template = flow("c", "by.{partition_path}", "y");
        assert_eq!(culprit(flow("a", "b", "by.dlq"), &[template]), Some(0));
    }

    #[test]
    fn a_circle_is_found_at_any_length_and_through_dead_letters() {
        let others = [flow("b", "c", "x"), flow("c", "d", "a")];
        assert_eq!(culprit(flow("a", "b", "x"), &others), Some(1));
    }

    #[test]
    fn the_same_names_on_another_cluster_are_other_topics() {
        let mirror = Flow {
            input_cluster: "two".into(),
            ..flow("b", "a", "x")
        };
        assert_eq!(culprit(flow("a", "b", "x"), &[mirror]), None);
    }
}
