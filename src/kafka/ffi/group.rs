//! A group's state. The safe wrapper knows only groups of the classic protocol.

use std::ffi::CString;
use std::ptr;
use std::time::Duration;

use rdkafka::ClientContext;
use rdkafka::bindings as sys;
use rdkafka::client::Client;

use super::handles::{self, Queue};

/// Whether the group exists and has no members. `None` if there is no answer within `wait`.
pub(in crate::kafka) fn is_group_empty(
    client: &Client<impl ClientContext>,
    group: &str,
    wait: Duration,
) -> Option<bool> {
    let (name, client) = (CString::new(group).ok()?, client.native_ptr());
    // SAFETY: the client is live, and the new queue is ours. The request copies the name and the
    // options, and librdkafka aborts if it cannot allocate them.
    let answers = unsafe {
        let answers = Queue::own(sys::rd_kafka_queue_new(client))?;
        let kind = sys::rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_DESCRIBECONSUMERGROUPS;
        let options = sys::rd_kafka_AdminOptions_new(client, kind);
        let millis = handles::millis(wait);
        sys::rd_kafka_AdminOptions_set_request_timeout(options, millis, ptr::null_mut(), 0);
        sys::rd_kafka_DescribeConsumerGroups(client, &mut name.as_ptr(), 1, options, answers.ptr());
        sys::rd_kafka_AdminOptions_destroy(options);
        answers
    };
    let (event, mut count) = (answers.poll(2 * wait)?, 0);
    // SAFETY: the result and its `count` descriptions live as long as the event.
    let state = unsafe {
        let result = sys::rd_kafka_event_DescribeConsumerGroups_result(event.ptr()).as_ref()?;
        let descriptions = sys::rd_kafka_DescribeConsumerGroups_result_groups(result, &mut count);
        sys::rd_kafka_ConsumerGroupDescription_state((count == 1).then(|| *descriptions)?)
    };
    Some(state == sys::rd_kafka_consumer_group_state_t::RD_KAFKA_CONSUMER_GROUP_STATE_EMPTY)
}
