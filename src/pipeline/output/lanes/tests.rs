use super::*;

const SMALL: usize = 10;
const A: Place = (0, 0);
const B: Place = (1, 3);

/// Lanes whose records are their own tokens, kept in the lane's space.
struct Road {
    lanes: Lanes<usize>,
    now: Instant,
    next_token: usize,
}

impl Road {
    fn new(first_write: FirstWrite) -> Self {
        Self {
            lanes: Lanes::new(first_write),
            now: Instant::now(),
            next_token: 0,
        }
    }

    fn offer(&mut self, place: Place, bytes: usize) -> Way {
        let (way, token) = (self.lanes.way(place, bytes), self.next_token);
        match way {
            Way::Wait => return way,
            Way::Send => self.lanes.note_write(place, token, self.now),
            Way::Park => self.lanes.park(place, (token, bytes), self.now, |space| {
                space.extend(token.to_ne_bytes());
                token
            }),
        }
        self.next_token += 1;
        way
    }

    fn park(&mut self, places: &[Place]) {
        for place in places {
            assert_eq!(self.offer(*place, SMALL), Way::Park);
        }
    }

    /// The tokens that go to a producer with room for so many.
    fn release(&mut self, room: usize) -> Vec<usize> {
        let mut tokens = Vec::new();
        self.lanes.release(self.now, |_, parked, space, _| {
            if tokens.len() == room {
                return ControlFlow::Break(());
            }
            assert!(space.starts_with(&parked.record.to_ne_bytes()));
            tokens.push(parked.token);
            ControlFlow::Continue(())
        });
        tokens
    }

    fn is_due(&self) -> bool {
        self.lanes.is_due(self.now)
    }
}

#[test]
fn small_records_go_in_runs_and_each_partition_keeps_its_order() {
    let mut road = Road::new(FirstWrite::Pipelined);
    road.park(&[A, B, A, B, B, A]);
    assert!(road.lanes.is_gathering());
    assert_eq!(road.release(9), [0, 2, 5, 1, 3, 4]);
    assert!(!road.lanes.is_gathering() && !road.lanes.take_flush());
    assert_eq!((road.lanes.records, road.lanes.bytes), (0, 0));
    assert_eq!(road.lanes.lane(A).space.capacity(), 0);
}

#[test]
fn a_large_record_goes_at_once_unless_it_would_overtake() {
    let mut road = Road::new(FirstWrite::Pipelined);
    road.park(&[A]);
    assert_eq!(road.offer(B, LARGE_BYTES), Way::Send);
    assert_eq!(road.offer(A, LARGE_BYTES), Way::Park);
    assert_eq!(road.release(9), [0, 2]);
}

#[test]
fn gathering_ends_by_the_length_of_the_runs_or_by_size_or_by_age() {
    let mut road = Road::new(FirstWrite::Pipelined);
    road.park(&[A; 2 * RUN - 2]);
    road.park(&[B]);
    assert!(!road.is_due());
    road.park(&[B]);
    assert!(road.is_due());

    road.release(usize::MAX);
    road.park(&[A]);
    assert!(!road.is_due());
    road.offer(A, GATHERED_BYTES);
    assert!(road.is_due());

    road.release(usize::MAX);
    road.park(&[A]);
    road.now += GATHERING / 2;
    road.park(&[B]);
    assert!(!road.is_due());
    road.now += GATHERING / 2;
    assert!(road.is_due());
}

#[test]
fn each_partition_waits_for_its_own_first_write() {
    let mut road = Road::new(FirstWrite::Awaited);
    road.park(&[A, B, A, B]);
    assert_eq!(road.release(9), [0, 1]);
    assert!(road.lanes.take_flush());
    assert_eq!(road.offer(A, LARGE_BYTES), Way::Park);
    assert!(!road.lanes.is_gathering() && !road.is_due());
    assert!(road.release(9).is_empty());

    road.lanes.acknowledge(1);
    assert!(road.is_due());
    assert_eq!(road.release(9), [3]);
    assert_eq!(road.offer(B, LARGE_BYTES), Way::Send);
    assert_eq!(road.lanes.purge().collect::<Vec<_>>(), [2, 4]);
    assert_eq!((road.lanes.records, road.lanes.bytes), (0, 0));
}

#[test]
fn a_write_after_a_long_silence_is_a_first_write_again() {
    let mut road = Road::new(FirstWrite::Awaited);
    assert_eq!(road.offer(A, LARGE_BYTES), Way::Send);
    road.lanes.acknowledge(0);
    road.now += PRODUCER_MEMORY;
    road.park(&[A, A]);
    assert_eq!(road.release(9), [1, 2]);
    road.now += 2 * PRODUCER_MEMORY;
    road.park(&[A, A]);
    assert_eq!(road.release(9), [3]);
}

#[test]
fn nothing_is_taken_while_the_producer_is_full() {
    let mut road = Road::new(FirstWrite::Pipelined);
    road.park(&[A, A, A]);
    assert_eq!(road.release(2), [0, 1]);
    assert_eq!(road.offer(A, SMALL), Way::Wait);
    assert_eq!(road.offer(B, LARGE_BYTES), Way::Wait);
    assert!(road.is_due());
    assert_eq!(road.release(9), [2]);
    road.park(&[B]);
}

#[test]
fn a_stuck_partition_is_bounded_and_lets_the_others_pass() {
    for (count, bytes) in [(MAX_RECORDS, SMALL), (32, MAX_BYTES / 32)] {
        let mut road = Road::new(FirstWrite::Awaited);
        assert_eq!(road.offer(A, LARGE_BYTES), Way::Send);
        for _ in 0..count {
            assert_eq!(road.offer(A, bytes), Way::Park);
        }
        assert_eq!(road.offer(A, bytes), Way::Wait);
        assert_eq!(road.offer(B, SMALL), Way::Send);
    }
}
