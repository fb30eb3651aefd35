//! Changes how much a running consumer fetches ahead.

use std::ffi::{CStr, CString};

use rdkafka::bindings as sys;
use rdkafka::client::{Client, ClientContext};

/// librdkafka has no call for this, but reads the number anew for every fetch. The broker tests
/// fail if that ever changes.
pub(in crate::kafka) fn set_fetch_limit(client: &Client<impl ClientContext>, bytes: usize) {
    set_number(client, c"fetch.max.bytes", bytes);
}

/// Likewise.
pub(in crate::kafka) fn set_queue_limit(client: &Client<impl ClientContext>, records: usize) {
    set_number(client, c"queued.min.messages", records);
}

fn set_number(client: &Client<impl ClientContext>, name: &CStr, number: usize) {
    let value = CString::new(number.to_string()).expect("digits");
    let mut error = [0; 128];
    // SAFETY: the client is live, and its settings are not in constant memory. For a number the
    // call stores one aligned int and frees nothing, so a fetch sees the old limit or the new.
    unsafe {
        let settings = sys::rd_kafka_conf(client.native_ptr()).cast_mut();
        sys::rd_kafka_conf_set(
            settings,
            name.as_ptr(),
            value.as_ptr(),
            error.as_mut_ptr(),
            error.len(),
        );
    }
}
