//! Reads a writer's option files and a table's `hoodie.properties`.

use std::collections::BTreeMap;

use lakekey_core::hudi::streamer_file::{self, Line};
use lakekey_core::hudi::{PARTITIONED_RECORD_INDEX, Writer};
use lakekey_core::{java, text};

use super::ReadError;
use super::location::Location;

type Properties = BTreeMap<String, String>;

const IF_STREAMER: &str = ". If the file is Hudi Streamer's, set [hudi] writer = \"streamer\"";

/// How an option file is parsed: as `java.util.Properties`, or by Hudi Streamer's own rules.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Java,
    Streamer,
}

/// Reads the files as `writer` would, and lets `inline` override them. Also returns any warnings.
pub(crate) fn load_options(
    files: &[Location],
    writer: Writer,
    inline: &Properties,
) -> Result<(Properties, Vec<String>), ReadError> {
    // Whatever is read later wins.
    let load = |format| {
        let mut options = Properties::new();
        for file in files {
            include(file, format, &mut Vec::new(), &mut options)?;
        }
        options.extend(inline.clone());
        Ok::<_, ReadError>(options)
    };
    match writer {
        Writer::Streamer => Ok((load(Format::Streamer)?, Vec::new())),
        Writer::Spark | Writer::Flink => Ok((load(Format::Java)?, Vec::new())),
        Writer::Unnamed | Writer::Avro => match (load(Format::Java), load(Format::Streamer)) {
            (Ok(options), Ok(by_streamer)) => {
                let differences = streamer_file::differences(&options, &by_streamer).into_iter();
                Ok((
                    options,
                    differences.map(|text| text + IF_STREAMER).collect(),
                ))
            }
            (Ok(options), Err(_)) => Ok((options, Vec::new())),
            (Err(ReadError::Invalid(error)), Ok(_)) => Err((error + IF_STREAMER).into()),
            (Err(error), _) => Err(error),
        },
    }
}

/// Whether a writer has created a table at `base`.
pub(crate) fn has_table(base: &Location) -> Result<bool, ReadError> {
    let is_there = |name| Ok::<_, ReadError>(base.join(name).read()?.is_some());
    Ok(is_there(".hoodie/hoodie.properties")? || is_there(".hoodie/hoodie.properties.backup")?)
}

/// A table's `hoodie.properties`.
pub(crate) struct TableFile {
    pub properties: Properties,
    /// The table's base path, unless the file is a copy outside any table.
    pub base: Option<Location>,
}

/// Reads the properties of the table at a base path, or the file itself.
pub(crate) fn load_table(folder_or_file: &Location) -> Result<TableFile, ReadError> {
    // Hudi removes the file for a moment while it updates it, and leaves a backup meanwhile.
    let within = [
        ".hoodie/hoodie.properties",
        ".hoodie/hoodie.properties.backup",
        "hoodie.properties",
    ];
    let candidates = within.iter().map(|name| folder_or_file.join(name));
    for file in candidates.chain([folder_or_file.clone()]) {
        let Some(bytes) = file.read()? else {
            continue;
        };
        let mut properties: Properties = parse(&file, &bytes)?.into_iter().collect();
        let is_of_table =
            |key: &String| key.starts_with("hoodie.table.") && key != "hoodie.table.name";
        if !properties.keys().any(is_of_table) {
            return Err(ReadError::Invalid(format!(
                "{file} is not a table's hoodie.properties: it has no hoodie.table.version. \
                 A writer's option file belongs in [hudi] properties"
            )));
        }
        let folder = file.parent();
        let base = folder
            .to_string()
            .ends_with(".hoodie")
            .then(|| folder.parent().canonical());
        if let Some(base) = &base
            && has_partitioned_record_index(base, &properties)?
        {
            properties.insert(PARTITIONED_RECORD_INDEX.into(), "true".into());
        }
        return Ok(TableFile { properties, base });
    }
    Err(ReadError::Invalid(format!(
        "{folder_or_file} is not a Hudi table: it has no {}",
        within[0]
    )))
}

/// Both record indexes have one name in `hoodie.properties`, and only their definitions differ.
fn has_partitioned_record_index(base: &Location, table: &Properties) -> Result<bool, ReadError> {
    let partitions = table.get("hoodie.table.metadata.partitions");
    if !partitions.is_some_and(|list| list.contains("record_index")) {
        return Ok(false);
    }
    let path = table.get("hoodie.table.index.defs.path");
    // Hudi 1.0 stored an absolute location here, which is wrong once the table has been copied.
    let path = path.filter(|path| !path.starts_with('/') && !path.contains(':'));
    let file = base.join(path.map_or(".hoodie/.index_defs/index.json", String::as_str));
    let Some(bytes) = file.read()? else {
        return Ok(false);
    };
    let definitions: serde_json::Value = serde_json::from_slice(&bytes)
        .map_err(|error| format!("{file} holds no index definitions: {error}"))?;
    let options = &definitions["indexDefinitions"]["record_index"]["indexOptions"];
    Ok(options["isPartitioned"]
        .as_str()
        .is_some_and(|flag| flag.eq_ignore_ascii_case("true")))
}

/// Follows Hudi's `include=` lines. `seen` holds the files that it would be an error to read again.
fn include(
    file: &Location,
    format: Format,
    seen: &mut Vec<Location>,
    options: &mut Properties,
) -> Result<(), ReadError> {
    let lines = read_lines(file, format)?;
    let identity = file.canonical();
    if seen.contains(&identity) {
        return Err(ReadError::Invalid(match format {
            Format::Java => format!("{file} includes itself"),
            Format::Streamer => format!("{file} is read twice, which Hudi Streamer refuses"),
        }));
    }
    seen.push(identity);
    for line in lines {
        match line {
            Line::Option { name, value } => drop(options.insert(name, value)),
            Line::Include(target) => {
                include(&file.parent().join(target.trim()), format, seen, options).map_err(
                    |error| error.reword(|text| format!("{text} (included from {file})")),
                )?;
            }
        }
    }
    if format == Format::Java {
        seen.pop();
    }
    Ok(())
}

fn read_lines(file: &Location, format: Format) -> Result<Vec<Line>, ReadError> {
    let bytes = file
        .read()?
        .ok_or_else(|| format!("cannot read {file}: No such file"))?;
    let line = |(name, value): (String, String)| match name.as_str() {
        "include" => Line::Include(value),
        _ => Line::Option { name, value },
    };
    Ok(match format {
        Format::Java => parse(file, &bytes)?.into_iter().map(line).collect(),
        // Hudi Streamer reads UTF-8, and replaces invalid bytes with U+FFFD.
        Format::Streamer => match text::decode(&bytes) {
            Ok(text) => streamer_file::parse(&text),
            Err(invalid) => streamer_file::parse(&String::from_utf8_lossy(invalid.as_bytes())),
        },
    })
}

fn parse(file: &Location, bytes: &[u8]) -> Result<Vec<(String, String)>, String> {
    java::properties::parse(&java::properties::decode(bytes))
        .map_err(|error| format!("{file}, {error}"))
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::PathBuf;

    use super::*;

    fn folder(files: &[(&str, &[u8])]) -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        for (name, bytes) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, bytes).unwrap();
        }
        folder
    }

    fn load(files: &[PathBuf], writer: Writer) -> Result<Properties, String> {
        let files: Vec<_> = files.iter().cloned().map(Location::Local).collect();
        let loaded = load_options(&files, writer, &Properties::new());
        loaded
            .map(|(options, _)| options)
            .map_err(|error| error.to_string())
    }

    #[test]
    fn an_include_applies_where_it_stands_and_later_files_win() {
        let folder = folder(&[
            ("job/main", b"a=main\ninclude = ../base\nb=main\nc=main"),
            ("base", b"a=base\nb=base"),
            ("last", b"c=last"),
        ]);
        for writer in [Writer::Avro, Writer::Streamer] {
            let options = load(
                &["job/main", "last"].map(|name| folder.path().join(name)),
                writer,
            );
            assert_eq!(
                options.unwrap().into_values().collect::<Vec<_>>(),
                ["base", "main", "last"]
            );
        }
    }

    #[test]
    fn streamer_includes_a_file_once_and_only_from_the_start_of_a_line() {
        let folder = folder(&[
            ("twice", b"include=b\ninclude=b"),
            ("indented", b" include=b"),
            ("b", b"k=v"),
        ]);
        let read = |name, writer| load(&[folder.path().join(name)], writer);
        assert_eq!(read("twice", Writer::Avro).unwrap()["k"], "v");
        assert!(
            read("twice", Writer::Streamer)
                .unwrap_err()
                .contains("is read twice")
        );
        assert_eq!(read("indented", Writer::Avro).unwrap()["k"], "v");
        assert_eq!(read("indented", Writer::Streamer).unwrap().get("k"), None);
    }

    #[test]
    fn streamers_file_reads_alike_however_it_was_saved() {
        let saved: [&[u8]; 3] = [
            b"k=\xC3\xA9\nl=1",
            b"\xEF\xBB\xBFk=\xC3\xA9\r\nl=1\r\n",
            b"\xFF\xFEk\0=\0\xE9\0\r\0\n\0l\0=\x001\0",
        ];
        for bytes in saved {
            let folder = folder(&[("f", bytes)]);
            let options = load(&[folder.path().join("f")], Writer::Streamer).unwrap();
            assert_eq!(
                options,
                [("k".into(), "é".into()), ("l".into(), "1".into())].into()
            );
        }
    }

    #[test]
    fn a_bad_include_names_its_cause() {
        let folder = folder(&[
            ("a", b"include=b"),
            ("b", b"include=./a"),
            ("remote", b"include=hdfs://cluster/base.properties"),
        ]);
        let error = |name| load(&[folder.path().join(name)], Writer::Avro).unwrap_err();
        assert!(error("a").contains("includes itself"));
        assert!(error("remote").contains("only local files"));
    }

    #[test]
    fn a_table_is_found_by_its_folder_even_during_an_update() {
        let folder = folder(&[
            (
                "t/.hoodie/hoodie.properties.backup",
                b"hoodie.table.version=9",
            ),
            ("writer", b"hoodie.table.name=t"),
        ]);
        let load = |name| load_table(&Location::new(name, folder.path()));
        for name in ["t", "t/.hoodie/hoodie.properties.backup"] {
            let table = load(name).unwrap();
            assert_eq!(table.properties["hoodie.table.version"], "9");
            assert_eq!(
                table.base,
                Some(Location::new("t", folder.path()).canonical())
            );
        }
        let error = |name| load(name).err().unwrap().to_string();
        assert!(error(".").contains("is not a Hudi table"));
        assert!(error("writer").contains("[hudi] properties"));
    }
}
