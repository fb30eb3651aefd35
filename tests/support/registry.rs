//! A mock schema registry that fails on demand.

#[path = "http_server.rs"]
mod http_server;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use http_server::Server;

#[derive(Default)]
struct RegistryState {
    answers: HashMap<String, Value>,
    /// The versions of the subjects that `add_version` or a client has added to.
    subjects: HashMap<String, Vec<Value>>,
    failure: Option<u16>,
    /// If set, the HTTP status that refuses a schema which is new to its subject.
    refusal: Option<u16>,
    /// Counts the requests for a schema by its id.
    requests: usize,
}

pub struct Registry {
    pub url: String,
    state: Arc<Mutex<RegistryState>>,
}

pub struct Request {
    pub target: String,
    /// The request line and the headers.
    pub head: Vec<String>,
    pub body: Option<Value>,
}

impl Request {
    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap()
    }
}

/// Answers one request at a time with a status and JSON, until the tests end. Returns the URL.
pub fn serve(answer: impl Fn(&Request) -> (u16, Value) + Send + 'static) -> String {
    let answer = Mutex::new(answer);
    let server = Server::start(move |call| {
        let request = Request {
            target: call.target.clone(),
            head: call.head.clone(),
            body: serde_json::from_str(&call.body).ok(),
        };
        let (status, body) = answer.lock()(&request);
        (status, body.to_string())
    });
    let url = server.url();
    // Dropping the server would stop it.
    std::mem::forget(server);
    url
}

impl Registry {
    pub fn start() -> Self {
        let state = Arc::new(Mutex::new(RegistryState::default()));
        let shared = state.clone();
        let url = serve(move |request| shared.lock().answer(request.path(), request.body.clone()));
        Self { url, state }
    }

    pub fn register(&self, id: u32, schema: &str) {
        self.state
            .lock()
            .answers
            .insert(format!("/schemas/ids/{id}"), json!({"schema": schema}));
    }

    pub fn set_latest(&self, subject: &str, id: u32, schema: &str) {
        let answer = json!({"subject": subject, "version": 1, "id": id, "schema": schema});
        self.state
            .lock()
            .answers
            .insert(format!("/subjects/{subject}/versions/latest"), answer);
    }

    /// `references` names the first versions of other subjects.
    pub fn add_version(&self, subject: &str, id: u32, schema: &str, references: &[&str]) {
        let reference = |subject| json!({"name": subject, "subject": subject, "version": 1});
        let references: Vec<_> = references.iter().map(reference).collect();
        let version = json!({"id": id, "schema": schema, "references": references});
        self.state.lock().add(subject, version);
    }

    /// Returns a subject's versions, each with `id`, `schema` and any `references`.
    pub fn versions(&self, subject: &str) -> Vec<Value> {
        let subjects = &self.state.lock().subjects;
        subjects.get(subject).cloned().unwrap_or_default()
    }

    /// Answers each new version with this status, until it is set to `None`.
    pub fn refuse_with(&self, status: Option<u16>) {
        self.state.lock().refusal = status;
    }

    /// Lets a client register any schema under `subject`, and answers with `id`.
    pub fn accept(&self, subject: &str, id: u32) {
        let path = format!("/subjects/{subject}/versions");
        self.state.lock().answers.insert(path, json!({"id": id}));
    }

    /// Answers every request with this status, until it is set to `None`.
    pub fn fail_with(&self, status: Option<u16>) {
        self.state.lock().failure = status;
    }

    pub fn requests(&self) -> usize {
        self.state.lock().requests
    }
}

impl RegistryState {
    fn add(&mut self, subject: &str, mut version: Value) -> Value {
        let id = version["id"].as_u64().unwrap();
        version["guid"] = format!("00000000-0000-0000-0000-{id:012x}").into();
        let versions = self.subjects.entry(subject.into()).or_default();
        versions.push(version.clone());
        let paths = [
            format!("/schemas/ids/{id}"),
            format!("/schemas/guids/{}", version["guid"].as_str().unwrap()),
            format!("/subjects/{subject}/versions/{}", versions.len()),
            format!("/subjects/{subject}/versions/latest"),
        ];
        self.answers
            .extend(paths.map(|path| (path, version.clone())));
        version
    }

    fn about_subject(&mut self, path: &str, posted: Option<Value>) -> Option<(u16, Value)> {
        if path.starts_with("/compatibility") {
            return Some((200, json!({"is_compatible": self.refusal.is_none()})));
        }
        let subject = path.strip_prefix("/subjects/")?.strip_suffix("/versions")?;
        let Some(mut new) = posted else {
            return Some((200, (1..=self.subjects.get(subject)?.len()).collect()));
        };
        let mut versions = self.subjects.get(subject).into_iter().flatten();
        if let Some(known) = versions.find(|known| known["schema"] == new["schema"]) {
            return Some((200, known.clone()));
        } else if let Some(status) = self.refusal {
            return Some((
                status,
                json!({"error_code": status, "message": "not compatible"}),
            ));
        }
        new["id"] = (100 + self.subjects.values().flatten().count()).into();
        Some((200, self.add(subject, new)))
    }

    fn answer(&mut self, path: &str, posted: Option<Value>) -> (u16, Value) {
        self.requests += usize::from(path.starts_with("/schemas/"));
        let error_code = if path.starts_with("/subjects") {
            40401
        } else {
            40403
        };
        match (self.failure, self.answers.get(path)) {
            (Some(status), _) => (status, json!({"error_code": status, "message": "failing"})),
            (None, Some(answer)) => (200, answer.clone()),
            (None, None) => self.about_subject(path, posted).unwrap_or((
                404,
                json!({"error_code": error_code, "message": "not found"}),
            )),
        }
    }
}
