//! Changes `fetch.max.bytes` of a consumer that is running.

use std::ffi::CString;

use rdkafka::bindings as sys;
use rdkafka::client::{Client, ClientContext};

/// librdkafka has no call for this, but reads the number anew for every fetch. The broker tests
/// fail if that ever changes.
pub(in crate::kafka) fn set_fetch_limit(client: &Client<impl ClientContext>, bytes: usize) {
    let value = CString::new(bytes.to_string()).expect("digits");
    let mut error = [0; 128];
    // SAFETY: the client is live, and its settings are not in constant memory. For a number the
    // call stores one aligned int and frees nothing, so a fetch sees the old limit or the new.
    unsafe {
        let settings = sys::rd_kafka_conf(client.native_ptr()).cast_mut();
        let name = c"fetch.max.bytes".as_ptr();
        sys::rd_kafka_conf_set(
            settings,
            name,
            value.as_ptr(),
            error.as_mut_ptr(),
            error.len(),
        );
    }
}
