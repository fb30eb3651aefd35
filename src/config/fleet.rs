//! Finds the files of the pipelines that share a process, and checks that they do not collide.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use lakekey_core::enrich::dead_letter;

use super::expand::{Node, process_environment};
use super::extends::{self, Merged};
use super::flow::Flow;
use super::sections::transactional_id;
use super::values::Guarantee;
use super::views::PipelineConfig;
use crate::error::Error;

/// The files that `-c` names, directly or by their folder.
#[derive(Default)]
pub(crate) struct Files {
    pub pipelines: Vec<PathBuf>,
    pub shared: Vec<SharedFile>,
}

/// A file that is not run, because it only holds settings that other files extend.
pub(crate) struct SharedFile {
    /// A message that names the file and says why it is not run.
    pub remark: String,
    /// Whether it has all that a pipeline needs, and so may have been meant as one.
    pub could_run: bool,
}

/// A file with its merged settings, before they are validated.
struct MergedFile {
    file: PathBuf,
    canonical_path: PathBuf,
    /// Whether `-c` names the file itself, and not its folder.
    is_named: bool,
    merged: Merged,
}

impl MergedFile {
    fn setting(&self, table: &str, key: &str) -> Option<&Node> {
        self.merged.tree.get(table)?.get(key)
    }

    fn could_run(&self) -> bool {
        [("input", "topics"), ("input", "group"), ("output", "topic")]
            .iter()
            .all(|(table, key)| self.setting(table, key).is_some())
    }

    /// Names the settings that `child` inherits unchanged, if they make both files the same
    /// pipeline.
    fn inherited_by(&self, child: &Self) -> Option<&'static str> {
        let is_same = |table, key| self.setting(table, key) == child.setting(table, key);
        if is_same("input", "group") {
            return Some("group");
        }
        (is_same("input", "topics") && is_same("output", "topic")).then_some("input and output")
    }

    /// Returns `None` if the file is a pipeline of its own.
    fn as_shared(&self, all: &[Self]) -> Option<SharedFile> {
        let mut children = all
            .iter()
            .filter(|other| other.merged.bases.contains(&self.canonical_path));
        let could_run = self.could_run();
        let why = match could_run {
            true if self.is_named => return None,
            true => children.find_map(|child| {
                let kept = self.inherited_by(child)?;
                let child = child.file.display();
                Some(format!("{child} extends it and keeps its {kept}"))
            })?,
            false => format!(
                "{} extends it, and it lacks an input, a group or an output",
                children.next()?.file.display()
            ),
        };
        let remark = format!("{} is no pipeline of its own: {why}", self.file.display());
        Some(SharedFile { remark, could_run })
    }
}

/// Separates pipelines from shared files. A folder in `paths` stands for its `.toml` files.
pub(crate) fn files(paths: &[PathBuf]) -> Result<Files, Error> {
    let mut pipelines = Vec::new();
    for path in paths {
        match path.is_dir() {
            true => pipelines.extend(files_in(path)?),
            false => pipelines.push(path.clone()),
        }
    }
    // A lone file may be a pipe, which can be read only once.
    if pipelines.len() == 1 {
        let shared = Vec::new();
        return Ok(Files { pipelines, shared });
    }
    let mut files = Files::default();
    // A file that cannot be read is taken for a pipeline, which then fails by itself.
    let read = |file: PathBuf| {
        let folder = file.parent().unwrap_or(Path::new(""));
        let merged = extends::read_text(&file)
            .and_then(|text| extends::merge(&text, folder, &process_environment));
        let Ok(merged) = merged else {
            files.pipelines.push(file);
            return None;
        };
        Some(MergedFile {
            canonical_path: file.canonicalize().unwrap_or_else(|_| file.clone()),
            is_named: paths.contains(&file),
            merged,
            file,
        })
    };
    let all = Vec::from_iter(pipelines.into_iter().filter_map(read));
    for each in &all {
        match each.as_shared(&all) {
            Some(shared) => files.shared.push(shared),
            None => files.pipelines.push(each.file.clone()),
        }
    }
    Ok(files)
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let name = folder.display();
    let entries = folder.read_dir().and_then(|entries| {
        entries
            .map(|entry| Ok(entry?.path()))
            .collect::<std::io::Result<Vec<_>>>()
    });
    let mut files =
        entries.map_err(|error| Error::Usage(format!("cannot read {name}: {error}")))?;
    // Editors and Kubernetes keep hidden files in the same folder.
    files.retain(|file| {
        file.extension()
            .is_some_and(|kind| kind.eq_ignore_ascii_case("toml"))
            && file
                .file_name()
                .is_some_and(|name| !name.as_encoded_bytes().starts_with(b"."))
            && !file.is_dir()
    });
    files.sort();
    match files.is_empty() {
        true => Err(Error::Usage(format!("{name} holds no .toml file"))),
        false => Ok(files),
    }
}

/// Refuses pipelines that would collide. Returns the address that they listen on, if any names one.
pub(crate) fn check_apart<T>(
    pipelines: &[(&Path, PipelineConfig<T>)],
) -> Result<Option<SocketAddr>, Error> {
    let mut owners = BTreeMap::new();
    let mut errors = Vec::new();
    let mut listen: Option<(SocketAddr, &Path)> = None;
    for (file, config) in pipelines {
        // The name defaults to the group, so report only each file's first clash.
        let mut clash = None;
        for (kind, name) in unique_names(config) {
            if let Some(other) = owners.insert((kind, name.clone()), file.display()) {
                let file = file.display();
                clash.get_or_insert(format!("{other} and {file} have the same {kind}, {name:?}"));
            }
        }
        errors.extend(clash);
        match (config.listen, listen) {
            (Some(own), Some((other, first))) if own != other => errors.push(format!(
                "{} has [http] listen = \"{other}\", and {} has \"{own}\"; a process has one port",
                first.display(),
                file.display()
            )),
            (Some(own), None) => listen = Some((own, file)),
            _ => {}
        }
    }
    let flow = |(file, config): &(&Path, _)| Flow::of(file.display().to_string(), config);
    let flows: Vec<_> = pipelines.iter().map(flow).collect();
    for (index, flow) in flows.iter().enumerate() {
        errors.extend(flow.collision(&flows[..index]).map(|(_, why)| why));
    }
    match errors.is_empty() {
        true => Ok(listen.map(|(address, _)| address)),
        false => Err(Error::Usage(errors.join("\n"))),
    }
}

/// The names that must be unique among pipelines, each with its kind.
fn unique_names<T>(config: &PipelineConfig<T>) -> Vec<(&'static str, String)> {
    let group = &config.input.group;
    let mut unique_names = vec![
        ("group", group.clone()),
        ("group", dead_letter::replay_group(group)),
        ("name", config.name.clone()),
    ];
    if config.output.guarantee == Guarantee::ExactlyOnce
        && let Some(id) = &config.output.instance_id
    {
        unique_names.push(("transactional id", transactional_id(group, id, 0)));
    }
    unique_names
}
