//! Writes an order as JSON, with its members in the schema's order, as a producer's serializer does.

use apache_avro::types::Value;

pub(crate) fn put_json(out: &mut Vec<u8>, value: &Value) {
    match value {
        Value::Record(fields) => put_object(out, fields.iter().map(|(name, value)| (name, value))),
        // Sorted, so that an order has the same bytes when it is checked.
        Value::Map(entries) => put_object(out, std::collections::BTreeMap::from_iter(entries)),
        Value::Array(items) => {
            out.push(b'[');
            for (index, item) in items.iter().enumerate() {
                out.extend((index > 0).then_some(b','));
                put_json(out, item);
            }
            out.push(b']');
        }
        Value::Union(_, inner) => put_json(out, inner),
        scalar => {
            let json = serde_json::Value::try_from(scalar.clone()).expect("a plain value");
            serde_json::to_writer(out, &json).expect("in memory");
        }
    }
}

fn put_object<'a>(out: &mut Vec<u8>, members: impl IntoIterator<Item = (&'a String, &'a Value)>) {
    out.push(b'{');
    for (index, (name, value)) in members.into_iter().enumerate() {
        out.extend((index > 0).then_some(b','));
        out.extend([b"\"", name.as_bytes(), b"\":"].concat());
        put_json(out, value);
    }
    out.push(b'}');
}
