//! Gives each topic a number, which is cheaper to hash for each record than its name.

use foldhash::HashMap;

#[derive(Default)]
pub(crate) struct TopicNumbers {
    numbers: HashMap<String, usize>,
    latest: Option<(String, usize)>,
}

impl TopicNumbers {
    #[inline(always)]
    pub(crate) fn of(&mut self, topic: &str) -> usize {
        match &self.latest {
            Some((name, number)) if name == topic => *number,
            _ => self.switch_to(topic),
        }
    }

    fn switch_to(&mut self, topic: &str) -> usize {
        let next = self.numbers.len();
        let known = self.numbers.get(topic).copied();
        let latest = self.latest.get_or_insert_default();
        topic.clone_into(&mut latest.0);
        latest.1 = known.unwrap_or_else(|| *self.numbers.entry(topic.into()).or_insert(next));
        latest.1
    }
}
