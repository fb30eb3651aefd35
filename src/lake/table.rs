//! Finds the live file slices of a Hudi table.

use lakekey_core::audit::table::report::{Coverage, FileProblem};
use lakekey_core::hudi::HudiSettings;
use lakekey_core::hudi::storage::slices::{FileSlice, Folder};
use lakekey_core::hudi::timeline::{self, Timeline};

use super::error::ReadError;
use super::location::Location;
use super::objects::Objects;
use super::timeline::{count_instants, read_timeline};
use super::walk::Walk;

/// A table, as its timeline stood when it was opened.
pub(crate) struct TableFiles {
    pub(super) objects: Objects,
    pub(super) settings: HudiSettings,
    pub(super) timeline: Timeline,
    /// Why none of the table can be read.
    pub(super) unsupported: Option<String>,
    /// The timeline's folder, if it has no completed commit and no first one is under way.
    idle_timeline: Option<String>,
}

impl TableFiles {
    /// `settings` must hold the table's `hoodie.properties`.
    pub(crate) fn open(base: &Location, settings: &HudiSettings) -> Result<Self, ReadError> {
        let mut table = Self {
            objects: Objects::open(base)?,
            settings: settings.clone(),
            timeline: Timeline::default(),
            unsupported: None,
            idle_timeline: None,
        };
        match timeline::folder(&settings.table.clone().unwrap_or_default()) {
            Ok(folder) => table.load_timeline(folder)?,
            Err(why) => table.unsupported = Some(why),
        }
        Ok(table)
    }

    fn load_timeline(&mut self, folder: String) -> Result<(), ReadError> {
        let objects = &self.objects;
        let files = objects.block_on(objects.list(&folder))?.files;
        let names: Vec<_> = files.keys().map(String::as_str).collect();
        self.timeline = objects.block_on(read_timeline(objects, &folder, &names))?;
        let is_idle = self.timeline.commits().is_empty() && count_instants(&names) != 1;
        self.idle_timeline = is_idle.then_some(folder);
        Ok(())
    }

    /// Hudi Streamer's checkpoint, from the newest commit that has one.
    pub(crate) fn checkpoint(&self) -> Option<&str> {
        self.timeline.checkpoint()
    }

    /// The instant of the newest commit that wrote events.
    pub(crate) fn last_write(&self) -> Option<&str> {
        self.timeline.last_write()
    }

    /// The live slices of all partitions, or of a sample of at most `partitions`.
    pub(super) fn live_slices(
        &self,
        partitions: Option<usize>,
    ) -> Result<(Vec<FileSlice>, Coverage), ReadError> {
        let mut coverage = Coverage::default();
        let walk = Walk {
            objects: &self.objects,
            timeline: &self.timeline,
            coverage: &mut coverage,
        };
        let listing = match partitions {
            Some(count) => self.objects.block_on(walk.sample(count))?,
            None => self.objects.block_on(walk.all())?,
        };
        if let Some(folder) = &self.idle_timeline
            && listing
                .values()
                .flatten()
                .any(|(name, _)| is_data_file(name))
        {
            coverage.damaged_files.push(FileProblem {
                file: folder.clone(),
                error: "the table has data files, but its timeline has no completed commit, so \
                        no reader sees a row"
                    .into(),
            });
        }
        let version = self.settings.table_version().unwrap_or(0);
        let mut slices = Vec::new();
        for (partition, files) in &listing {
            let live = Folder { partition, files }.live_files(&self.timeline, version);
            slices.extend(live.slices);
            coverage.unread_log_files += live.unread_log_files;
            for file in live.missing_files {
                let error = "a commit wrote it, but it is not there".into();
                coverage.damaged_files.push(FileProblem { file, error });
            }
            for (file, error) in live.unsupported_files {
                coverage.unsupported_files.push(FileProblem { file, error });
            }
        }
        Ok((slices, coverage))
    }
}

fn is_data_file(name: &str) -> bool {
    let is_base = |format| name.ends_with(format) && !name.starts_with('.');
    name.contains(".log.")
        || [".parquet", ".orc", ".hfile", ".lance"]
            .into_iter()
            .any(is_base)
}
