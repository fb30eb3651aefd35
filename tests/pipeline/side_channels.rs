//! Neither a blocked standard error nor HTTP clients can delay records or a shutdown.

use std::fs::File;
use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Stdio;

use crate::support::*;

/// A pipe with no room left, full of empty lines.
fn full_pipe() -> (PipeReader, PipeWriter) {
    let (reader, mut writer) = io::pipe().unwrap();
    // Wrap the pipe as a socket, since only sockets expose `set_nonblocking`. It works on any
    // descriptor.
    let mode = UnixStream::from(OwnedFd::from(writer.try_clone().unwrap()));
    mode.set_nonblocking(true).unwrap();
    while writer.write(b"\n").is_ok() {}
    mode.set_nonblocking(false).unwrap();
    (reader, writer)
}

fn await_committed(stage: &Stage, count: i64) {
    wait_until(&format!("{count} records are committed"), || {
        stage.committed().iter().sum::<i64>() == count
    });
}

fn assert_records_flow_and_a_stop_is_clean(stderr: Stdio) {
    let stage = Stage::on_mock();
    let lakekey = Lakekey::start_with("run", &stage.config(""), "", Some(stderr));
    stage.produce("in", &orders(0..100));
    stage.produce("in", &[Event::of("draws a warning")]);
    stage.produce("in", &orders(100..200));
    await_committed(&stage, 201);
    lakekey.stop().expect(0, &[]);
    stage.assert_output_is(0..200);
}

#[test]
fn a_log_that_nobody_reads_holds_up_nothing() {
    let (_unread, stderr) = full_pipe();
    assert_records_flow_and_a_stop_is_clean(stderr.into());
}

#[test]
#[cfg(target_os = "linux")]
fn a_log_on_a_full_disk_holds_up_nothing() {
    assert_records_flow_and_a_stop_is_clean(File::create("/dev/full").unwrap().into());
}

#[test]
fn a_reader_that_comes_back_gets_every_line() {
    let stage = Stage::on_mock();
    let (reader, stderr) = full_pipe();
    let lakekey = Lakekey::start_with("run", &stage.config(""), "", Some(stderr.into()));
    stage.produce("in", &[Event::of("draws a warning")]);
    await_committed(&stage, 1);

    let log = std::thread::spawn(|| io::read_to_string(reader).unwrap());
    lakekey.stop().expect(0, &[]);
    let log = log.join().unwrap();
    let log = log.trim();
    for phrase in ["serving /metrics", "bad_framing", "stopping: draining"] {
        assert!(log.contains(phrase), "{phrase:?} is not in:\n{log}");
    }
    assert!(log.ends_with("stopped, with everything committed"), "{log}");
    assert!(!log.contains("lines were dropped"), "{log}");
}

#[test]
fn an_error_keeps_its_exit_code_whatever_standard_error_is() {
    let stage = Stage::on_mock();
    let (_unread, full) = full_pipe();
    let (_, broken) = io::pipe().unwrap();
    let mut outlets: Vec<(&str, OwnedFd)> = vec![
        ("", full.into()),
        ("", broken.into()),
        ("exec 2>&-", File::open("/dev/null").unwrap().into()),
    ];
    if cfg!(target_os = "linux") {
        outlets.push(("", File::create("/dev/full").unwrap().into()));
    }
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let listen = format!("http.listen = '{}'", taken.local_addr().unwrap());
    let failures = [
        ("run", listen.as_str(), 1),
        ("keys no-such-file.avro", "", 2),
        ("run", "hudi.version = 'none'", 2),
        ("run --log-format json", "hudi.version = 'none'", 2),
        ("run --no-such-flag", "", 2),
    ];
    let mut runs = Vec::new();
    for (arguments, changes, code) in failures {
        for (prelude, outlet) in &outlets {
            let stderr = Some(Stdio::from(outlet.try_clone().unwrap()));
            let lakekey = Lakekey::start_with(arguments, &stage.config(changes), prelude, stderr);
            runs.push((lakekey, code, format!("{arguments} with {outlet:?}")));
        }
    }
    for (lakekey, code, what) in runs {
        assert_eq!(lakekey.wait().code, Some(code), "{what}");
    }
}

fn connect(address: &str) -> TcpStream {
    let stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream
}

/// Gets a path as Prometheus does, and leaves the connection open. Returns the body.
#[track_caller]
fn get(mut stream: &TcpStream, path: &str) -> String {
    write!(stream, "GET {path} HTTP/1.1\r\nHost: lakekey\r\n\r\n").unwrap();
    let mut reply = BufReader::new(stream);
    let lines = reply.by_ref().lines().map(Result::unwrap);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    assert_eq!(head.first().map(String::as_str), Some("HTTP/1.1 200 OK"));
    let length = head
        .iter()
        .find_map(|line| line.strip_prefix("content-length: "));
    io::read_to_string(reply.take(length.unwrap().parse().unwrap())).unwrap()
}

#[test]
fn idle_connections_keep_out_neither_a_probe_nor_kafka() {
    rlimit::increase_nofile_limit(4096).unwrap();
    let stage = Stage::on_mock();
    let mock = stage.mock.as_ref().unwrap();
    stage.produce("in", &orders(0..100));
    // The brokers come up during the connection flood, so the Kafka clients need new descriptors
    // then.
    mock.broker_down(1).unwrap();
    let lakekey = Lakekey::start_with("run", &stage.config(""), "ulimit -n 1024", None);
    let address = lakekey.address();
    let scraper = connect(&address);
    get(&scraper, "/metrics");

    let mut idle: Vec<_> = (0..1100).map(|_| connect(&address)).collect();
    assert_eq!(lakekey.get("/healthz"), (200, "ok\n".into()));
    assert!(get(&scraper, "/metrics").contains("lakekey_records_total"));
    let is_open = |stream: &&TcpStream| {
        stream.set_nonblocking(true).unwrap();
        matches!(stream.peek(&mut [0]), Err(error) if error.kind() == io::ErrorKind::WouldBlock)
    };
    assert!(idle.iter().filter(is_open).count() <= 128);

    // Connections that send one request and then idle have the longest timeout.
    idle = (0..1100)
        .map(|_| connect(&address))
        .inspect(|stream| assert_eq!(get(stream, "/healthz"), "ok\n"))
        .collect();
    mock.broker_up(1).unwrap();
    lakekey.await_delivered(100);
    assert!(idle.iter().filter(is_open).count() <= 128);
    lakekey.stop().expect(0, &[]);
}

#[test]
fn silent_and_slow_connections_are_closed_and_a_scrapers_is_kept() {
    let stage = Stage::on_mock();
    let lakekey = stage.start("run", "");
    let address = lakekey.address();
    let scraper = connect(&address);
    get(&scraper, "/metrics");

    let mut silent = connect(&address);
    let mut slow = connect(&address);
    slow.write_all(b"GET /healthz HTTP/1.1\r\nX-Slow: ")
        .unwrap();
    wait_until("the slow one is cut off", || slow.write_all(b"a").is_err());
    assert_eq!(silent.read(&mut [0]).unwrap(), 0);
    assert!(get(&scraper, "/metrics").contains("lakekey_records_total"));
}
