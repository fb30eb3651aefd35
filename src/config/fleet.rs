//! The files of several pipelines that are to share a process.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use lakekey_core::enrich::dead_letter;

use super::{Guarantee, PipelineConfig, extends};
use crate::error::Error;

/// The pipelines' files among `paths`, in which a folder stands for its `.toml` files.
pub(crate) fn files(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    let mut files = Vec::new();
    for path in paths {
        match path.is_dir() {
            true => files.extend(files_in(path)?),
            false => files.push(path.clone()),
        }
    }
    // A lone file may be a pipe, which can be read only once.
    if files.len() == 1 {
        return Ok(files);
    }
    let mut bases = BTreeSet::new();
    for file in &files {
        // A file that cannot be read is refused when it is loaded.
        let folder = file.parent().unwrap_or(Path::new(""));
        let merged = extends::read_text(file)
            .and_then(|text| extends::merge(&text, folder, &|name| std::env::var(name).ok()));
        let merged =
            merged.map_err(|error| Error::Usage(format!("{}: {error}", file.display())))?;
        bases.extend(merged.bases);
    }
    files.retain(|file| !file.canonicalize().is_ok_and(|file| bases.contains(&file)));
    Ok(files)
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let name = folder.display();
    let entries = folder.read_dir().and_then(|entries| {
        (entries.map(|entry| Ok(entry?.path()))).collect::<std::io::Result<Vec<_>>>()
    });
    let mut files =
        entries.map_err(|error| Error::Usage(format!("cannot read {name}: {error}")))?;
    // Editors and Kubernetes keep their own files beside ours, under a dot.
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
    let (mut owners, mut faults) = (BTreeMap::new(), Vec::new());
    let mut listen: Option<(SocketAddr, &Path)> = None;
    for (file, config) in pipelines {
        // A name is the group's unless it is given, so one fault for each file says enough.
        let taken = names(config).into_iter().filter_map(|name| {
            let other = owners.insert(name.clone(), file.display())?;
            let (kind, name) = name;
            Some(format!(
                "{other} and {} have the same {kind}, {name:?}",
                file.display()
            ))
        });
        faults.extend(taken.collect::<Vec<_>>().into_iter().next());
        match (config.listen, listen) {
            (Some(own), Some((other, first))) if own != other => faults.push(format!(
                "{} has [http] listen = \"{other}\", and {} has \"{own}\"; a process has one port",
                first.display(),
                file.display()
            )),
            (Some(own), None) => listen = Some((own, file)),
            _ => {}
        }
    }
    match faults.is_empty() {
        true => Ok(listen.map(|(address, _)| address)),
        false => Err(Error::Usage(faults.join("\n"))),
    }
}

/// What no other pipeline may be called.
fn names<T>(config: &PipelineConfig<T>) -> Vec<(&'static str, String)> {
    let group = &config.input.group;
    let mut names = vec![
        ("group", group.clone()),
        ("group", dead_letter::replay_group(group)),
        ("name", config.name.clone()),
    ];
    if let (Guarantee::ExactlyOnce, Some(id)) =
        (config.output.guarantee, &config.output.instance_id)
    {
        names.push(("transactional id", super::transactional_id(group, id, 0)));
    }
    names
}
