//! A batch that cannot be parsed. A real broker would refuse it, but disk corruption can produce
//! one.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::support::*;

fn crc32c(bytes: &[u8]) -> u32 {
    let shift = |crc: u32, _| (crc >> 1) ^ (0x82F6_3B78 * (crc & 1));
    !bytes
        .iter()
        .fold(!0, |crc, byte| (0..8).fold(crc ^ u32::from(*byte), shift))
}

fn sized(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

/// Appends to partition 0 a one-record batch with a valid checksum and a garbage body.
fn produce_rubbish(stage: &Stage, topic: &str, codec: u8) {
    // Attributes, last offset, two timestamps, no producer, and the count of records.
    let checked = [
        &[0, codec][..],
        &[0; 20],
        &[0xFF; 14],
        &[0, 0, 0, 1],
        b"rubbish",
    ]
    .concat();
    // The leader's epoch and the format's version.
    let batch = [
        &[0, 0, 0, 0, 2],
        &crc32c(&checked).to_be_bytes()[..],
        &checked,
    ]
    .concat();
    let name = stage.name(topic);
    let request = [
        // Produce, version 3, with no client id.
        &[0, 0, 0, 3, 0, 0, 0, 1, 0xFF, 0xFF][..],
        // No transaction, one acknowledgement, a timeout, and one topic.
        &[0xFF, 0xFF, 0, 1, 0, 0, 0x27, 0x10, 0, 0, 0, 1],
        &sized(name.as_bytes())[2..],
        &[0, 0, 0, 1, 0, 0, 0, 0],
        &sized(&[&[0; 8][..], &sized(&batch)].concat()),
    ];
    let mut broker = TcpStream::connect(&stage.brokers).unwrap();
    broker.write_all(&sized(&request.concat())).unwrap();
    broker.read_exact(&mut [0; 4]).unwrap();
}

#[test]
fn every_reader_stops_at_it() {
    const GZIP: u8 = 1;
    const UNKNOWN: u8 = 7;
    for codec in [GZIP, UNKNOWN] {
        let stage = Stage::on_mock();
        stage.create("contracts", 1, &[]);
        for topic in ["in", "dlq", "contracts"] {
            produce_rubbish(&stage, topic, codec);
            stage.produce(topic, &[order(0, "IN")]);
        }
        for (command, settings, topic) in [
            ("audit", "", "in"),
            ("dlq list", "", "dlq"),
            ("contract show", "contract.enabled = true", "contracts"),
            ("run --until-end", "contract.enabled = true", "contracts"),
            ("run --until-end", "", "in"),
        ] {
            let ended = stage.run(command, settings);
            ended.expect(1, &["holds an unreadable batch", &stage.name(topic)]);
        }
    }
}
