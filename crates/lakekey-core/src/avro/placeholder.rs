//! The forms of the placeholder that Debezium writes for a large column that was not logged.

/// Debezium's default placeholder. In an array of numbers, each of its bytes is one item.
pub(crate) const UNAVAILABLE: &str = "__debezium_unavailable_value";

const FORMS: [&str; 5] = [
    UNAVAILABLE,
    // An item of a `uuid[]`: the name-based UUID of the placeholder.
    "b68a35a7-17ad-35b3-af2a-ae46edb4545a",
    // A `bytea` in base64 or in hex, under `binary.handling.mode`.
    "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==",
    "5f5f646562657a69756d5f756e617661696c61626c655f76616c7565",
    // An `hstore` in its default form.
    r#"{"__debezium_unavailable_value":"__debezium_unavailable_value"}"#,
];

const NO_FORM: u8 = 0;
const NO_LENGTH: u8 = u8::MAX;

/// Indexed by the first byte of an encoded `string` or `bytes`, which is its length. An entry is
/// the first byte of the form of that length, or `NO_FORM`, or `NO_LENGTH` if the index is not a
/// whole, valid length.
static STARTS: [u8; 256] = {
    let mut table = [NO_LENGTH; 256];
    let mut length = 0;
    while length < 64 {
        table[2 * length] = NO_FORM;
        length += 1;
    }
    let mut form = 0;
    while form < FORMS.len() {
        table[2 * FORMS[form].len()] = FORMS[form].as_bytes()[0];
        form += 1;
    }
    table
};

/// Whether the value's length fits in the byte `length`, and the value at the start of `rest`
/// cannot be a placeholder. For most values this takes one test.
#[inline]
pub(super) fn is_short_and_ordinary(length: u8, rest: &[u8]) -> bool {
    match STARTS[usize::from(length)] {
        NO_FORM => true,
        NO_LENGTH => false,
        start => rest.first() != Some(&start),
    }
}

#[inline]
pub(crate) fn is_placeholder(value: &[u8]) -> bool {
    FORMS.iter().any(|form| form.as_bytes() == value)
}
