//! Bounds the number and the life of connections, which share descriptors with Kafka's clients.
//!
//! At the limit, an old connection is closed. If new connections waited instead, idle clients could
//! shut out a health probe.

use std::pin::pin;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::sleep;

const MAX_CONNECTIONS: usize = 128;
const MAX_HEAD_BYTES: usize = 64 << 10;
/// From connecting to the end of the first request's head.
const FIRST_REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// From one request to the next, reading the reply included. Scrapers come at least this often.
const NEXT_REQUEST_TIMEOUT: Duration = Duration::from_secs(150);

struct Connection {
    task: JoinHandle<()>,
    has_sent_request: watch::Receiver<bool>,
}

pub(super) async fn accept(mut listener: TcpListener, routes: Router) {
    // The oldest is first.
    let mut open: Vec<Connection> = Vec::new();
    loop {
        // axum's `accept` waits out errors, such as a lack of descriptors.
        let (stream, _) = Listener::accept(&mut listener).await;
        open.retain(|connection| !connection.task.is_finished());
        if open.len() >= MAX_CONNECTIONS {
            let evicted = open.remove(eviction_index(&open)).task;
            evicted.abort();
            // Its descriptor is free only once the task has ended.
            let _ = evicted.await;
        }
        let (request_seen, has_sent_request) = watch::channel(false);
        let task = tokio::spawn(serve_connection(stream, routes.clone(), request_seen));
        open.push(Connection {
            task,
            has_sent_request,
        });
    }
}

/// Picks the oldest connection that has sent no request, which spares scrapers, or else the oldest
/// of all. The newer half is exempt, since it may not have had time to send one.
fn eviction_index(open: &[Connection]) -> usize {
    open[..open.len() / 2]
        .iter()
        .position(|connection| !*connection.has_sent_request.borrow())
        .unwrap_or(0)
}

/// Answers requests until the client leaves or is too slow.
async fn serve_connection(stream: TcpStream, routes: Router, request_seen: watch::Sender<bool>) {
    let mut requests = request_seen.subscribe();
    let routes = TowerToHyperService::new(routes);
    let service = service_fn(move |request| {
        request_seen.send_replace(true);
        routes.call(request)
    });
    let connection = http1::Builder::new()
        .max_buf_size(MAX_HEAD_BYTES)
        .serve_connection(TokioIo::new(stream), service);
    let mut connection = pin!(connection);
    let mut timeout = FIRST_REQUEST_TIMEOUT;
    loop {
        tokio::select! {
            biased;
            _ = &mut connection => return,
            Ok(()) = requests.changed() => timeout = NEXT_REQUEST_TIMEOUT,
            () = sleep(timeout) => return,
        }
    }
}
