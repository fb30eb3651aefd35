//! Streamer's reader of properties files, against the answers of the real one.

use serde::Deserialize;

use super::streamer_file::{Line, parse};
use super::*;

#[derive(Deserialize)]
struct Case {
    file: String,
    expect: BTreeMap<String, String>,
}

fn assert_agreement(path: &Path) {
    let mut files = 0;
    let mut options = 0;
    for line in std::fs::read_to_string(path).unwrap().lines() {
        let Case { file, mut expect } = serde_json::from_str(line).unwrap();
        // lakekey drops the blank lines and the comments that Streamer keeps as options.
        expect.retain(|name, _| !name.is_empty() && !name.starts_with(['#', '!']));
        let read = parse(&file).into_iter().map(|line| match line {
            Line::Option { name, value } => (name, value),
            Line::Include(target) => panic!("{file:?} does not include {target:?}"),
        });
        assert_eq!(read.collect::<BTreeMap<_, _>>(), expect, "{file:?}");
        files += 1;
        options += expect.len();
    }
    println!("{files} files with the same {options} options");
    assert!(options > 0, "no option was compared");
}

#[test]
fn recorded_files_give_streamers_options() {
    assert_agreement(&data("streamer-files.jsonl"));
}

#[test]
#[ignore = "needs Java: tools/dev differential runs it"]
fn a_file_of_answered_properties_agrees() {
    let path = std::env::var_os("LAKEKEY_VECTORS").expect("LAKEKEY_VECTORS names the file");
    assert_agreement(path.as_ref());
}
