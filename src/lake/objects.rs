//! The objects under one folder of a store. Names are relative to it, with `/` between the levels.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use futures_util::TryStreamExt;
use lakekey_core::text::printable;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};
use tokio::runtime::Runtime;

use super::buckets;
use super::error::ReadError;
use super::listing::{FolderEntries, Listing, child};
use super::local;
use super::location::Location;
use crate::runtime;

/// The lake has its own runtime, because a table is read before a command has started one.
static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(runtime::new);

/// How many requests a listing or a timeline read sends at once.
pub(super) const CONCURRENT_REQUESTS: usize = 8;

#[derive(Clone)]
pub(super) struct Objects {
    pub location: Location,
    store: Store,
    runtime: &'static Runtime,
}

#[derive(Clone)]
enum Store {
    Local(PathBuf),
    Remote(Arc<dyn ObjectStore>, Path),
}

impl Objects {
    pub(super) fn open(location: &Location) -> Result<Self, ReadError> {
        let unusable = |cause: &dyn std::fmt::Display| format!("cannot read {location}: {cause}");
        let store = match location {
            Location::Local(path) => Store::Local(path.clone()),
            Location::Remote { bucket, key } => Store::Remote(
                buckets::connect(bucket).map_err(|cause| unusable(&cause))?,
                Path::parse(key).map_err(|cause| unusable(&cause))?,
            ),
        };
        Ok(Self {
            location: location.clone(),
            store,
            runtime: RUNTIME.as_ref().map_err(|cause| unusable(cause))?,
        })
    }

    pub(super) fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(work)
    }

    /// `None` if there is no such object.
    pub(super) async fn read(&self, name: &str) -> Result<Option<Bytes>, ReadError> {
        match &self.store {
            Store::Local(root) => local::unless_gone(std::fs::read(root.join(name)))
                .map(|bytes| bytes.map(Bytes::from))
                .map_err(|error| self.explain_local(name, &error)),
            Store::Remote(store, root) => {
                match async { store.get(&path(root, name)?).await?.bytes().await }.await {
                    Err(object_store::Error::NotFound { .. }) => Ok(None),
                    read => read.map(Some).map_err(|error| self.explain(name, &error)),
                }
            }
        }
    }

    pub(super) fn read_range(&self, name: &str, at: Range<u64>) -> Result<Bytes, ReadError> {
        match &self.store {
            Store::Local(root) => local::read_range(&root.join(name), at)
                .map(Bytes::from)
                .map_err(|error| self.explain_local(name, &error)),
            Store::Remote(store, root) => self
                .block_on(async { store.get_range(&path(root, name)?, at).await })
                .map_err(|error| self.explain(name, &error)),
        }
    }

    pub(super) async fn list(&self, folder: &str) -> Result<FolderEntries, ReadError> {
        let (store, root) = match &self.store {
            Store::Remote(store, root) => (store, root),
            Store::Local(root) => {
                let listed = local::list(&root.join(folder));
                return listed.map_err(|error| self.explain_local(folder, &error));
            }
        };
        let listed = async { store.list_with_delimiter(Some(&path(root, folder)?)).await }.await;
        let listed = listed.map_err(|error| self.explain(folder, &error))?;
        let name = |path: &Path| path.filename().unwrap_or_default().to_owned();
        let objects = listed.objects.iter();
        Ok(FolderEntries {
            files: objects.map(|o| (name(&o.location), o.size)).collect(),
            folders: listed.common_prefixes.iter().map(name).collect(),
        })
    }

    /// The files at any depth under `folder`.
    pub(super) async fn list_all(&self, folder: &str) -> Result<Listing, ReadError> {
        let mut listing = Listing::new();
        let Store::Remote(store, root) = &self.store else {
            let mut unvisited = vec![folder.to_owned()];
            while let Some(folder) = unvisited.pop() {
                let entries = self.list(&folder).await?;
                unvisited.extend(entries.folders.iter().map(|name| child(&folder, name)));
                listing.insert(folder, entries.files);
            }
            return Ok(listing);
        };
        let list = async {
            let mut objects = store.list(Some(&path(root, folder)?));
            while let Some(object) = objects.try_next().await? {
                let name = object.location.as_ref().strip_prefix(root.as_ref());
                let name = name.unwrap_or_default().trim_start_matches('/');
                let (folder, name) = name.rsplit_once('/').unwrap_or(("", name));
                let files = listing.entry(folder.into()).or_default();
                files.insert(name.into(), object.size);
            }
            Ok(())
        };
        list.await.map_err(|error| self.explain(folder, &error))?;
        Ok(listing)
    }

    fn explain_local(&self, name: &str, error: &std::io::Error) -> ReadError {
        ReadError::Invalid(format!("cannot read {}: {error}", self.location.join(name)))
    }

    fn explain(&self, name: &str, error: &object_store::Error) -> ReadError {
        let file = self.location.join(name);
        let causes = std::iter::successors(Some(error as &dyn std::error::Error), |e| e.source());
        let cause = causes.last().map(ToString::to_string).unwrap_or_default();
        // Only the error code is shown, because the rest can quote the request and its session
        // token.
        let code = cause
            .split_once("<Code>")
            .and_then(|(_, rest)| rest.split_once('<'));
        let cause = printable(code.map_or(&cause, |(code, _)| code), 300);
        match error {
            object_store::Error::NotFound { .. } => {
                ReadError::Invalid(format!("{file} is not there"))
            }
            object_store::Error::InvalidPath { .. } => ReadError::Invalid(format!(
                "{file} holds a name that the store's client refuses: {cause}"
            )),
            _ => ReadError::Outage(format!(
                "the store is unreachable or refuses us, so {file} cannot be read: {cause}"
            )),
        }
    }
}

fn path(root: &Path, name: &str) -> object_store::Result<Path> {
    Ok(Path::parse(format!("{root}/{name}"))?)
}
