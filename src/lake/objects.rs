//! The objects under one folder of a store. Names are relative to it, with `/` between the levels.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use futures_util::TryStreamExt;
use lakekey_core::text::printable;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use tokio::runtime::Runtime;

use super::buckets;
use super::error::ReadError;
use super::location::Location;
use crate::runtime;

/// The lake has its own runtime, because a table is read before a command has started one.
static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(runtime::new);

/// How many requests a listing or a timeline read sends at once.
pub(super) const CONCURRENT_REQUESTS: usize = 8;

pub(super) struct Object {
    pub name: String,
    pub bytes: u64,
}

#[derive(Clone)]
pub(super) struct Objects {
    pub location: Location,
    store: Arc<dyn ObjectStore>,
    root: Path,
    runtime: &'static Runtime,
}

impl Objects {
    pub(super) fn open(location: &Location) -> Result<Self, ReadError> {
        let unusable = |cause: &dyn std::fmt::Display| format!("cannot read {location}: {cause}");
        let (store, root) = match location {
            Location::Local(path) => (
                Ok(Arc::new(LocalFileSystem::new()) as _),
                Path::from_filesystem_path(path),
            ),
            Location::Remote { bucket, key } => (buckets::connect(bucket), Path::parse(key)),
        };
        Ok(Self {
            location: location.clone(),
            store: store.map_err(|cause| unusable(&cause))?,
            root: root.map_err(|cause| unusable(&cause))?,
            runtime: RUNTIME.as_ref().map_err(|cause| unusable(cause))?,
        })
    }

    pub(super) fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(work)
    }

    /// `None` if there is no such object.
    pub(super) async fn read(&self, name: &str) -> Result<Option<Bytes>, ReadError> {
        let path = self.path(name)?;
        match async { self.store.get(&path).await?.bytes().await }.await {
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            read => read.map(Some).map_err(|error| self.explain(name, &error)),
        }
    }

    pub(super) async fn read_range(&self, name: &str, at: Range<u64>) -> Result<Bytes, ReadError> {
        let read = self.store.get_range(&self.path(name)?, at).await;
        read.map_err(|error| self.explain(name, &error))
    }

    /// The objects and the folders directly in `folder`.
    pub(super) async fn list(&self, folder: &str) -> Result<(Vec<Object>, Vec<String>), ReadError> {
        let listed = self
            .store
            .list_with_delimiter(Some(&self.path(folder)?))
            .await;
        let listed = listed.map_err(|error| self.explain(folder, &error))?;
        let folders = listed.common_prefixes.iter().map(|path| self.name(path));
        let objects = listed.objects.iter().map(|meta| self.object(meta));
        Ok((objects.collect(), folders.collect()))
    }

    /// The objects at any depth under `folder`.
    pub(super) async fn list_all(&self, folder: &str) -> Result<Vec<Object>, ReadError> {
        let listed = self.store.list(Some(&self.path(folder)?));
        let objects = listed.map_ok(|meta| self.object(&meta)).try_collect().await;
        objects.map_err(|error| self.explain(folder, &error))
    }

    fn path(&self, name: &str) -> Result<Path, ReadError> {
        let path = Path::parse(format!("{}/{name}", self.root));
        Ok(path.map_err(|error| format!("cannot read {}: {error}", self.location.join(name)))?)
    }

    fn name(&self, path: &Path) -> String {
        let name = path.as_ref().strip_prefix(self.root.as_ref());
        name.unwrap_or_default().trim_start_matches('/').into()
    }

    fn object(&self, meta: &ObjectMeta) -> Object {
        Object {
            name: self.name(&meta.location),
            bytes: meta.size,
        }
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
            _ if !file.is_remote() => ReadError::Invalid(format!("cannot read {file}: {cause}")),
            _ => ReadError::Outage(format!(
                "the store is unreachable or refuses us, so {file} cannot be read: {cause}"
            )),
        }
    }
}
