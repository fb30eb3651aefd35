//! A scripted HTTP server, plain or with TLS, that records the requests it gets.
//!
//! The unit tests in `src/registry/tests/` include this file too.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use openssl::ssl::SslAcceptor;
use parking_lot::Mutex;

#[derive(Clone)]
pub struct Call {
    pub target: String,
    pub body: String,
    pub authorization: Option<String>,
    /// The request line and the headers.
    pub head: Vec<String>,
}

impl Call {
    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap()
    }
}

pub type Response = (u16, String);

pub struct Server {
    pub address: SocketAddr,
    calls: Arc<Mutex<Vec<Call>>>,
    stopped: Arc<AtomicBool>,
}

impl Server {
    pub fn start(script: impl Fn(&Call) -> Response + Send + Sync + 'static) -> Self {
        Self::start_with(None, script)
    }

    pub fn start_with(
        tls: Option<SslAcceptor>,
        script: impl Fn(&Call) -> Response + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let server = Self {
            address,
            calls: Arc::default(),
            stopped: Arc::default(),
        };
        let calls = Arc::clone(&server.calls);
        let stopped = Arc::clone(&server.stopped);
        let respond = Arc::new(move |call: Call| {
            calls.lock().push(call.clone());
            script(&call)
        });
        thread::spawn(move || {
            for stream in listener
                .incoming()
                .flatten()
                .take_while(|_| !stopped.load(Ordering::SeqCst))
            {
                let tls = tls.clone();
                let respond = Arc::clone(&respond);
                thread::spawn(move || match tls {
                    Some(tls) => serve(tls.accept(stream).ok()?, &*respond),
                    None => serve(stream, &*respond),
                });
            }
        });
        server
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn calls(&self) -> Vec<Call> {
        self.calls.lock().clone()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        // Wakes the accepting thread, so that it sees the flag.
        let _ = TcpStream::connect(self.address);
    }
}

fn serve(mut stream: impl Read + Write, respond: &impl Fn(Call) -> Response) -> Option<()> {
    let mut reader = BufReader::new(&mut stream);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let header = |name| head.iter().find_map(|line| line.strip_prefix(name));
    let length = header("content-length: ").map_or(Some(0), |text| text.parse().ok())?;
    let (status, body) = respond(Call {
        body: std::io::read_to_string(reader.take(length)).ok()?,
        target: head.first()?.split(' ').nth(1)?.to_owned(),
        authorization: header("authorization: ").map(str::to_owned),
        head: head.clone(),
    });
    let length = body.len();
    let reply = format!(
        "HTTP/1.1 {status} X\r\ncontent-type: application/json\r\ncontent-length: {length}\r\n\
         connection: close\r\n\r\n{body}"
    );
    stream.write_all(reply.as_bytes()).ok()
}
