//! The `[tracking]` table, with its defaults filled in.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use super::resolver::Resolver;

const WEEK: Duration = Duration::from_secs(7 * 24 * 3600);
/// Kafka takes a name of up to 249 characters.
const MAX_STEM: usize = 249 - ".state".len();

/// Where the state is kept. Whether any is kept is among the enricher's settings.
#[derive(Clone)]
pub(crate) struct TrackingConfig {
    pub topic: String,
    pub dir: PathBuf,
    pub forget_deleted_after: Duration,
}

impl Resolver<'_> {
    pub(super) fn tracking(&mut self) -> TrackingConfig {
        let table = &self.file.tracking;
        let output = self.get(&self.file.output.topic);
        let default_topic = || state_topic_of(&output.map(|topic| topic.text).unwrap_or_default());
        TrackingConfig {
            topic: self
                .get(&table.topic)
                .map_or_else(default_topic, |name| name.0),
            dir: self.path(&table.dir).unwrap_or_else(default_dir),
            forget_deleted_after: self
                .get(&table.forget_deleted_after)
                .map_or(WEEK, |span| span.0),
        }
    }
}

fn state_topic_of(output: &str) -> String {
    let mut stem = String::new();
    for part in output.split('{') {
        match part.split_once('}') {
            Some((_, after_path)) => stem.extend(["_", after_path]),
            None => stem.push_str(part),
        }
    }
    format!("{}.state", &stem[..stem.floor_char_boundary(MAX_STEM)])
}

fn default_dir() -> PathBuf {
    let stated = env::var_os("XDG_STATE_HOME").map(PathBuf::from);
    let of_user = stated.filter(|path| path.is_absolute());
    let of_user = of_user.or_else(|| Some(env::home_dir()?.join(".local/state")));
    of_user.unwrap_or("/var/lib".into()).join("lakekey")
}

#[cfg(test)]
mod tests {
    use super::state_topic_of;

    #[test]
    fn the_state_topic_is_named_after_the_output() {
        assert_eq!(state_topic_of("orders.keyed"), "orders.keyed.state");
        assert_eq!(state_topic_of("by.{partition_path.1}.v2"), "by._.v2.state");
        assert_eq!(state_topic_of(&"x".repeat(249)).len(), 249);
    }
}
