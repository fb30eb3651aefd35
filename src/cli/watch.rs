//! Takes up the pipelines' files, at the start of a run and as they are added to its folders.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lakekey_core::hudi::Extensions;

use crate::config::{ConfigFile, PipelineConfig, TableSource, fleet};
use crate::error::Error;
use crate::pipeline::{Mode, PipelineHandle};
use crate::telemetry::health::{Health, Roster};
use crate::telemetry::logging;
use crate::telemetry::metrics::Metrics;

pub(super) struct FileWatch<'a> {
    pub extensions: &'a Extensions,
    pub mode: Mode,
    /// Replaces each file's own count.
    pub workers: Option<usize>,
    pub roster: Roster,
    pub started: Vec<(PathBuf, PipelineConfig<TableSource>)>,
    /// The files that cannot run. Each is tried again, since it may be corrected.
    pub refused: BTreeMap<PathBuf, (Error, Arc<Health>)>,
}

impl FileWatch<'_> {
    /// Returns the pipelines of those `files` that are new and can run. At the start, pipelines that
    /// collide are all returned, since none has the better right; later the new one is refused.
    pub(super) fn take_up(&mut self, files: &[PathBuf]) -> Vec<Arc<PipelineHandle>> {
        let is_start = self.started.is_empty();
        let mut handles = Vec::new();
        let gone = self.refused.keys().filter(|file| !files.contains(file));
        for file in Vec::from_iter(gone.cloned()) {
            self.forget(&file);
        }
        for file in files {
            if self.started.iter().any(|(known, _)| known == file) {
                continue;
            }
            let admitted = self.load(file, files.len()).and_then(|config| {
                self.started.push((file.clone(), config.clone()));
                let apart = if is_start {
                    Ok(None)
                } else {
                    self.check_apart()
                };
                apart
                    .map(|_| config)
                    .inspect_err(|_| drop(self.started.pop()))
            });
            match admitted {
                Ok(config) => {
                    self.forget(file);
                    let handle = PipelineHandle::new(config, self.mode);
                    self.roster.lock().push(handle.health());
                    handles.push(Arc::new(handle));
                }
                Err(error) => self.refuse(file, error, files.len() > 1),
            }
        }
        handles
    }

    /// Returns the address that the pipelines listen on, if any names one.
    pub(super) fn check_apart(&self) -> Result<Option<SocketAddr>, Error> {
        let configs = self
            .started
            .iter()
            .map(|(file, config)| (file.as_path(), config.clone()));
        fleet::check_apart(&Vec::from_iter(configs))
    }

    pub(super) fn failures(&self) -> Vec<(String, Error)> {
        let refusals = self.refused.values();
        refusals
            .map(|(error, health)| (health.name.clone(), error.clone()))
            .collect()
    }

    fn load(&self, file: &Path, file_count: usize) -> Result<PipelineConfig<TableSource>, Error> {
        let config = ConfigFile::outline(file, self.extensions)?.pipeline();
        let mut config = config.map_err(|error| match file_count {
            1 => error,
            _ => error.reword(|text| format!("{}: {text}", file.display())),
        })?;
        config.workers = self.workers.unwrap_or(config.workers);
        Ok(config)
    }

    /// Shows the file as a pipeline that has failed, under the file's name.
    fn refuse(&mut self, file: &Path, error: Error, has_others: bool) {
        if self
            .refused
            .get(file)
            .is_some_and(|(known, _)| *known == error)
        {
            return;
        }
        self.forget(file);
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        if has_others {
            logging::span_of(&name).in_scope(|| {
                tracing::error!("not started, while the other pipelines go on: {error}")
            });
        }
        let health = Arc::new(Health::new(&name, 0, &Metrics::new(&name, "")));
        health.ended(Some(error.to_string()));
        self.roster.lock().push(health.clone());
        self.refused.insert(file.into(), (error, health));
    }

    fn forget(&mut self, file: &Path) {
        if let Some((_, health)) = self.refused.remove(file) {
            self.roster
                .lock()
                .retain(|other| !Arc::ptr_eq(other, &health));
        }
    }
}
