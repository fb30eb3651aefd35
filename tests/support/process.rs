//! The binary as a child process.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use super::wait_until;

/// Returns the binary under test. Set `LAKEKEY_BIN` to test another build.
pub fn binary() -> PathBuf {
    std::env::var_os("LAKEKEY_BIN").map_or(env!("CARGO_BIN_EXE_lakekey").into(), PathBuf::from)
}

/// Runs a command that takes no `-c`, or whose arguments contain spaces.
pub fn run(arguments: &[&str]) -> Ended {
    let output = Command::new(binary()).args(arguments).output().unwrap();
    Ended {
        code: output.status.code(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

/// A running lakekey, which is killed when dropped. Its log is shown if the test is failing.
pub struct Lakekey {
    child: Child,
    stdout: PathBuf,
    stderr: PathBuf,
}

pub struct Ended {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ended {
    /// Checks the exit code, and that each of `phrases` was printed.
    #[track_caller]
    pub fn expect(self, code: i32, phrases: &[&str]) -> Self {
        let all = format!("{}{}", self.stdout, self.stderr);
        assert_eq!(self.code, Some(code), "{all}");
        for phrase in phrases {
            assert!(all.contains(phrase), "{phrase:?} is not in:\n{all}");
        }
        self
    }
}

impl Lakekey {
    pub fn start(arguments: &str, config: &Path) -> Self {
        Self::start_with(arguments, config, "", None)
    }

    /// Starts lakekey after the shell command `prelude`. If given, `outlet` replaces the log file.
    pub fn start_with(
        arguments: &str,
        config: &Path,
        prelude: &str,
        outlet: Option<Stdio>,
    ) -> Self {
        let stdout = config.with_extension("out");
        let stderr = config.with_extension("log");
        let child = Command::new("sh")
            .args(["-ec", &format!("{prelude}\nexec \"$@\""), "sh"])
            .arg(binary())
            .args(arguments.split(' '))
            .arg("-c")
            .arg(config)
            .env("TZ", "Pacific/Kiritimati")
            .stdout(File::create(&stdout).unwrap())
            .stderr(outlet.unwrap_or_else(|| File::create(&stderr).unwrap().into()))
            .spawn()
            .unwrap();
        Self {
            child,
            stdout,
            stderr,
        }
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.stderr).unwrap_or_default()
    }

    #[track_caller]
    pub fn await_log(&self, phrase: &str) {
        wait_until(&format!("the log says {phrase:?}"), || {
            self.log().contains(phrase)
        });
    }

    pub fn signal(&self, name: &str) {
        let command = format!("kill -{name} {}", self.child.id());
        assert!(
            Command::new("sh")
                .args(["-c", &command])
                .status()
                .unwrap()
                .success()
        );
    }

    pub fn stop(self) -> Ended {
        self.signal("TERM");
        self.wait()
    }

    pub fn wait(mut self) -> Ended {
        wait_until("lakekey exits", || self.child.try_wait().unwrap().is_some());
        let code = self.child.wait().unwrap().code();
        Ended {
            code,
            stdout: fs::read_to_string(&self.stdout).unwrap(),
            stderr: self.log(),
        }
    }

    pub fn address(&self) -> String {
        const MARK: &str = "/readyz at http://";
        self.await_log(MARK);
        self.log()
            .split(MARK)
            .nth(1)
            .unwrap()
            .split(['\n', '"'])
            .next()
            .unwrap()
            .into()
    }

    /// Sends an HTTP GET, and returns the status and the body.
    pub fn get(&self, path: &str) -> (u16, String) {
        let mut stream = TcpStream::connect(self.address()).unwrap();
        write!(stream, "GET {path} HTTP/1.0\r\n\r\n").unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        (
            response[9..12].parse().unwrap(),
            response.split_once("\r\n\r\n").unwrap().1.into(),
        )
    }

    /// Returns a series' value. Write `series` as in `/metrics`, but without the `lakekey_` prefix
    /// and the pipeline label.
    pub fn metric(&self, series: &str) -> Option<f64> {
        let prefix = format!("lakekey_{series} ");
        let label = regex::Regex::new(r#"\{pipeline="[^"]*"\}|,pipeline="[^"]*""#).unwrap();
        label
            .replace_all(&self.get("/metrics").1, "")
            .lines()
            .find_map(|line| line.strip_prefix(&prefix)?.parse().ok())
    }

    #[track_caller]
    pub fn await_metric(&self, series: &str, value: u32) {
        wait_until(&format!("{series} is {value}"), || {
            self.metric(series) == Some(value.into())
        });
    }

    #[track_caller]
    pub fn await_delivered(&self, count: u32) {
        self.await_metric("records_total{outcome=\"delivered\"}", count);
    }

    #[track_caller]
    pub fn await_readiness(&self, status: u16, phrase: &str) {
        wait_until(&format!("/readyz is {status} {phrase}"), || {
            let (now, body) = self.get("/readyz");
            now == status && body.contains(phrase)
        });
    }
}

impl Drop for Lakekey {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("lakekey's log:\n{}", self.log());
        }
    }
}
