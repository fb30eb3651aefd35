//! Output topics named after the partition path.

use std::fmt::Write;
use std::hash::Hasher;

use fnv::FnvHasher;

const MAX_TOPIC_LENGTH: usize = 249;
/// Replaces `/`. A `.` would not work, since Kafka treats `a.b` and `a_b` as colliding names.
const LEVEL_SEPARATOR: &str = "--";
/// Precedes the digest of a path that is not legal in a topic name. No plain name contains it.
const DIGEST_SEPARATOR: &str = "---";
const DIGEST_LENGTH: usize = DIGEST_SEPARATOR.len() + 16;

/// A topic name with one placeholder: `{partition_path}`, or `{partition_path.N}` for one level.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Template {
    prefix: String,
    suffix: String,
    /// Counted from 0. `None` is the whole path.
    level: Option<usize>,
}

impl Template {
    /// `None` for a legal topic name with no placeholder.
    pub fn parse(text: &str) -> Result<Option<Self>, String> {
        let Some((prefix, rest)) = text.split_once('{') else {
            return check_topic_name(text).map(|()| None);
        };
        let (placeholder, suffix) = rest.split_once('}').ok_or("a `{` is not closed")?;
        let level = match placeholder {
            "partition_path" => None,
            _ => Some(parse_level(placeholder)?),
        };
        if suffix.contains('{') {
            return Err("a template takes one placeholder".into());
        }
        if prefix.is_empty() {
            return Err(
                "a template must start with fixed text, so that a record cannot name \
                        any topic of the cluster"
                    .into(),
            );
        }
        check_topic_name(&format!("{prefix}{}{suffix}", "x".repeat(DIGEST_LENGTH)))?;
        Ok(Some(Self {
            prefix: prefix.into(),
            suffix: suffix.into(),
            level,
        }))
    }

    /// The part of `path` that decides the topic. One level of a hive-style path loses its `field=`.
    pub fn select<'a>(&self, path: &'a str, hive_style: bool) -> &'a str {
        let Some(level) = self.level else { return path };
        let text = path.split('/').nth(level).unwrap_or("");
        match text.split_once('=') {
            Some((_, value)) if hive_style => value,
            _ => text,
        }
    }

    /// The topic for a selected part. Plain text is kept, with `--` for `/`. Other text is made
    /// legal and gets a digest at its end, so that different parts get different topics.
    pub fn topic(&self, part: &str) -> String {
        let room = MAX_TOPIC_LENGTH - self.prefix.len() - self.suffix.len();
        let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        // Plain text has only single dashes, so it cannot contain either separator.
        let is_plain = part
            .split(['/', '-'])
            .all(|word| !word.is_empty() && word.chars().all(is_word));
        let mut name = part.replace('/', LEVEL_SEPARATOR);
        if !is_plain || name.len() > room {
            let legal = name.chars().map(|c| if is_word(c) { c } else { '-' });
            name = legal.take(room - DIGEST_LENGTH).collect();
            let _ = write!(name, "{DIGEST_SEPARATOR}{:016x}", fnv1a(part));
        }
        format!("{}{name}{}", self.prefix, self.suffix)
    }

    /// Whether `text` is this template, or one that differs only in the part of the path it takes.
    pub fn names_like(&self, text: &str) -> bool {
        matches!(Self::parse(text), Ok(Some(other))
            if other.prefix == self.prefix && other.suffix == self.suffix)
    }

    /// The level that the template takes, counted from 1, if `path` has fewer.
    pub fn level_beyond(&self, path: &str) -> Option<usize> {
        let level = self.level? + 1;
        (path.split('/').count() < level).then_some(level)
    }

    /// Whether some path could give this topic.
    pub fn matches(&self, topic: &str) -> bool {
        topic
            .strip_prefix(&self.prefix)
            .and_then(|rest| rest.strip_suffix(&self.suffix))
            .is_some_and(|part| !part.is_empty())
    }

    /// A Java regular expression that matches the template's topics, except the `reserved` ones.
    pub fn pattern(&self, reserved: &[String]) -> String {
        let literal = |text: &str| text.replace('.', "[.]");
        let reserved = reserved.iter().filter(|topic| self.matches(topic));
        let exclusions: String = reserved
            .map(|topic| format!("(?!{}$)", literal(topic)))
            .collect();
        format!(
            "{exclusions}{}.+{}",
            literal(&self.prefix),
            literal(&self.suffix)
        )
    }
}

/// The level of `partition_path.N`, counted from 0.
fn parse_level(placeholder: &str) -> Result<usize, String> {
    match placeholder
        .strip_prefix("partition_path.")
        .map(str::parse::<usize>)
    {
        Some(Ok(level @ 1..)) => Ok(level - 1),
        _ => Err(format!(
            "unknown placeholder {{{placeholder}}}; use {{partition_path}}, or \
             {{partition_path.1}} for the path's first level"
        )),
    }
}

/// Applies Kafka's rule for topic names.
pub fn check_topic_name(name: &str) -> Result<(), String> {
    let is_legal = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-');
    if (1..=MAX_TOPIC_LENGTH).contains(&name.len())
        && name.chars().all(is_legal)
        && !matches!(name, "." | "..")
    {
        return Ok(());
    }
    Err(format!(
        "a topic name is 1 to {MAX_TOPIC_LENGTH} ASCII letters, digits, `.`, `_` or `-`"
    ))
}

/// 64-bit FNV-1a. It is part of topic names, so it can never change.
fn fnv1a(text: &str) -> u64 {
    let mut hasher = FnvHasher::default();
    hasher.write(text.as_bytes());
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashMap;

    fn topic(template: &str, path: &str, hive_style: bool) -> String {
        let template = Template::parse(template).unwrap().unwrap();
        template.topic(template.select(path, hive_style))
    }

    #[test]
    fn plain_paths_read_well() {
        assert_eq!(
            topic("o.{partition_path}", "eu-west/acme_1", false),
            "o.eu-west--acme_1"
        );
        assert_eq!(
            topic("o.{partition_path.2}.v1", "eu/IN/2026", false),
            "o.IN.v1"
        );
        assert_eq!(
            topic("o.{partition_path.1}", "country=IN/d=1", true),
            "o.IN"
        );
    }

    #[test]
    fn other_paths_end_in_a_digest_that_never_changes() {
        assert_eq!(
            topic("o.{partition_path}", "", false),
            "o.---cbf29ce484222325"
        );
        assert_eq!(
            topic("o.{partition_path}", ".", false),
            "o.----af63a34c86018bb1"
        );
    }

    #[test]
    fn random_paths_get_legal_and_distinct_topics() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut owners = HashMap::new();
        for _ in 0..50_000 {
            let stem = "x".repeat(random.choice([0, 0, 0, 228, 244, 300]).unwrap());
            let tail: String = (0..random.usize(..6))
                .map(|_| {
                    random
                        .choice(['a', '-', '_', '.', '/', '=', ' ', 'é'])
                        .unwrap()
                })
                .collect();
            let path = stem + &tail;
            let name = topic("o.{partition_path}", &path, false);
            assert_eq!(check_topic_name(&name), Ok(()), "{path:?}");
            let as_kafka_compares = name.replace('.', "_");
            assert_eq!(
                *owners.entry(as_kafka_compares).or_insert(path.clone()),
                path
            );
        }
    }

    #[test]
    fn malformed_templates_are_refused() {
        for text in [
            "o.{path}",
            "o.{partition_path",
            "o.{partition_path.0}",
            "{partition_path}",
            "o/{partition_path}",
            "o.{partition_path.1}.{partition_path.2}",
            "o keyed",
        ] {
            assert!(Template::parse(text).is_err(), "{text}");
        }
    }
}
