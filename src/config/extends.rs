//! Reads a configuration file and the files that it extends. Each file overrides its base, key by
//! key.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::de::ConfigError;
use super::expand::{self, Environment, Node};
use super::explain::explain;
use super::file::File;
use super::pasted_keys;
use crate::lake::Location;
use crate::telemetry::logging;

const EXTENDS: &str = "extends";
/// The tables in which `a.b` and `"a.b"` are one key.
const PROPERTIES: [&[&str]; 4] = [
    &["kafka"],
    &["input", "kafka"],
    &["output", "kafka"],
    &["hudi", "options"],
];

/// The settings of a file and of its bases.
pub(super) struct Merged {
    pub tree: Node,
    /// The canonical paths of the bases, the nearest first.
    pub bases: Vec<PathBuf>,
}

pub(super) fn read_text(path: &Path) -> Result<String, String> {
    logging::note_value(&path.to_string_lossy());
    let name = path.display();
    let bytes = std::fs::read(path).map_err(|error| format!("cannot read {name}: {error}"))?;
    lakekey_core::text::decode(&bytes)
        .map_err(|_| format!("{name} is not UTF-8 text; save it as UTF-8"))
}

/// Relative paths in `text` start at `folder`, and those in a base start at that base's folder.
pub(super) fn merge(
    text: &str,
    folder: &Path,
    environment: Environment<'_>,
) -> Result<Merged, String> {
    let mut tree = parse_file(text, environment)?;
    let mut bases = Vec::new();
    let mut next = base_of(&tree, folder)?;
    while let Some(path) = next {
        let text = read_text(&path).map_err(|e| format!("`extends`: {e}"))?;
        let name = path.display();
        let identity = path.canonicalize().map_err(|e| format!("{name}: {e}"))?;
        if bases.contains(&identity) {
            return Err(format!("{name} extends itself"));
        }
        bases.push(identity);
        let folder = std::path::absolute(&path).map_err(|e| format!("{name}: {e}"))?;
        let folder = folder.parent().unwrap_or(&folder);
        let in_base = |error| format!("{name}, which it extends: {error}");
        let mut base = parse_file(&text, environment).map_err(in_base)?;
        next = base_of(&base, folder).map_err(in_base)?;
        resolve_paths(&mut base, &mut Vec::new(), folder);
        fill_from_base(&mut tree, base);
    }
    Ok(Merged { tree, bases })
}

/// Parses and validates one file alone, so that an error names the file that has it.
fn parse_file(text: &str, environment: Environment<'_>) -> Result<Node, String> {
    let mut tree = expand::tree(text, environment)?;
    if let Err(error) = serde_path_to_error::deserialize::<_, File>(tree.clone())
        // A file that extends this one may override the key whose variable is unset.
        && !matches!(error.inner(), ConfigError::Unset(_))
    {
        return Err(explain(&error, &tree));
    }
    for path in PROPERTIES {
        let table = path.iter().try_fold(&mut tree, |node, key| match node {
            Node::Table(table) => table.get_mut(*key),
            _ => None,
        });
        if let Some(Node::Table(table)) = table {
            let mut flat = BTreeMap::new();
            for (name, node) in std::mem::take(table) {
                node.flatten(name, &mut flat)
                    .map_err(|error| format!("[{}] {error}", path.join(".")))?;
            }
            *table = flat;
        }
    }
    pasted_keys::refuse(&tree, &mut Vec::new())?;
    Ok(tree)
}

fn base_of(tree: &Node, folder: &Path) -> Result<Option<PathBuf>, String> {
    let Node::Table(table) = tree else {
        return Ok(None);
    };
    match table.get(EXTENDS) {
        Some(Node::Text(path)) if !path.is_empty() => Ok(Some(folder.join(path))),
        Some(Node::Unset(message)) => Err(message.clone()),
        _ => Ok(None),
    }
}

/// Makes each relative path start at `folder`.
fn resolve_paths<'a>(node: &'a mut Node, path: &mut Vec<&'a str>, folder: &Path) {
    match node {
        Node::Table(table) => {
            for (key, node) in table {
                path.push(key);
                resolve_paths(node, path, folder);
                path.pop();
            }
        }
        Node::List(items) => items
            .iter_mut()
            .for_each(|item| resolve_paths(item, path, folder)),
        Node::Text(text) if !text.is_empty() && is_path(path, text) => {
            *text = Location::new(text, folder).to_string();
        }
        Node::Text(_) | Node::Unset(_) => {}
    }
}

fn is_path(key: &[&str], value: &str) -> bool {
    match key {
        ["hudi", "table" | "properties"]
        | ["input", "schema"]
        | ["registry", "ca_file" | "cert_file" | "key_file"] => true,
        ["input", "reader_schema"] => !matches!(value, "writer" | "latest"),
        [.., "kafka", name] => name.ends_with(".location") && value != "probe",
        _ => false,
    }
}

/// Copies the keys that `own` lacks from `base`.
fn fill_from_base(own: &mut Node, base: Node) {
    if let (Node::Table(own), Node::Table(base)) = (own, base) {
        for (key, node) in base {
            match own.get_mut(&key) {
                Some(known) => fill_from_base(known, node),
                None => drop(own.insert(key, node)),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use lakekey_core::hudi::Extensions;

    use crate::config::ConfigFile;

    /// Loads `tables/own.toml`.
    fn load(files: &[(&str, &str)]) -> (tempfile::TempDir, Result<ConfigFile, String>) {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("tables")).unwrap();
        for (name, text) in files {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        let loaded = ConfigFile::load(
            &folder.path().join("tables/own.toml"),
            &Extensions::default(),
        );
        (folder, loaded.map_err(|error| error.to_string()))
    }

    #[test]
    fn the_nearer_file_wins_key_by_key_and_each_path_starts_at_its_own_file() {
        let own = "extends = '../cluster.toml'\nkafka.linger.ms = 1\ninput.topics = ['own']\nhudi.version = '1.1.1'";
        let cluster = "\u{feff}extends = 'root.toml'\r\ninput.topics = ['a', 'b']\r\n\
            kafka = { 'linger.ms' = 2, 'ssl.ca.location' = 'ca.pem' }\r\n\
            hudi = { version = '${NEVER_SET}', properties = 'w.properties' }";
        let root = "kafka.bootstrap.servers = 'k:1'\nregistry.url = 'http://r'";
        let (folder, config) = load(&[
            ("tables/own.toml", own),
            ("cluster.toml", cluster),
            ("root.toml", root),
            ("w.properties", "k=v"),
        ]);
        let config = config.unwrap();
        let source = config.source().unwrap();
        let ca = folder.path().join("tables/../ca.pem");
        let properties: Vec<_> = source.kafka.common.values().collect();
        assert_eq!(properties, ["k:1", "1", ca.to_str().unwrap()]);
        assert_eq!(source.topics, ["own"]);
        assert_eq!(config.table().hudi.options["k"], "v");
    }

    #[test]
    fn a_file_may_be_utf16_but_not_latin1() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let read = |bytes: &[u8]| {
            std::fs::write(&file, bytes).unwrap();
            super::read_text(file.path())
        };
        assert_eq!(read(b"\xFF\xFE#\0\xE9\0").unwrap(), "#é");
        assert!(read(b"#\xE9").unwrap_err().contains("save it as UTF-8"));
    }

    #[test]
    fn an_error_names_the_file_that_has_it() {
        for (base, expected) in [
            (
                "wokers = 2",
                "base.toml, which it extends: unknown key `wokers`",
            ),
            ("extends = 'own.toml'", "extends itself"),
            ("extends = 'gone.toml'", "`extends`: cannot read"),
        ] {
            let (_, config) = load(&[
                ("tables/own.toml", "extends = 'base.toml'"),
                ("tables/base.toml", base),
            ]);
            let error = config.err().unwrap();
            assert!(error.contains(expected), "{error}");
        }
    }
}
