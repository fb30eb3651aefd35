//! Log files that are cut, altered, lost, or left behind by a failed write.

use super::*;

/// How many times each table is damaged, unless `LAKEKEY_FUZZ_ROUNDS` says otherwise.
const ROUNDS: u64 = 100;

/// Damages `bytes`. Returns whether a reader can always tell: a log file has no checksum, so another
/// value in a record looks like the one that was written.
fn damage(bytes: &mut Vec<u8>, random: &mut fastrand::Rng) -> bool {
    let blocks = (0..bytes.len()).filter(|at| bytes[*at..].starts_with(b"#HUDI#"));
    let block = random.choice(Vec::from_iter(blocks)).unwrap();
    let at = random.usize(..bytes.len() - 8);
    match random.u8(..6) {
        0 => bytes.truncate(at),
        1 => drop(bytes.drain(at..at + random.usize(1..8))),
        // The magic, the size, the version, the type or the header's length.
        2 => bytes[block + random.usize(..26)] ^= random.u8(16..),
        3 => {
            let huge = [
                [0x7f, 0xff, 0xff, 0xff],
                [0xff; 4],
                [0xfe, 0xff, 0xff, 0x07],
            ];
            bytes[at..at + 4].copy_from_slice(&random.choice(huge).unwrap());
            return false;
        }
        _ => {
            bytes[at] ^= random.u8(1..);
            return false;
        }
    }
    true
}

fn fuzz(name: &str) {
    let table = Table::copy_of(name);
    let logs = table.files(".log.");
    let rounds = std::env::var("LAKEKEY_FUZZ_ROUNDS").map_or(ROUNDS, |n| n.parse().unwrap());
    for seed in 0..rounds {
        let mut random = fastrand::Rng::with_seed(seed);
        let log = random.choice(&logs).unwrap();
        let whole = fs::read(table.path(log)).unwrap();
        let mut bytes = whole.clone();
        let is_evident = damage(&mut bytes, &mut random);
        fs::write(table.path(log), bytes).unwrap();
        println!("seed {seed}");
        let (report, has_passed) = table.audit();
        let mut unread = [
            named(&report, "damaged_files"),
            named(&report, "unsupported_files"),
        ]
        .concat();
        unread.dedup();
        if is_evident || !unread.is_empty() {
            assert_eq!((unread, has_passed), (vec![&**log], false), "{report}");
        }
        fs::write(table.path(log), whole).unwrap();
    }
}

#[test]
fn damaged_avro_blocks_are_named_and_crash_nothing() {
    fuzz("1.1.1-two-ordering-fields");
}

#[test]
fn damaged_parquet_blocks_are_named_and_crash_nothing() {
    fuzz("1.1.1-parquet-blocks");
}

#[test]
fn damaged_blocks_of_table_version_6_are_named_and_crash_nothing() {
    fuzz("0.15.0-decimal-ordering");
}

#[test]
fn a_log_file_that_is_gone_is_named() {
    let table = Table::copy_of("1.1.1-long-ordering");
    let log = &table.files(".log.")[1];
    fs::remove_file(table.path(log)).unwrap();
    assert_eq!(named(&table.audit().0, "damaged_files"), [log]);
}

#[test]
fn the_torn_block_of_a_failed_write_is_named_and_is_no_damage() {
    let table = Table::copy_of("0.15.0-long-ordering");
    let (whole, _) = table.audit();
    let log = &table.files(".log.")[0];
    let mut bytes = fs::read(table.path(log)).unwrap();
    bytes.extend_from_within(..200);
    fs::write(table.path(log), bytes).unwrap();
    let (report, has_passed) = table.audit();
    assert_eq!(named(&report, "corrupt_blocks"), [log]);
    assert_eq!((&report["rows"], has_passed), (&whole["rows"], true));
}
