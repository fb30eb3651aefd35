//! The checks of several configuration files as a set.

use std::path::PathBuf;

use lakekey_core::hudi::Extensions;

use super::findings::{Checklist, Finding, Subject};
use crate::config::{ConfigFile, fleet};

/// Returns the pipelines' files among `paths`, and reports the files that are not run.
pub(crate) fn find_files(paths: &[PathBuf], report: &mut dyn FnMut(Finding)) -> Vec<PathBuf> {
    let mut list = Checklist::new(report);
    let files = list
        .require(Subject::Configuration, fleet::files(paths))
        .unwrap_or_default();
    for file in &files.shared {
        match file.could_run {
            true => list.warn(Subject::Files, &file.remark),
            false => list.skip(Subject::Files, &file.remark),
        }
    }
    files.pipelines
}

/// Checks that the pipelines can run in one process. An invalid file is left out, since its own
/// checks report it.
pub(crate) fn together(
    files: &[PathBuf],
    extensions: &Extensions,
    report: &mut dyn FnMut(Finding),
) {
    let mut list = Checklist::new(report);
    let mut pipelines = Vec::new();
    for file in files {
        if let Ok(config) = ConfigFile::outline(file, extensions).and_then(|file| file.pipeline()) {
            pipelines.push((file.as_path(), config));
        }
    }
    if list
        .require(Subject::Pipelines, fleet::check_apart(&pipelines))
        .is_some()
    {
        list.pass(Subject::Pipelines, "no two collide");
    }
}
