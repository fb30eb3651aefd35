//! Works out the claims in force from the records of a compacted topic.
//!
//! Every claim has a key of its own, `SUBJECT/REVISION/NONCE`, so compaction keeps them all. The
//! highest revision wins, and within it the first claim. Two racing instances therefore read the
//! same winner, now and after any compaction.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::Error;

/// A JSON record with a member `format`, of which one is in force for each subject.
pub(crate) trait Claim: Serialize + DeserializeOwned {
    /// What messages call it.
    const NAME: &str;
    /// The newest format that this release reads.
    const FORMAT: u32;

    /// What is claimed. It holds no `/`.
    fn subject(&self) -> &str;

    fn revision(&self) -> u32;

    /// A record key that no other claim has.
    fn new_key(&self) -> String {
        let nonce = fastrand::u64(..);
        format!("{}/{}/{nonce:016x}", self.subject(), self.revision())
    }
}

/// The claims on record, by subject, in the order written.
pub(crate) struct ClaimLog<T> {
    claims: BTreeMap<String, Vec<(String, Vec<u8>)>>,
    kind: PhantomData<fn() -> T>,
}

impl<T> Default for ClaimLog<T> {
    fn default() -> Self {
        Self {
            claims: BTreeMap::new(),
            kind: PhantomData,
        }
    }
}

impl<T: Claim> ClaimLog<T> {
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
    pub(crate) fn get(&self, subject: &str) -> Result<Option<T>, Error> {
        let mut winner: Option<T> = None;
        for (key, value) in self.claims.get(subject).into_iter().flatten() {
            let claim: T = parse(value)
                .map_err(|why| Error::Failed(format!("the {} record {key:?} {why}", T::NAME)))?;
            if (winner.as_ref()).is_none_or(|winner| claim.revision() > winner.revision()) {
                winner = Some(claim);
            }
        }
        Ok(winner)
    }

    /// The claim in force for each subject whose records this release can read.
    pub(crate) fn readable(&self) -> impl Iterator<Item = T> {
        (self.claims.keys()).filter_map(|subject| self.get(subject).ok()?)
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
    fn claim(log: &mut ClaimLog<Seat>, revision: u32, holder: &str) -> String {
        let value = serde_json::json!({"format": 1, "revision": revision, "holder": holder});
        let key = serde_json::from_value::<Seat>(value.clone())
            .unwrap()
            .new_key();
        log.enter(key.as_bytes(), Some(value.to_string().as_bytes()));
        key
    }

    fn holder(log: &ClaimLog<Seat>) -> String {
        log.get("front").unwrap().unwrap().holder
    }

    #[test]
    fn the_first_claim_of_the_highest_revision_wins() {
        let mut log = ClaimLog::<Seat>::default();
        assert!(log.get("front").unwrap().is_none());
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
        assert_eq!(log.readable().count(), 1);
        let error = log.get("back").unwrap_err().to_string();
        assert!(
            error.contains("seat record") && error.contains("upgrade lakekey"),
            "{error}"
        );
    }
}
