//! The names of base files and log files.

/// `FILE-ID_WRITE-TOKEN_INSTANT.FORMAT`
pub(super) struct BaseFileName<'a> {
    pub group: &'a str,
    pub instant: &'a str,
    pub format: &'a str,
}

impl<'a> BaseFileName<'a> {
    pub(super) fn parse(name: &'a str) -> Option<Self> {
        let (stem, format) = name.rsplit_once('.').filter(|_| !name.starts_with('.'))?;
        let (group, _) = stem.split_once('_')?;
        let (_, instant) = stem.rsplit_once('_')?;
        let is_word = format.bytes().all(|byte| byte.is_ascii_lowercase());
        (is_instant(instant) && is_word).then_some(Self {
            group,
            instant,
            format,
        })
    }
}

/// `.FILE-ID_INSTANT.log.VERSION_WRITE-TOKEN`. The files of one group sort in the order in which a
/// reader applies them.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct LogFileName<'a> {
    pub group: &'a str,
    /// The instant of the base file before table version 8, and then that of the commit.
    pub instant: &'a str,
    version: u64,
    write_token: &'a str,
}

impl<'a> LogFileName<'a> {
    pub(super) fn parse(name: &'a str) -> Option<Self> {
        let (stem, rest) = name.strip_prefix('.')?.split_once(".log.")?;
        let (group, instant) = stem.rsplit_once('_')?;
        let (version, write_token) = rest.split_once('_').unwrap_or((rest, ""));
        // Hadoop's checksum files and change logs have a suffix, and hold no rows of the table.
        (is_instant(instant) && !rest.contains('.')).then_some(Self {
            group,
            instant,
            version: version.parse().ok()?,
            write_token,
        })
    }
}

/// The file group of `FILE-ID_WRITE-TOKEN_INSTANT_VERSION.log.FORMAT`, a kind of log file that only
/// Hudi's unreleased source writes.
pub(super) fn native_log_group(name: &str) -> Option<&str> {
    match name.split('.').collect::<Vec<_>>()[..] {
        [stem, "log" | "deletes", _] => Some(stem.split_once('_')?.0),
        _ => None,
    }
}

pub(super) fn is_instant(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
