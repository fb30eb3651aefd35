//! Lists the folders of a table: all of them, or a sample.

use std::collections::BTreeSet;

use futures_util::{StreamExt, TryStreamExt, stream};
use lakekey_core::audit::table::report::{Coverage, FileProblem};
use lakekey_core::hudi::timeline::Timeline;

use super::error::ReadError;
use super::listing::{Files, Listing, child};
use super::objects::{CONCURRENT_REQUESTS, Objects};

const META_FOLDER: &str = ".hoodie";

pub(super) struct Walk<'a> {
    pub objects: &'a Objects,
    pub timeline: &'a Timeline,
    /// Takes the folders that cannot be listed, and whether the listing is a sample.
    pub coverage: &'a mut Coverage,
}

impl Walk<'_> {
    pub(super) async fn all(mut self) -> Result<Listing, ReadError> {
        let objects = self.objects;
        let mut listing = Listing::new();
        let mut unlisted = Vec::new();
        match self.excuse("", objects.list("").await)? {
            Some(root) => {
                listing.insert(String::new(), root.files);
                let folders = root.folders.into_iter().filter(|name| name != META_FOLDER);
                let mut lists = stream::iter(folders)
                    .map(async |folder| (objects.list_all(&folder).await, folder))
                    .buffer_unordered(CONCURRENT_REQUESTS);
                while let Some((listed, folder)) = lists.next().await {
                    match self.excuse(&folder, listed)? {
                        Some(found) => listing.extend(found),
                        None => unlisted.push(folder + "/"),
                    }
                }
            }
            None => unlisted.push(String::new()),
        }
        // A partition that the commits name is lost, unless only its parent could not be listed.
        for partition in self.timeline.partitions() {
            let path = format!("{partition}/");
            if !unlisted.iter().any(|folder| path.starts_with(folder)) {
                listing.entry(partition.into()).or_default();
            } else if let Some(entries) = self.excuse(partition, objects.list(partition).await)? {
                listing.insert(partition.into(), entries.files);
            }
        }
        Ok(listing)
    }

    /// Lists up to `partitions` partitions by a random walk, which avoids listing all of a large
    /// table.
    pub(super) async fn sample(mut self, partitions: usize) -> Result<Listing, ReadError> {
        let mut listing = Listing::new();
        let mut random = fastrand::Rng::with_seed(1);
        let mut unvisited = Vec::new();
        let mut next = Some(String::new());
        while let Some(folder) = next.take_if(|_| listing.len() < partitions) {
            let entries = self.excuse(&folder, self.objects.list(&folder).await)?;
            let entries = entries.unwrap_or_default();
            let known = unvisited.len();
            let folders = entries.folders.iter().map(|name| child(&folder, name));
            unvisited.extend(BTreeSet::from_iter(
                folders.filter(|name| name != META_FOLDER),
            ));
            if !entries.files.is_empty() {
                listing.insert(folder, entries.files);
            }
            let from = if unvisited.len() > known { known } else { 0 };
            next = (!unvisited.is_empty())
                .then(|| unvisited.swap_remove(random.usize(from..unvisited.len())));
        }
        self.coverage.is_sample = next.is_some();
        if self.coverage.unsupported_files.is_empty() {
            let missing = self.missing_partitions(&listing).await?;
            listing.extend(missing.into_iter().map(|name| (name, Files::new())));
        }
        Ok(listing)
    }

    /// The partitions that commits wrote to but whose folders are missing, so that no walk finds
    /// them.
    async fn missing_partitions(&self, seen: &Listing) -> Result<BTreeSet<String>, ReadError> {
        let written = self.timeline.partitions().map(str::to_owned);
        let mut unseen: BTreeSet<_> = written.filter(|name| !seen.contains_key(name)).collect();
        if !self.coverage.is_sample {
            return Ok(unseen);
        }
        let parent = |name: &String| name.rsplit_once('/').unwrap_or_default().0.to_owned();
        let parents: BTreeSet<_> = unseen.iter().map(parent).collect();
        let mut lists = stream::iter(&parents)
            .map(async |parent| (self.objects.list(parent).await).map(|found| (parent, found)))
            .buffer_unordered(CONCURRENT_REQUESTS);
        while let Some((parent, entries)) = lists.try_next().await? {
            for folder in entries.folders {
                unseen.remove(&child(parent, &folder));
            }
        }
        Ok(unseen)
    }

    /// Notes a folder that cannot be listed, so that the rest of the table is still read.
    fn excuse<T>(
        &mut self,
        folder: &str,
        listed: Result<T, ReadError>,
    ) -> Result<Option<T>, ReadError> {
        match listed {
            Err(ReadError::Invalid(error)) => {
                let file = format!("{folder}/");
                self.coverage
                    .unsupported_files
                    .push(FileProblem { file, error });
                Ok(None)
            }
            listed => listed.map(Some),
        }
    }
}
