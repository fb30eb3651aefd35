//! A proxy that adds network latency to one broker on loopback.

use std::io::{self, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

/// Prints the proxy's address, and then forwards every message half a round trip late.
pub(crate) fn serve(broker: SocketAddr, round_trip: Duration) -> io::Result<()> {
    let listener = TcpListener::bind((broker.ip(), 0))?;
    let own = listener.local_addr()?;
    println!("{own}");
    for client in listener.incoming() {
        let client = client?;
        let server = TcpStream::connect(broker)?;
        let to_client = client.try_clone()?;
        let to_server = server.try_clone()?;
        thread::spawn(move || {
            // Simulate the round trip of TCP's handshake.
            thread::sleep(round_trip);
            relay(client, to_server, round_trip / 2, |_| {})
        });
        let rewrite = move |response: &mut [u8]| readdress(response, broker, own);
        thread::spawn(move || relay(server, to_client, round_trip / 2, rewrite));
    }
    Ok(())
}

/// Replaces the broker's address in a response with the proxy's, or clients would bypass the proxy.
fn readdress(response: &mut [u8], broker: SocketAddr, own: SocketAddr) {
    /// Metadata and FindCoordinator name a single broker within this many bytes.
    const HEAD: usize = 512;
    let [old, new] = [broker, own].map(|address| {
        let port = i32::from(address.port()).to_be_bytes();
        [address.ip().to_string().as_bytes(), &port].concat()
    });
    let mut candidates = response.windows(old.len()).take(HEAD);
    if let Some(at) = candidates.position(|bytes| bytes == old) {
        response[at..at + new.len()].copy_from_slice(&new);
    }
}

fn relay(
    from: TcpStream,
    mut to: TcpStream,
    delay: Duration,
    rewrite: impl Fn(&mut [u8]),
) -> io::Result<()> {
    to.set_nodelay(true)?;
    let (sender, on_the_way) = mpsc::channel::<(Instant, Vec<u8>)>();
    thread::spawn(move || {
        for (due, message) in on_the_way {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&message)?;
        }
        to.shutdown(Shutdown::Both)
    });
    let mut from = BufReader::with_capacity(1 << 16, from);
    loop {
        let mut length = [0; 4];
        from.read_exact(&mut length)?;
        let mut message = length.to_vec();
        message.resize(4 + u32::from_be_bytes(length) as usize, 0);
        from.read_exact(&mut message[4..])?;
        rewrite(&mut message);
        sender
            .send((Instant::now() + delay, message))
            .map_err(io::Error::other)?;
    }
}
