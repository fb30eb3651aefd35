//! Serves `/metrics`, `/healthz` and `/readyz`.

mod connections;
mod pages;

use std::io;
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};
use std::sync::Arc;

use axum::Router;
use axum::extract::Query;
use axum::http::{StatusCode, header};
use axum::routing::get;
use tokio::net::TcpListener;
use tokio::runtime::Handle;

use super::health::{Health, Roster};
use super::metrics;

/// Used when the configuration names no address.
pub(crate) const DEFAULT_ADDRESS: SocketAddr =
    SocketAddr::V4(SocketAddrV4::new(Ipv4Addr::LOCALHOST, 9464));

/// The query string, which may select one pipeline.
#[derive(serde::Deserialize)]
struct ProbeQuery {
    pipeline: Option<String>,
}

/// Serves in the background for as long as the runtime lasts. Returns the address bound.
pub(crate) fn serve(
    address: SocketAddr,
    pipelines: Roster,
    runtime: &Handle,
) -> io::Result<SocketAddr> {
    let listener = runtime.block_on(TcpListener::bind(address))?;
    let bound = listener.local_addr()?;
    let page = |page: fn(&[Arc<Health>], Option<&str>) -> pages::Page| {
        let pipelines = pipelines.clone();
        get(async move |Query(query): Query<ProbeQuery>| {
            page(&pipelines.lock().clone(), query.pipeline.as_deref())
        })
    };
    let text_format = [(
        header::CONTENT_TYPE,
        "text/plain; version=0.0.4; charset=utf-8",
    )];
    let routes = Router::new()
        .route("/healthz", page(pages::liveness))
        .route("/readyz", page(pages::readiness))
        .route(
            "/metrics",
            get(async move || {
                let pipelines = pipelines.lock().clone();
                (
                    text_format,
                    metrics::render(pipelines.iter().map(|health| &health.metrics)),
                )
            }),
        )
        .fallback(async || (StatusCode::NOT_FOUND, "try /metrics, /healthz or /readyz\n"));
    runtime.spawn(connections::accept(listener, routes));
    Ok(bound)
}
