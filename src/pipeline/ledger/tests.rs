use super::*;

fn ledger_at(offset: i64) -> (Ledger<()>, Partition) {
    let (mut ledger, partition) = (Ledger::new(), Partition::new("in", 0));
    ledger.assign(partition.clone());
    ledger.locate(0, Position::Expected { offset }, &[]);
    (ledger, partition)
}

fn send(ledger: &mut Ledger<()>, offset: i64) -> usize {
    let token = ledger.next_token();
    ledger.sent(0, offset, ());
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
        let copy = ledger.next_token();
        ledger.sent_copy(0, 0, ());
        assert!(ledger.is_half_sent());
        let [letter, next] = [0, 1].map(|offset| send(&mut ledger, offset));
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
        let history = ledger.history(0, 0).unwrap();
        assert_eq!(
            (history.has_copy, history.has_letter),
            (is_copy_written, !is_copy_written)
        );
        // A successor's second copy of the delete must not be the last word on its row.
        assert_eq!(ledger.state(0).finished_ahead().is_empty(), is_copy_written);
    }
}

#[test]
fn what_a_predecessor_finished_stays_finished_behind_a_half_written_delete() {
    let (mut ledger, _) = ledger_at(0);
    ledger.locate(0, Position::Expected { offset: 0 }, &[5]);
    let copy = ledger.next_token();
    ledger.sent_copy(0, 0, ());
    let [letter, next] = [0, 1].map(|offset| send(&mut ledger, offset));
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
