//! A schema registry that fails on demand.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

#[derive(Default)]
struct State {
    answers: HashMap<String, Value>,
    /// The versions of the subjects that `add_version` or a client has added to.
    subjects: HashMap<String, Vec<Value>>,
    failure: Option<u16>,
    /// The status for a schema that is new to its subject.
    refusal: Option<u16>,
    requests: usize,
}

pub struct Registry {
    pub url: String,
    state: Arc<Mutex<State>>,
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

/// Answers with a status and JSON for as long as the tests run. Returns the URL.
pub fn serve(answer: impl Fn(&Request) -> (u16, Value) + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut reader = BufReader::new(&stream);
            let lines = reader.by_ref().lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let Some(target) = head.first().and_then(|line| line.split(' ').nth(1)) else {
                continue;
            };
            let length = head
                .iter()
                .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            let mut posted = vec![0; length.unwrap_or(0)];
            let _ = reader.read_exact(&mut posted);
            let (status, body) = answer(&Request {
                target: target.into(),
                body: serde_json::from_slice(&posted).ok(),
                head,
            });
            let _ = write!(
                stream,
                "HTTP/1.0 {status} X\r\nContent-Type: application/json\r\n\r\n{body}"
            );
        }
    });
    url
}

impl Registry {
    pub fn start() -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        let url = serve(move |request| {
            (shared.lock().unwrap()).answer(request.path(), request.body.clone())
        });
        Self { url, state }
    }

    pub fn register(&self, id: u32, schema: &str) {
        self.state
            .lock()
            .unwrap()
            .answers
            .insert(format!("/schemas/ids/{id}"), json!({"schema": schema}));
    }

    pub fn set_latest(&self, subject: &str, id: u32, schema: &str) {
        let answer = json!({"subject": subject, "version": 1, "id": id, "schema": schema});
        self.state
            .lock()
            .unwrap()
            .answers
            .insert(format!("/subjects/{subject}/versions/latest"), answer);
    }

    /// `references` names the first versions of other subjects.
    pub fn add_version(&self, subject: &str, id: u32, schema: &str, references: &[&str]) {
        let reference = |subject| json!({"name": subject, "subject": subject, "version": 1});
        let references: Vec<_> = references.iter().map(reference).collect();
        let version = json!({"id": id, "schema": schema, "references": references});
        self.state.lock().unwrap().add(subject, version);
    }

    /// Each has `id` and `schema`, and any `references`.
    pub fn versions(&self, subject: &str) -> Vec<Value> {
        let subjects = &self.state.lock().unwrap().subjects;
        subjects.get(subject).cloned().unwrap_or_default()
    }

    /// Answers each new version with this status, until it is set to `None`.
    pub fn refuse_with(&self, status: Option<u16>) {
        self.state.lock().unwrap().refusal = status;
    }

    /// Lets a client register any schema under `subject`, and tells it this id.
    pub fn accept(&self, subject: &str, id: u32) {
        let path = format!("/subjects/{subject}/versions");
        self.state
            .lock()
            .unwrap()
            .answers
            .insert(path, json!({"id": id}));
    }

    /// Answers every request with this status, until it is set to `None`.
    pub fn fail_with(&self, status: Option<u16>) {
        self.state.lock().unwrap().failure = status;
    }

    pub fn requests(&self) -> usize {
        self.state.lock().unwrap().requests
    }
}

impl State {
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
        self.requests += 1;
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
