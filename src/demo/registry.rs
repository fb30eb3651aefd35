//! The part of Confluent's Schema Registry REST API that serializers and lakekey use.
//!
//! It keeps schemas in memory, checks no compatibility and has no authentication.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::json;
use tokio::runtime::Handle;
use tokio::task::JoinHandle;

use super::catalog::{ApiError, Catalog, Definition, LATEST};

/// A running mock registry. Dropping it closes the port.
pub(crate) struct MockRegistry {
    address: SocketAddr,
    server: JoinHandle<()>,
}

impl MockRegistry {
    /// Serves an empty registry on `runtime`. Port 0 picks a free port.
    pub(crate) fn start(listen: SocketAddr, runtime: &Handle) -> io::Result<Self> {
        let listener = std::net::TcpListener::bind(listen)?;
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;
        let _context = runtime.enter();
        let listener = tokio::net::TcpListener::from_std(listener)?;
        let server = runtime.spawn(async move {
            if let Err(error) = axum::serve(listener, routes()).await {
                tracing::error!(%error, "the sample registry stopped");
            }
        });
        Ok(Self { address, server })
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}", self.address)
    }
}

impl Drop for MockRegistry {
    fn drop(&mut self) {
        self.server.abort();
    }
}

type SharedCatalog = Arc<Mutex<Catalog>>;

fn routes() -> Router {
    Router::new()
        .route("/", get(async || reply(Ok(json!({})))))
        .route("/schemas/ids/{id}", get(by_id))
        .route("/schemas/guids/{guid}", get(by_guid))
        .route("/subjects", get(subjects))
        .route("/subjects/{subject}", post(find))
        .route("/subjects/{subject}/versions", get(versions).post(register))
        .route("/subjects/{subject}/versions/{version}", get(by_version))
        .fallback(async || failure(StatusCode::NOT_FOUND, 404, "HTTP 404 Not Found"))
        .with_state(SharedCatalog::default())
}

async fn by_id(State(catalog): State<SharedCatalog>, Path(id): Path<i64>) -> Response {
    reply(catalog.lock().schema(|stored| i64::from(stored.id) == id))
}

async fn by_guid(State(catalog): State<SharedCatalog>, Path(guid): Path<String>) -> Response {
    let guid = guid.to_ascii_lowercase();
    reply(catalog.lock().schema(|stored| stored.guid == guid))
}

async fn subjects(State(catalog): State<SharedCatalog>) -> Response {
    reply(Ok(catalog.lock().subjects()))
}

async fn versions(State(catalog): State<SharedCatalog>, Path(subject): Path<String>) -> Response {
    reply(catalog.lock().version_numbers(&subject))
}

async fn by_version(
    State(catalog): State<SharedCatalog>,
    Path((subject, version)): Path<(String, String)>,
) -> Response {
    let number = match version.as_str() {
        "latest" => Ok(LATEST),
        text => text.parse().map_err(|_| ApiError::InvalidVersion(version)),
    };
    reply(number.and_then(|number| catalog.lock().version(&subject, number)))
}

async fn register(
    State(catalog): State<SharedCatalog>,
    Path(subject): Path<String>,
    body: Bytes,
) -> Response {
    reply(parse(&body).and_then(|new| catalog.lock().register(&subject, new)))
}

async fn find(
    State(catalog): State<SharedCatalog>,
    Path(subject): Path<String>,
    body: Bytes,
) -> Response {
    reply(parse(&body).and_then(|wanted| catalog.lock().find(&subject, wanted)))
}

/// Clients label the body with one of several content types, so the label is not checked.
fn parse(body: &[u8]) -> Result<Definition, ApiError> {
    serde_json::from_slice(body).map_err(|cause| ApiError::InvalidSchema(cause.to_string()))
}

const CONTENT_TYPE: [(header::HeaderName, &str); 1] = [(
    header::CONTENT_TYPE,
    "application/vnd.schemaregistry.v1+json",
)];

fn reply(result: Result<impl Serialize, ApiError>) -> Response {
    match result {
        Ok(body) => (CONTENT_TYPE, Json(body)).into_response(),
        Err(error) => {
            let status = StatusCode::from_u16(error.code() / 100).unwrap_or_default();
            failure(status, error.code(), &error.to_string())
        }
    }
}

fn failure(status: StatusCode, code: u16, message: &str) -> Response {
    let body = json!({"error_code": code, "message": message});
    (status, CONTENT_TYPE, Json(body)).into_response()
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    struct Client(MockRegistry, reqwest::Client);

    impl Client {
        fn start() -> Self {
            let registry = MockRegistry::start(([127, 0, 0, 1], 0).into(), &Handle::current());
            let http = reqwest::Client::builder().no_proxy().build();
            Self(registry.unwrap(), http.unwrap())
        }

        async fn call(&self, path: &str, body: Option<Value>) -> (u16, Value) {
            let url = format!("{}{path}", self.0.url());
            let request = match body {
                Some(body) => self.1.post(url).json(&body),
                None => self.1.get(url),
            };
            let response = request.send().await.unwrap();
            (response.status().as_u16(), response.json().await.unwrap())
        }

        async fn register(&self, subject: &str, body: Value) -> Value {
            let path = format!("/subjects/{subject}/versions");
            self.call(&path, Some(body)).await.1
        }
    }

    #[tokio::test]
    async fn equal_schemas_share_an_id_and_others_become_new_versions() {
        let client = Client::start();
        let first = json!({"schema": r#"{"type":"long"}"#});
        let respelt =
            json!({"schema": r#"{ "type": "long" }"#, "schemaType": "AVRO", "references": []});
        assert_eq!(client.register("a", first.clone()).await["id"], 1);
        assert_eq!(client.register("a", respelt.clone()).await["version"], 1);
        assert_eq!(client.register("b", respelt).await["id"], 1);
        client.register("a", json!({"schema": "\"int\""})).await;

        let (_, latest) = client.call("/subjects/a/versions/latest", None).await;
        assert_eq!((&latest["id"], &latest["version"]), (&json!(2), &json!(2)));
        assert_eq!(
            client.call("/subjects/a", Some(first)).await.1["version"],
            1
        );
        assert_eq!(
            client.call("/subjects/a/versions", None).await.1,
            json!([1, 2])
        );
        assert_eq!(client.call("/subjects", None).await.1, json!(["a", "b"]));
    }

    #[tokio::test]
    async fn a_schema_comes_back_with_its_references_by_id_and_by_guid() {
        let client = Client::start();
        let references = json!([{"name": "Id", "subject": "common/id", "version": 1}]);
        let user = json!({"schema": r#"["null","Id"]"#, "references": references});
        assert_eq!(
            client.register("a", user.clone()).await["error_code"],
            42201
        );

        let id = json!({"schema": r#"{"type":"fixed","name":"Id","size":4}"#});
        client.register("common%2Fid", id).await;
        let stored = client.register("a", user.clone()).await;
        let by_guid = format!("/schemas/guids/{}", stored["guid"].as_str().unwrap());
        for path in ["/schemas/ids/2?deleted=true", &by_guid] {
            let (_, found) = client.call(path, None).await;
            assert_eq!(found["schema"], user["schema"]);
            assert_eq!(found["references"], references);
        }
    }

    #[tokio::test]
    async fn refusals_carry_confluents_error_codes() {
        let client = Client::start();
        client.register("a", json!({"schema": "\"int\""})).await;
        for (path, status, code) in [
            ("/subjects/b/versions/1", 404, 40401),
            ("/subjects/a/versions/2", 404, 40402),
            ("/schemas/ids/9", 404, 40403),
            ("/schemas/ids/-1", 404, 40403),
            (
                "/schemas/guids/00000000-0000-0000-0000-000000000000",
                404,
                40403,
            ),
            ("/subjects/a/versions/0", 422, 42202),
            ("/elsewhere", 404, 404),
        ] {
            let (got, body) = client.call(path, None).await;
            assert_eq!((got, &body["error_code"]), (status, &json!(code)), "{path}");
        }
        let broken = client.register("a", json!({"schema": "{"})).await;
        assert_eq!(broken["error_code"], 42201);
    }
}
