//! A group's state. The safe wrapper knows only groups of the classic protocol.

use std::ffi::CString;
use std::ptr;
use std::time::Duration;

use rdkafka::ClientContext;
use rdkafka::bindings as sys;
use rdkafka::bindings::rd_kafka_consumer_group_state_t as State;
use rdkafka::client::Client;

use super::handles::{self, Queue};

/// Whether the group has no members, or does not exist. `None` if there is no answer within `wait`.
pub(crate) fn is_group_empty(
    client: &Client<impl ClientContext>,
    group: &str,
    wait: Duration,
) -> Option<bool> {
    let name = CString::new(group).ok()?;
    let client = client.native_ptr();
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
    let event = answers.poll(2 * wait)?;
    let mut count = 0;
    // SAFETY: the result and its `count` descriptions live as long as the event.
    let (state, error) = unsafe {
        let result = sys::rd_kafka_event_DescribeConsumerGroups_result(event.ptr()).as_ref()?;
        let descriptions = sys::rd_kafka_DescribeConsumerGroups_result_groups(result, &mut count);
        let group = (count == 1).then(|| *descriptions)?;
        let error = sys::rd_kafka_ConsumerGroupDescription_error(group).as_ref();
        let code = error.map(|error| sys::rd_kafka_error_code(error));
        (sys::rd_kafka_ConsumerGroupDescription_state(group), code)
    };
    match error {
        Some(sys::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_GROUP_ID_NOT_FOUND) => Some(true),
        Some(_) => None,
        None => Some(matches!(
            state,
            State::RD_KAFKA_CONSUMER_GROUP_STATE_EMPTY | State::RD_KAFKA_CONSUMER_GROUP_STATE_DEAD
        )),
    }
}
