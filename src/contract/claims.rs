//! Works out which records of the compacted contract topic are in force.
//!
//! Kafka has no conditional write, so an instance writes a claim and reads back which claim won.
//! Every claim has its own key, `SUBJECT/REVISION/NONCE`, so compaction keeps them all. The highest
//! revision wins, and within a revision the first claim. Racing instances therefore read the same
//! winner, before and after compaction.
//!
//! A note is a claim with a fixed key. The last one written wins, and compaction removes the rest.

use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::Error;

/// A JSON record with a `format` member. One claim is in force for each subject.
pub(crate) trait Claim: Serialize + DeserializeOwned {
    /// The name of this kind of claim in error messages.
    const NAME: &str;
    /// The newest format that this release reads.
    const FORMAT: u32;

    /// What is claimed. It holds no `/`.
    fn subject(&self) -> &str;

    /// The highest revision wins. A note has revision 0.
    fn revision(&self) -> u32 {
        0
    }

    fn entry(&self) -> Entry {
        let is_note = self.revision() == 0;
        let nonce = if is_note { 0 } else { fastrand::u64(..) };
        Entry {
            key: format!("{}/{}/{nonce:016x}", self.subject(), self.revision()),
            value: serde_json::to_vec(self).expect("a claim's maps are keyed by text or numbers"),
            is_note,
        }
    }
}

/// A claim as a record of the topic.
#[derive(Clone)]
pub(crate) struct Entry {
    pub key: String,
    pub value: Vec<u8>,
    pub is_note: bool,
}

/// Builds a subject such as `start:GROUP`. The colon keeps it apart from every topic's name.
pub(crate) fn subject(kind: &str, names: &[&str]) -> String {
    let escape = |name: &&str| name.replace('%', "%25").replace('/', "%2F");
    format!(
        "{kind}:{}",
        Vec::from_iter(names.iter().map(escape)).join(":")
    )
}

/// The claims read from the topic, by subject, in the order written.
#[derive(Clone, Default)]
pub(crate) struct ClaimLog {
    claims: BTreeMap<String, Vec<(String, Vec<u8>)>>,
}

impl ClaimLog {
    /// Takes in the topic's next record. A tombstone withdraws a claim.
    pub(crate) fn enter(&mut self, key: &[u8], value: Option<&[u8]>) {
        let key = String::from_utf8_lossy(key);
        let subject = key.split('/').next().unwrap_or_default();
        let claims = self.claims.entry(subject.into()).or_default();
        claims.retain(|(known, _)| *known != key);
        claims.extend(value.map(|value| (key.to_string(), value.to_vec())));
    }

    /// The claim in force for `subject`. Other subjects' records are never parsed, so a newer
    /// release may share the topic.
    pub(crate) fn get<T: Claim>(&self, subject: &str) -> Result<Option<T>, Error> {
        let mut winner: Option<T> = None;
        for (key, value) in self.claims.get(subject).into_iter().flatten() {
            let claim: T = parse(value)
                .map_err(|why| Error::Failed(format!("the {} record {key:?} {why}", T::NAME)))?;
            if winner
                .as_ref()
                .is_none_or(|winner| claim.revision() > winner.revision())
            {
                winner = Some(claim);
            }
        }
        Ok(winner)
    }

    /// Whether the subject of `entry` has any claim.
    pub(crate) fn covers(&self, entry: &Entry) -> bool {
        let subject = entry.key.split('/').next().unwrap_or_default();
        self.claims
            .get(subject)
            .is_some_and(|claims| !claims.is_empty())
    }

    /// The claim in force for each subject whose records this release can read.
    pub(crate) fn readable<T: Claim>(&self) -> impl Iterator<Item = T> {
        self.claims
            .keys()
            .filter_map(|subject| self.get(subject).ok()?)
    }
}

fn parse<T: Claim>(value: &[u8]) -> Result<T, String> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        format: u64,
    }
    let unreadable = |error: serde_json::Error| format!("is unreadable: {error}");
    let Versioned { format } = serde_json::from_slice(value).map_err(unreadable)?;
    if format > T::FORMAT.into() {
        return Err(format!(
            "has format {format}, and this release reads up to {}; upgrade lakekey",
            T::FORMAT
        ));
    }
    serde_json::from_slice(value).map_err(unreadable)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, Serialize, serde::Deserialize)]
    struct Seat {
        revision: u32,
        holder: String,
    }

    impl Claim for Seat {
        const NAME: &str = "seat";
        const FORMAT: u32 = 1;

        fn subject(&self) -> &str {
            "front"
        }

        fn revision(&self) -> u32 {
            self.revision
        }
    }

    /// Returns the claim's key.
    fn claim(log: &mut ClaimLog, revision: u32, holder: &str) -> String {
        let value = serde_json::json!({"format": 1, "revision": revision, "holder": holder});
        let key = serde_json::from_value::<Seat>(value.clone())
            .unwrap()
            .entry()
            .key;
        log.enter(key.as_bytes(), Some(value.to_string().as_bytes()));
        key
    }

    fn holder(log: &ClaimLog) -> String {
        log.get::<Seat>("front").unwrap().unwrap().holder
    }

    #[test]
    fn the_first_claim_of_the_highest_revision_wins() {
        let mut log = ClaimLog::default();
        assert!(log.get::<Seat>("front").unwrap().is_none());
        claim(&mut log, 1, "a");
        claim(&mut log, 1, "b");
        assert_eq!(holder(&log), "a");
        let key = claim(&mut log, 2, "c");
        claim(&mut log, 1, "d");
        assert_eq!(holder(&log), "c");
        log.enter(key.as_bytes(), None);
        assert_eq!(holder(&log), "a");
    }

    #[test]
    fn a_newer_format_is_refused_for_its_own_subject_only() {
        let mut log = ClaimLog::default();
        claim(&mut log, 1, "a");
        log.enter(b"back/1/a", Some(br#"{"format": 2}"#));
        assert_eq!(holder(&log), "a");
        assert_eq!(log.readable::<Seat>().count(), 1);
        let error = log.get::<Seat>("back").unwrap_err().to_string();
        assert!(
            error.contains("seat record") && error.contains("upgrade lakekey"),
            "{error}"
        );
    }
}
