//! The responses of `/healthz` and `/readyz`.

use std::sync::Arc;
use std::time::Instant;

use axum::http::StatusCode;

use crate::telemetry::health::Health;

pub(super) type Page = (StatusCode, String);

/// Fails only for a stuck worker. A pipeline that has stopped is listed, but does not fail the
/// probe.
pub(super) fn liveness(pipelines: &[Arc<Health>], wanted: Option<&str>) -> Page {
    let now = Instant::now();
    let (status, mut text) = probe(pipelines, wanted, |health| health.liveness(now));
    for health in selected(pipelines, wanted) {
        if let Some(why) = health.failure() {
            text += &format!("{}: {why}\n", health.name);
        }
    }
    (status, text)
}

pub(super) fn readiness(pipelines: &[Arc<Health>], wanted: Option<&str>) -> Page {
    probe(pipelines, wanted, Health::readiness)
}

fn selected<'a>(
    all: &'a [Arc<Health>],
    wanted: Option<&'a str>,
) -> impl Iterator<Item = &'a Health> {
    all.iter()
        .map(Arc::as_ref)
        .filter(move |health| wanted.is_none_or(|name| name == health.name))
}

fn probe(
    pipelines: &[Arc<Health>],
    wanted: Option<&str>,
    check: impl Fn(&Health) -> Result<(), String>,
) -> Page {
    if selected(pipelines, wanted).next().is_none() {
        return (StatusCode::NOT_FOUND, "there is no such pipeline\n".into());
    }
    let faults = selected(pipelines, wanted).filter_map(|health| {
        let why = check(health).err()?;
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
