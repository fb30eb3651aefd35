use super::*;
use crate::kafka::Partition;

fn ledger_at(offset: i64) -> (Ledger<()>, Partition) {
    let mut ledger = Ledger::new();
    let partition = Partition::new("in", 0);
    ledger.assign(partition.clone());
    ledger.locate(0, Position::Expected { offset }, &[]);
    (ledger, partition)
}

fn send(ledger: &mut Ledger<()>, offset: i64) -> usize {
    send_write(ledger, offset, WriteId::Output(0), true)
}

fn send_write(ledger: &mut Ledger<()>, offset: i64, id: WriteId, is_last: bool) -> usize {
    let token = ledger.next_token();
    ledger.sent(
        0,
        Write {
            offset,
            id,
            is_last,
        },
        (),
    );
    token
}

fn committable(ledger: &mut Ledger<()>) -> Option<i64> {
    ledger.settle();
    ledger.uncommitted().pop().map(|progress| progress.offset)
}

#[test]
fn a_later_success_does_not_pass_a_failure() {
    let (mut ledger, _) = ledger_at(0);
    let tokens = [0, 1, 2].map(|offset| send(&mut ledger, offset));
    ledger.acknowledge(tokens[2]);
    ledger.fail(tokens[1], |_| {});
    ledger.acknowledge(tokens[0]);
    assert_eq!(committable(&mut ledger), Some(1));
    assert_eq!(ledger.rewind(Rewind::FirstUnfinished), 1);
    assert_eq!(ledger.state(0).position, Position::Seek { offset: 1 });
    assert_eq!(ledger.state(0).finished_ahead(), [2]);
}

#[test]
fn a_delete_whose_copy_and_letter_fare_differently_is_finished_by_the_half_that_failed() {
    for is_copy_written in [true, false] {
        let (mut ledger, _) = ledger_at(0);
        let copy = send_write(&mut ledger, 0, WriteId::Output(0), false);
        assert!(ledger.is_partly_sent());
        let letter = send_write(&mut ledger, 0, WriteId::DeadLetter, true);
        let next = send(&mut ledger, 1);
        let (written, failed) = if is_copy_written {
            (copy, letter)
        } else {
            (letter, copy)
        };
        ledger.acknowledge(written);
        ledger.acknowledge(next);
        ledger.fail(failed, |_| {});
        assert_eq!(committable(&mut ledger), None);
        ledger.rewind(Rewind::FirstUnfinished);
        let retry = ledger.retry(0, 0).unwrap();
        assert_eq!(
            (
                retry.sent.contains(WriteId::Output(0)),
                retry.sent.contains(WriteId::DeadLetter)
            ),
            (is_copy_written, !is_copy_written)
        );
        // A successor's second copy of the delete must not be the last word on its row.
        assert_eq!(ledger.state(0).finished_ahead().is_empty(), is_copy_written);
    }
}

#[test]
fn a_rewind_remembers_each_acknowledged_write_of_a_record() {
    let ids = [WriteId::Output(0), WriteId::Output(1), WriteId::DeadLetter];
    for outcomes in 0..8 {
        let is_acknowledged = |index: usize| outcomes >> index & 1 == 1;
        let (mut ledger, _) = ledger_at(0);
        let tokens = ids.map(|id| send_write(&mut ledger, 0, id, id == WriteId::DeadLetter));
        for index in (0..3).filter(|index| is_acknowledged(*index)) {
            ledger.acknowledge(tokens[index]);
        }
        let is_finished = outcomes == 7;
        assert_eq!(committable(&mut ledger), is_finished.then_some(1));
        ledger.rewind(Rewind::FirstUnfinished);
        if !is_finished {
            assert_eq!(ledger.state(0).position, Position::Seek { offset: 0 });
            let sent = ledger.retry(0, 0).unwrap().sent;
            assert_eq!(
                ids.map(|id| sent.contains(id)),
                [0, 1, 2].map(is_acknowledged)
            );
        }
    }
}

#[test]
fn a_record_with_two_output_writes_finishes_when_only_the_failed_one_is_sent_again() {
    let (mut ledger, _) = ledger_at(0);
    let delete = send_write(&mut ledger, 0, WriteId::Output(0), false);
    let row = send_write(&mut ledger, 0, WriteId::Output(1), true);
    ledger.acknowledge(row);
    ledger.fail(delete, |_| {});
    assert_eq!(ledger.rewind(Rewind::FirstUnfinished), 0);
    let sent = ledger.retry(0, 0).unwrap().sent;
    assert!(!sent.contains(WriteId::Output(0)) && sent.contains(WriteId::Output(1)));

    let delete = send_write(&mut ledger, 0, WriteId::Output(0), false);
    assert!(ledger.is_partly_sent());
    ledger.skip_to(0, 1);
    assert!(!ledger.is_partly_sent());
    assert_eq!(committable(&mut ledger), None);
    ledger.acknowledge(delete);
    assert_eq!(committable(&mut ledger), Some(1));
}

#[test]
fn what_a_previous_owner_finished_stays_finished_behind_a_half_written_delete() {
    let (mut ledger, _) = ledger_at(0);
    ledger.locate(0, Position::Expected { offset: 0 }, &[5]);
    let copy = send_write(&mut ledger, 0, WriteId::Output(0), false);
    let letter = send_write(&mut ledger, 0, WriteId::DeadLetter, true);
    let next = send(&mut ledger, 1);
    assert_eq!(ledger.state(0).finished_ahead(), [5]);
    ledger.acknowledge(copy);
    ledger.acknowledge(next);
    ledger.fail(letter, |_| {});
    ledger.rewind(Rewind::FirstUnfinished);
    assert_eq!(ledger.state(0).finished_ahead(), [5]);
}

#[test]
fn a_dropped_record_does_not_pass_one_in_flight() {
    let (mut ledger, _) = ledger_at(1);
    let token = send(&mut ledger, 1);
    ledger.done(0, 2, ());
    assert_eq!(committable(&mut ledger), None);
    ledger.acknowledge(token);
    assert_eq!(committable(&mut ledger), Some(3));
}

#[test]
fn a_report_from_an_earlier_assignment_moves_nothing() {
    let (mut ledger, partition) = ledger_at(100);
    let late = send(&mut ledger, 100);
    ledger.assign(partition);
    ledger.locate(0, Position::Expected { offset: 500 }, &[]);
    assert!(ledger.acknowledge(late).is_some());
    assert_eq!(committable(&mut ledger), None);
}

#[test]
fn a_commit_that_began_before_a_rewind_does_not_stand_for_what_the_rewind_learnt() {
    let (mut ledger, _) = ledger_at(0);
    let tokens = [0, 1, 2].map(|offset| send(&mut ledger, offset));
    ledger.acknowledge(tokens[0]);
    ledger.settle();
    let under_way = ledger.uncommitted();
    ledger.acknowledge(tokens[2]);
    ledger.rewind(Rewind::FirstUnfinished);
    ledger.mark_committed(&under_way[0]);
    assert!(!ledger.is_committed());
    assert!(ledger.state(0).has_records_in_doubt());
}
