use super::*;

const SMALL: usize = 10;
const A: OutputPartition = (0, 0);
const B: OutputPartition = (1, 3);

/// Buffers in which each record's content is its own token.
struct Harness {
    buffers: PartitionBuffers<usize>,
    now: Instant,
    next_token: usize,
}

impl Harness {
    fn new(first_write: FirstWrite) -> Self {
        Self {
            buffers: PartitionBuffers::new(first_write),
            now: Instant::now(),
            next_token: 0,
        }
    }

    fn offer(&mut self, target: OutputPartition, bytes: usize) -> Admission {
        let admission = self.buffers.admission(target, bytes);
        let token = self.next_token;
        match admission {
            Admission::Wait => return admission,
            Admission::Send => self.buffers.note_write(target, token, self.now),
            Admission::Buffer => self.buffers.push(target, token, bytes, self.now, |arena| {
                arena.extend(token.to_ne_bytes());
                token
            }),
        }
        self.next_token += 1;
        admission
    }

    fn push(&mut self, targets: &[OutputPartition]) {
        for target in targets {
            assert_eq!(self.offer(*target, SMALL), Admission::Buffer);
        }
    }

    /// The tokens that are released to a producer with room for `room` records.
    fn release(&mut self, room: usize) -> Vec<usize> {
        let mut tokens = Vec::new();
        self.buffers.release(self.now, |_, buffered, arena, _| {
            if tokens.len() == room {
                return ControlFlow::Break(());
            }
            assert!(arena.starts_with(&buffered.record.to_ne_bytes()));
            tokens.push(buffered.token);
            ControlFlow::Continue(())
        });
        tokens
    }

    fn is_due(&self) -> bool {
        self.buffers.is_due(self.now)
    }
}

#[test]
fn small_records_go_in_runs_and_each_partition_keeps_its_order() {
    let mut harness = Harness::new(FirstWrite::Pipelined);
    harness.push(&[A, B, A, B, B, A]);
    assert!(harness.buffers.is_gathering());
    assert_eq!(harness.release(9), [0, 2, 5, 1, 3, 4]);
    assert!(!harness.buffers.is_gathering() && !harness.buffers.take_flush());
    assert_eq!((harness.buffers.records, harness.buffers.bytes), (0, 0));
    assert_eq!(harness.buffers.buffer(A).arena.capacity(), 0);
}

#[test]
fn a_large_record_goes_at_once_unless_it_would_overtake() {
    let mut harness = Harness::new(FirstWrite::Pipelined);
    harness.push(&[A]);
    assert_eq!(harness.offer(B, LARGE_BYTES), Admission::Send);
    assert_eq!(harness.offer(A, LARGE_BYTES), Admission::Buffer);
    assert_eq!(harness.release(9), [0, 2]);
}

#[test]
fn gathering_ends_by_the_length_of_the_runs_or_by_size_or_by_age() {
    let mut harness = Harness::new(FirstWrite::Pipelined);
    harness.push(&[A; 2 * RUN_LENGTH - 2]);
    harness.push(&[B]);
    assert!(!harness.is_due());
    harness.push(&[B]);
    assert!(harness.is_due());

    harness.release(usize::MAX);
    harness.push(&[A]);
    assert!(!harness.is_due());
    harness.offer(A, GATHERED_BYTES);
    assert!(harness.is_due());

    harness.release(usize::MAX);
    harness.push(&[A]);
    harness.now += MAX_GATHERING / 2;
    harness.push(&[B]);
    assert!(!harness.is_due());
    harness.now += MAX_GATHERING / 2;
    assert!(harness.is_due());
}

#[test]
fn each_partition_waits_for_its_own_first_write() {
    let mut harness = Harness::new(FirstWrite::Awaited);
    harness.push(&[A, B, A, B]);
    assert_eq!(harness.release(9), [0, 1]);
    assert!(harness.buffers.take_flush());
    assert_eq!(harness.offer(A, LARGE_BYTES), Admission::Buffer);
    assert!(!harness.buffers.is_gathering() && !harness.is_due());
    assert!(harness.release(9).is_empty());

    harness.buffers.acknowledge(1);
    assert!(harness.is_due());
    assert_eq!(harness.release(9), [3]);
    assert_eq!(harness.offer(B, LARGE_BYTES), Admission::Send);
    assert_eq!(harness.buffers.purge().collect::<Vec<_>>(), [2, 4]);
    assert_eq!((harness.buffers.records, harness.buffers.bytes), (0, 0));
}

#[test]
fn a_write_after_a_long_silence_is_a_first_write_again() {
    let mut harness = Harness::new(FirstWrite::Awaited);
    assert_eq!(harness.offer(A, LARGE_BYTES), Admission::Send);
    harness.buffers.acknowledge(0);
    harness.now += PRODUCER_EXPIRY;
    harness.push(&[A, A]);
    assert_eq!(harness.release(9), [1, 2]);
    harness.now += 2 * PRODUCER_EXPIRY;
    harness.push(&[A, A]);
    assert_eq!(harness.release(9), [3]);
}

#[test]
fn nothing_is_taken_while_the_producer_is_full() {
    let mut harness = Harness::new(FirstWrite::Pipelined);
    harness.push(&[A, A, A]);
    assert_eq!(harness.release(2), [0, 1]);
    assert_eq!(harness.offer(A, SMALL), Admission::Wait);
    assert_eq!(harness.offer(B, LARGE_BYTES), Admission::Wait);
    assert!(harness.is_due());
    assert_eq!(harness.release(9), [2]);
    harness.push(&[B]);
}

#[test]
fn a_stuck_partition_is_bounded_and_lets_the_others_pass() {
    for (count, bytes) in [(MAX_RECORDS, SMALL), (32, MAX_BYTES / 32)] {
        let mut harness = Harness::new(FirstWrite::Awaited);
        assert_eq!(harness.offer(A, LARGE_BYTES), Admission::Send);
        for _ in 0..count {
            assert_eq!(harness.offer(A, bytes), Admission::Buffer);
        }
        assert_eq!(harness.offer(A, bytes), Admission::Wait);
        assert_eq!(harness.offer(B, SMALL), Admission::Send);
    }
}
