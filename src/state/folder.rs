//! The embedded database in `[tracking] dir`. It is only a cache, so whatever is wrong with it is
//! cured by emptying it.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};

use fjall::config::{
    BloomConstructionPolicy, FilterPolicy, FilterPolicyEntry, PartitioningPolicy, PinningPolicy,
};
use fjall::{Database, Keyspace, KeyspaceCreateOptions};
use parking_lot::{Mutex, RwLock};

use super::store::StoreError;

const CACHE_BYTES: u64 = 32 << 20;
const MEMTABLE_BYTES: u64 = 16 << 20;
/// The least that fjall allows.
const JOURNAL_BYTES: u64 = 64 << 20;

/// One process's database, which all its pipelines share.
pub(crate) struct StateFolder {
    dir: PathBuf,
    /// The subfolder that this process has locked, once it has needed one.
    claim: Mutex<Option<(PathBuf, File)>>,
    open: RwLock<Opened>,
}

#[derive(Default)]
struct Opened {
    tables: Option<Tables>,
    /// Rises whenever the database is closed, which ends every use of it.
    epoch: u64,
    is_damaged: bool,
}

pub(super) struct Tables {
    pub keys: Keyspace,
    pub database: Database,
}

impl StateFolder {
    /// Touches no file.
    pub(crate) fn new(dir: &Path) -> Self {
        Self {
            dir: dir.into(),
            claim: Mutex::default(),
            open: RwLock::default(),
        }
    }

    pub(crate) fn dir(&self) -> &Path {
        &self.dir
    }

    /// Shows that the folder can be written, or made. Leaves nothing behind.
    pub(crate) fn probe(&self) -> Result<(), StoreError> {
        let nearest = self.dir.ancestors().find(|path| path.exists());
        let file = tempfile::tempfile_in(nearest.unwrap_or(Path::new(".")));
        file.map(drop).map_err(|error| self.explain(&error))
    }

    /// Opens the database if it is closed, and returns the epoch for [`Self::with`].
    pub(super) fn open(&self) -> Result<u64, StoreError> {
        let mut open = self.open.write();
        if open.tables.is_some() {
            return Ok(open.epoch);
        }
        let path = self.own_folder().map_err(|error| self.explain(&error))?;
        let path = path.join("store");
        if open.is_damaged {
            remove(&path).map_err(|error| self.explain(&error))?;
        }
        let tables = open_tables(&path).or_else(|error| match is_disk_full(&error) {
            true => Err(error),
            false => {
                tracing::warn!("rebuilding the state in {}: {error}", path.display());
                remove(&path)?;
                open_tables(&path)
            }
        });
        open.tables = Some(tables.map_err(|error| self.explain_store(&error))?);
        open.is_damaged = false;
        Ok(open.epoch)
    }

    /// Runs `work` on the database of that epoch. A failure closes the database.
    #[inline]
    pub(super) fn with<T>(
        &self,
        epoch: u64,
        work: impl FnOnce(&Tables) -> fjall::Result<T>,
    ) -> Result<T, StoreError> {
        let open = self.open.read();
        let Some(tables) = open.tables.as_ref().filter(|_| open.epoch == epoch) else {
            return Err(StoreError("the local state is being rebuilt".into()));
        };
        let outcome = work(tables);
        drop(open);
        outcome.map_err(|error| self.close(epoch, &error))
    }

    #[cold]
    fn close(&self, epoch: u64, error: &fjall::Error) -> StoreError {
        let mut open = self.open.write();
        if open.epoch == epoch {
            *open = Opened {
                tables: None,
                epoch: epoch + 1,
                is_damaged: !is_disk_full(error),
            };
        }
        self.explain_store(error)
    }

    /// Locks the first subfolder that no other process holds.
    fn own_folder(&self) -> io::Result<PathBuf> {
        let mut claim = self.claim.lock();
        if let Some((path, _)) = claim.as_ref().filter(|(path, _)| path.is_dir()) {
            return Ok(path.clone());
        }
        let mut number = 0;
        loop {
            let path = self.dir.join(format!("keys-{number}"));
            fs::create_dir_all(&path)?;
            let lock = File::create(path.join("lock"))?;
            match lock.try_lock() {
                Ok(()) => return Ok(claim.insert((path, lock)).0.clone()),
                Err(TryLockError::WouldBlock) => number += 1,
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
    }

    fn explain_store(&self, error: &fjall::Error) -> StoreError {
        match io_error(error) {
            Some(error) => self.explain(error),
            None => self.explain(error),
        }
    }

    fn explain(&self, cause: &dyn std::fmt::Display) -> StoreError {
        StoreError(format!(
            "cannot keep the state in {}: {cause}; [tracking] dir needs a folder that can be \
             written and has room",
            self.dir.display()
        ))
    }
}

fn open_tables(path: &Path) -> fjall::Result<Tables> {
    // Every new key is looked up first, so the filters and the indexes stay in memory.
    let bloom = FilterPolicyEntry::Bloom(BloomConstructionPolicy::BitsPerKey(10.0));
    let options = || {
        KeyspaceCreateOptions::default()
            .max_memtable_size(MEMTABLE_BYTES)
            .filter_policy(FilterPolicy::all(bloom))
            .filter_block_pinning_policy(PinningPolicy::all(true))
            .index_block_pinning_policy(PinningPolicy::all(true))
            .filter_block_partitioning_policy(PartitioningPolicy::all(false))
            .index_block_partitioning_policy(PartitioningPolicy::all(false))
    };
    let open = || {
        let database = Database::builder(path)
            .cache_size(CACHE_BYTES)
            .max_journaling_size(JOURNAL_BYTES)
            .worker_threads(2)
            .open()?;
        let keys = database.keyspace("keys", options)?;
        Ok(Tables { keys, database })
    };
    // fjall panics on some damaged files.
    panic::catch_unwind(AssertUnwindSafe(open)).unwrap_or(Err(fjall::Error::Unrecoverable))
}

fn remove(path: &Path) -> io::Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}

fn io_error(error: &fjall::Error) -> Option<&io::Error> {
    match error {
        fjall::Error::Io(error) | fjall::Error::Storage(fjall::LsmError::Io(error)) => Some(error),
        _ => None,
    }
}

fn is_disk_full(error: &fjall::Error) -> bool {
    let kind = io_error(error).map(io::Error::kind);
    matches!(
        kind,
        Some(ErrorKind::StorageFull | ErrorKind::QuotaExceeded)
    )
}
