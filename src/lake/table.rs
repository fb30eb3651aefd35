//! Finds the live base files of a Hudi table.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::{StreamExt, TryStreamExt, stream};
use lakekey_core::audit::table::report::{Coverage, DamagedFile};
use lakekey_core::hudi::timeline::{self, Timeline};

use super::error::ReadError;
use super::location::Location;
use super::objects::{CONCURRENT_REQUESTS, Object, Objects};
use super::timeline::{count_instants, read_timeline};

const META_FOLDER: &str = ".hoodie";

/// The objects of each folder, with names relative to that folder.
type Listing = BTreeMap<String, Vec<Object>>;

/// A table, as its timeline stood when it was opened.
pub(crate) struct TableFiles {
    pub(super) objects: Objects,
    timeline: Timeline,
    /// The timeline's folder, if it has no completed commit and no first one is under way.
    idle_timeline: Option<String>,
}

impl TableFiles {
    /// `properties` are the table's `hoodie.properties`.
    pub(crate) fn open(
        base: &Location,
        properties: &BTreeMap<String, String>,
    ) -> Result<Self, ReadError> {
        let folder = timeline::folder(properties).map_err(|why| format!("{base}: {why}"))?;
        let objects = Objects::open(base)?;
        let (files, _) = objects.block_on(objects.list(&folder))?;
        let names: Vec<_> = files
            .iter()
            .filter_map(|f| f.name.rsplit('/').next())
            .collect();
        let timeline = objects.block_on(read_timeline(&objects, &folder, &names))?;
        let is_idle = timeline.commits().is_empty() && count_instants(&names) != 1;
        Ok(Self {
            objects,
            timeline,
            idle_timeline: is_idle.then_some(folder),
        })
    }

    /// Hudi Streamer's checkpoint, from the newest commit that has one.
    pub(crate) fn checkpoint(&self) -> Option<&str> {
        self.timeline.checkpoint()
    }

    /// The live Parquet files of all partitions, or of a sample of at most `partitions`.
    pub(super) fn live_files(
        &self,
        partitions: Option<usize>,
    ) -> Result<(Vec<Object>, Coverage), ReadError> {
        let (listing, is_sample) = self.objects.block_on(async {
            match partitions {
                Some(count) => self.list_sample(count).await,
                None => Ok((self.list_all().await?, false)),
            }
        })?;
        let mut coverage = Coverage {
            is_sample,
            ..Coverage::default()
        };
        if let Some(folder) = &self.idle_timeline
            && listing.values().flatten().any(|o| is_data_file(&o.name))
        {
            coverage.damaged_files.push(DamagedFile {
                file: folder.clone(),
                error: "the table has data files, but its timeline has no completed commit, so \
                        no reader sees a row"
                    .into(),
            });
        }
        let mut files = Vec::new();
        for (partition, objects) in &listing {
            files.extend(self.live_files_in(partition, objects, &mut coverage));
        }
        Ok((files, coverage))
    }

    /// The live Parquet files among one partition's objects. Adds unreadable files to `coverage`.
    fn live_files_in(
        &self,
        partition: &str,
        objects: &[Object],
        coverage: &mut Coverage,
    ) -> Vec<Object> {
        let sizes: BTreeMap<_, _> = objects.iter().map(|o| (&*o.name, o.bytes)).collect();
        let names: Vec<_> = sizes.keys().copied().collect();
        let live = self.timeline.live(partition, &names);
        let path = |name: &str| {
            format!("{partition}/{name}")
                .trim_start_matches('/')
                .to_owned()
        };
        coverage.unread_log_files += live.log_files;
        for (names, error) in [
            (live.missing_files, "a commit wrote it, but it is not there"),
            (
                live.foreign_files,
                "only Parquet files that hold whole rows are read",
            ),
        ] {
            for name in names {
                coverage.damaged_files.push(DamagedFile {
                    file: path(&name),
                    error: error.into(),
                });
            }
        }
        let object = |name: &str| Object {
            name: path(name),
            bytes: sizes[name],
        };
        live.parquet_files.iter().map(|name| object(name)).collect()
    }

    async fn list_all(&self) -> Result<Listing, ReadError> {
        let written = self.timeline.partitions();
        let mut listing: Listing = written.map(|name| (name.into(), Vec::new())).collect();
        let (objects, folders) = self.objects.list("").await?;
        add_to_listing(&mut listing, objects);
        let mut lists = stream::iter(folders.iter().filter(|name| *name != META_FOLDER))
            .map(|folder| self.objects.list_all(folder))
            .buffer_unordered(CONCURRENT_REQUESTS);
        while let Some(objects) = lists.try_next().await? {
            add_to_listing(&mut listing, objects);
        }
        Ok(listing)
    }

    /// Lists up to `partitions` partitions by a random walk, which avoids listing all of a large
    /// table. Also returns whether any folder was left unvisited.
    async fn list_sample(&self, partitions: usize) -> Result<(Listing, bool), ReadError> {
        let mut listing = Listing::new();
        let mut random = fastrand::Rng::with_seed(1);
        let mut unvisited = Vec::new();
        let mut next = Some(String::new());
        while let Some(folder) = next.take_if(|_| listing.len() < partitions) {
            let (objects, folders) = self.objects.list(&folder).await?;
            add_to_listing(&mut listing, objects);
            let known = unvisited.len();
            let folders: BTreeSet<_> = folders.into_iter().collect();
            unvisited.extend(folders.into_iter().filter(|name| name != META_FOLDER));
            let from = if unvisited.len() > known { known } else { 0 };
            next = (!unvisited.is_empty())
                .then(|| unvisited.swap_remove(random.usize(from..unvisited.len())));
        }
        let missing = self.missing_partitions(&listing, next.is_none()).await?;
        listing.extend(missing.into_iter().map(|name| (name.into(), Vec::new())));
        Ok((listing, next.is_some()))
    }

    /// The partitions that commits wrote to but whose folders are missing, so that no walk finds
    /// them. `is_complete` says that `seen` covers the whole table.
    async fn missing_partitions(
        &self,
        seen: &Listing,
        is_complete: bool,
    ) -> Result<Vec<&str>, ReadError> {
        let unseen = self
            .timeline
            .partitions()
            .filter(|name| !seen.contains_key(*name));
        let mut unseen: BTreeSet<_> = unseen.collect();
        if is_complete {
            return Ok(Vec::from_iter(unseen));
        }
        let parents: BTreeSet<_> = unseen
            .iter()
            .map(|name| name.rsplit_once('/').map_or("", |(parent, _)| parent))
            .collect();
        let mut lists = stream::iter(parents)
            .map(|parent| self.objects.list(parent))
            .buffer_unordered(CONCURRENT_REQUESTS);
        while let Some((_, folders)) = lists.try_next().await? {
            for folder in folders {
                unseen.remove(folder.as_str());
            }
        }
        Ok(Vec::from_iter(unseen))
    }
}

fn add_to_listing(listing: &mut Listing, objects: Vec<Object>) {
    for Object { name, bytes } in objects {
        let (folder, name) = name.rsplit_once('/').unwrap_or(("", &name));
        let name = name.into();
        listing
            .entry(folder.into())
            .or_default()
            .push(Object { name, bytes });
    }
}

fn is_data_file(name: &str) -> bool {
    let is_base = |format| name.ends_with(format) && !name.starts_with('.');
    name.contains(".log.")
        || [".parquet", ".orc", ".hfile", ".lance"]
            .into_iter()
            .any(is_base)
}
