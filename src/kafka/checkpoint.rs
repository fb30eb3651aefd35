//! Offsets as Hudi Streamer writes them in its commits: `orders,0:120,1:98`.

use std::collections::BTreeMap;

use lakekey_core::route::check_topic_name;

use super::types::{Offsets, Partition};

/// Parses one topic's checkpoint. Each offset is the next one to read.
pub(crate) fn parse(text: &str) -> Option<Offsets> {
    let (topic, entries) = text.split_once(',')?;
    check_topic_name(topic.trim()).ok()?;
    let mut offsets = Offsets::new();
    for entry in entries.split(',') {
        let (number, offset) = entry.split_once(':')?;
        let number = number.trim().parse().ok()?;
        let offset = offset.trim().parse().ok()?;
        let known = offsets.insert(Partition::new(topic.trim(), number), offset);
        if known.is_some() || number < 0 || offset < 0 {
            return None;
        }
    }
    Some(offsets)
}

/// One checkpoint for each topic.
pub(crate) fn format(offsets: &Offsets) -> Vec<String> {
    let mut texts = BTreeMap::new();
    for (Partition { topic, number }, offset) in offsets {
        *texts.entry(topic).or_insert_with(|| topic.to_string()) += &format!(",{number}:{offset}");
    }
    texts.into_values().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_streamer_writes_and_nothing_else() {
        let offsets = parse("orders.v1,1:98, 0:120").unwrap();
        assert_eq!(format(&offsets), ["orders.v1,0:120,1:98"]);
        for text in ["orders", "orders,", "0:1,1:2", "t,0:-1", "t,0:1,0:2", "t,0"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
