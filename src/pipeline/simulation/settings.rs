//! Draws a run's configuration.

use std::path::Path;

use super::model::input::INPUT;
use super::model::output::{DEAD_LETTERS, OUTPUT};
use super::model::world::{World, trace};
use crate::config::{ConfigFile, PipelineConfig};

const BY_VERSION: &str = "options.'hoodie.datasource.write.precombine.field' = 'version'";

pub fn random_config(world: &mut World) -> PipelineConfig {
    let mut text = random_text(&mut world.random);
    if world.state.is_on {
        world.table.is_ordered = world.random.bool();
        text.extend(world.table.is_ordered.then_some(BY_VERSION));
        let lifetime = if world.one_in(2) { "7d" } else { "5s" };
        text += &format!("\n[tracking]\nenabled = true\nforget_deleted_after = '{lifetime}'");
    }
    trace!(world, "{text}");
    let file = ConfigFile::parse(&text, Path::new("")).unwrap();
    file.pipeline().unwrap()
}

fn random_text(random: &mut fastrand::Rng) -> String {
    let mut pick = |choices: &[&'static str]| choices[random.usize(..choices.len())];
    let topic = pick(&[OUTPUT, "out.{partition_path}"]);
    format!(
        r#"
            workers = {}
            kafka."bootstrap.servers" = "model"
            registry.url = "http://model"
            input = {{ topics = ["{INPUT}"], group = "group", tombstones = "drop", on_lost_offsets = "{}" }}
            dead_letter.topic = "{DEAD_LETTERS}"
            [output]
            topic = "{topic}"
            guarantee = "{}"
            commit_interval = "{}"
            drain_timeout = "20s"
            [hudi]
            version = "1.1.1"
            options."hoodie.datasource.write.recordkey.field" = "id"
            options."hoodie.datasource.write.partitionpath.field" = "tenant"
            "#,
        pick(&["1", "1", "2"]),
        pick(&["fail", "continue"]),
        pick(&["at-least-once", "exactly-once"]),
        pick(&["100ms", "1s"]),
    )
}
