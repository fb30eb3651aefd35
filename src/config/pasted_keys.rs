//! Refuses a certificate or a key that was pasted in place of its file's path. Any later error
//! about that path would print the key.

use super::expand::{Node, label};

pub(super) fn refuse<'a>(node: &'a Node, path: &mut Vec<&'a str>) -> Result<(), String> {
    match node {
        Node::Table(table) => table.iter().try_for_each(|(key, node)| {
            path.push(key);
            refuse(node, path)?;
            path.pop();
            Ok(())
        }),
        Node::List(items) => items.iter().try_for_each(|item| refuse(item, path)),
        Node::Text(text) if names_a_file(path) && is_key_material(text) => Err(format!(
            "{} must be the path of a file, but holds a certificate or a key; save that in a file, \
             and give its path",
            label(path)
        )),
        Node::Text(_) | Node::Unset(_) => Ok(()),
    }
}

fn names_a_file(key: &[&str]) -> bool {
    match key {
        ["extends"] | ["hudi", "table" | "properties"] | ["input", "reader_schema"] => true,
        [.., name] => ["_file", ".file", ".location", ".keytab"]
            .iter()
            .any(|end| name.ends_with(end)),
        [] => false,
    }
}

/// Recognises PEM text, a PEM body, and PEM text in base64, as a Kubernetes secret shows it.
fn is_key_material(text: &str) -> bool {
    const SHORTEST_KEY: usize = 64;

    let text = text.trim();
    let is_base64 = |c: char| c.is_ascii_alphanumeric() || "+/=\\ \r\n".contains(c);
    // DER begins with a sequence, which is an M in base64.
    let is_encoded = (text.starts_with('M') || text.starts_with("LS0tLS1"))
        && text.len() >= SHORTEST_KEY
        && text.chars().all(is_base64);
    is_encoded || text.contains("-----BEGIN") || text.contains("-----END")
}
