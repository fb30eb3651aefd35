//! What the health pages say of the pipelines of one process.

use std::sync::Arc;
use std::time::Instant;

use axum::http::StatusCode;

use crate::telemetry::health::Health;

pub(super) type Page = (StatusCode, String);

/// Fails only for what a restart cures. A pipeline that has stopped is named, and fails nothing.
pub(super) fn liveness(pipelines: &[Arc<Health>], wanted: Option<&str>) -> Page {
    let now = Instant::now();
    let (status, mut text) = verdict(pipelines, wanted, |health| health.liveness(now));
    for health in chosen(pipelines, wanted) {
        text.extend((health.failure()).map(|why| format!("{}: {why}\n", health.name)));
    }
    (status, text)
}

pub(super) fn readiness(pipelines: &[Arc<Health>], wanted: Option<&str>) -> Page {
    verdict(pipelines, wanted, Health::readiness)
}

fn chosen<'a>(all: &'a [Arc<Health>], wanted: Option<&'a str>) -> impl Iterator<Item = &'a Health> {
    (all.iter().map(Arc::as_ref))
        .filter(move |health| wanted.is_none_or(|name| name == health.name))
}

fn verdict(
    pipelines: &[Arc<Health>],
    wanted: Option<&str>,
    judge: impl Fn(&Health) -> Result<(), String>,
) -> Page {
    if chosen(pipelines, wanted).next().is_none() {
        return (StatusCode::NOT_FOUND, "there is no such pipeline\n".into());
    }
    let faults = chosen(pipelines, wanted).filter_map(|health| {
        let why = judge(health).err()?;
        Some(match pipelines.len() {
            1 => format!("{why}\n"),
            _ => format!("{}: {why}\n", health.name),
        })
    });
    match faults.collect::<String>() {
        text if text.is_empty() => (StatusCode::OK, "ok\n".into()),
        text => (StatusCode::SERVICE_UNAVAILABLE, text),
    }
}
