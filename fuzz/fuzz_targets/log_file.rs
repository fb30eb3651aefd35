//! Any bytes as a log file. Its blocks must be found and read without a panic.

#![no_main]

use std::io::Cursor;
use std::ops::ControlFlow;

use lakekey_core::hudi::storage::log::{AvroBlocks, LogIndex, read_deletes};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut file = Cursor::new(bytes);
    let index = LogIndex::read(&mut file, bytes.len() as u64).unwrap();
    let mut avro = AvroBlocks::new(&[vec!["version".into()]]);
    for block in &index.blocks {
        assert!(block.content.end <= bytes.len() as u64);
        let _ = avro.read(&mut file, block, |_| ControlFlow::<()>::Continue(()));
        let _ = read_deletes(&mut file, block, |_| {});
    }
});
