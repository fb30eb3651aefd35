//! Finds the live base files of a Hudi table.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::{StreamExt, TryStreamExt, stream};
use lakekey_core::audit::table::report::{Coverage, DamagedFile};
use lakekey_core::table::hudi::timeline::{self, Timeline};
use serde_json::Value;

use super::objects::{Object, Objects};
use super::{Location, ReadError};

/// How many requests go side by side.
const REQUESTS: usize = 8;
const META_FOLDER: &str = ".hoodie";

/// The objects of each folder, under their own names.
type Listing = BTreeMap<String, Vec<Object>>;

/// A table, as its timeline stood when it was opened.
pub(crate) struct Table {
    pub(super) objects: Objects,
    timeline: Timeline,
}

impl Table {
    /// `properties` are its `hoodie.properties`.
    pub(crate) fn open(
        base: &Location,
        properties: &BTreeMap<String, String>,
    ) -> Result<Self, ReadError> {
        let folder = timeline::folder(properties).map_err(|why| format!("{base}: {why}"))?;
        let objects = Objects::open(base)?;
        let timeline = objects.block_on(read_timeline(&objects, &folder))?;
        Ok(Self { objects, timeline })
    }

    /// Streamer's, from the newest commit that has one.
    pub(crate) fn checkpoint(&self) -> Option<&str> {
        self.timeline.checkpoint()
    }

    /// The Parquet files of all partitions, or of at most that many.
    pub(super) fn live_files(
        &self,
        partitions: Option<usize>,
    ) -> Result<(Vec<Object>, Coverage), ReadError> {
        let (listing, is_sample) = self.objects.block_on(async {
            match partitions {
                Some(count) => self.list_some(count).await,
                None => Ok((self.list_all().await?, false)),
            }
        })?;
        let mut coverage = Coverage {
            is_sample,
            ..Coverage::default()
        };
        let mut files = Vec::new();
        for (partition, objects) in &listing {
            let sizes: BTreeMap<_, _> = objects.iter().map(|o| (&*o.name, o.bytes)).collect();
            let live = (self.timeline).live(partition, &sizes.keys().copied().collect::<Vec<_>>());
            let path = |name: &str| {
                format!("{partition}/{name}")
                    .trim_start_matches('/')
                    .to_owned()
            };
            files.extend(live.parquet_files.iter().map(|name| Object {
                name: path(name),
                bytes: sizes[&**name],
            }));
            coverage.unread_log_files += live.log_files;
            for (names, error) in [
                (live.missing_files, "a commit wrote it, but it is not there"),
                (
                    live.foreign_files,
                    "only Parquet files that hold whole rows are read",
                ),
            ] {
                (coverage.damaged_files).extend(names.iter().map(|name| DamagedFile {
                    file: path(name),
                    error: error.into(),
                }));
            }
        }
        Ok((files, coverage))
    }

    async fn list_all(&self) -> Result<Listing, ReadError> {
        let written = self.timeline.partitions();
        let mut listing: Listing = written.map(|name| (name.into(), Vec::new())).collect();
        let (objects, folders) = self.objects.list("").await?;
        enter(&mut listing, objects);
        let mut lists = stream::iter(folders.iter().filter(|name| *name != META_FOLDER))
            .map(|folder| self.objects.list_all(folder))
            .buffer_unordered(REQUESTS);
        while let Some(objects) = lists.try_next().await? {
            enter(&mut listing, objects);
        }
        Ok(listing)
    }

    /// Goes down at random, so as not to list a large table whole. Says whether any is left.
    async fn list_some(&self, partitions: usize) -> Result<(Listing, bool), ReadError> {
        let (mut listing, mut random) = (Listing::new(), fastrand::Rng::with_seed(1));
        let (mut unvisited, mut next) = (Vec::new(), Some(String::new()));
        while let Some(folder) = next.take_if(|_| listing.len() < partitions) {
            let (objects, folders) = self.objects.list(&folder).await?;
            enter(&mut listing, objects);
            let known = unvisited.len();
            let folders: BTreeSet<_> = folders.into_iter().collect();
            unvisited.extend(folders.into_iter().filter(|name| name != META_FOLDER));
            let from = if unvisited.len() > known { known } else { 0 };
            next = (!unvisited.is_empty())
                .then(|| unvisited.swap_remove(random.usize(from..unvisited.len())));
        }
        Ok((listing, next.is_some()))
    }
}

fn enter(listing: &mut Listing, objects: Vec<Object>) {
    for Object { name, bytes } in objects {
        let (folder, name) = name.rsplit_once('/').unwrap_or(("", &name));
        let name = name.into();
        (listing.entry(folder.into()).or_default()).push(Object { name, bytes });
    }
}

async fn read_timeline(objects: &Objects, folder: &str) -> Result<Timeline, ReadError> {
    let (files, _) = objects.list(folder).await?;
    let mut timeline = Timeline::new(files.iter().filter_map(|file| file.name.rsplit('/').next()));
    let mut commits = stream::iter(timeline.commits().to_vec())
        .map(async |name| {
            let name = format!("{folder}/{name}");
            let read = objects.read(&name).await;
            read.map(|bytes| (name, bytes))
        })
        .buffered(REQUESTS);
    while let Some((name, bytes)) = commits.try_next().await? {
        // It may have been archived meanwhile, and Hudi takes an empty one for an empty commit.
        if let Some(bytes) = bytes.filter(|bytes| !bytes.is_empty()) {
            let damaged = |why| {
                format!(
                    "the commit {} is damaged: {why}",
                    objects.location.join(&name)
                )
            };
            timeline.enter(&parse_commit(&bytes).map_err(damaged)?);
        }
    }
    Ok(timeline)
}

/// JSON up to table version 6, and then an Avro container file.
fn parse_commit(bytes: &[u8]) -> Result<Value, Box<dyn std::error::Error>> {
    if !bytes.starts_with(b"Obj") {
        return Ok(serde_json::from_slice(bytes)?);
    }
    let record = apache_avro::Reader::new(bytes)?.next();
    Ok(record.ok_or("it holds no record")??.try_into()?)
}
