//! The simple bucket index. Hudi hashes values that it parses back out of the finished key.

use regex::Regex;

use super::error::{KeyError, KeyErrorKind};
use super::java_regex;
use super::record_key::{EMPTY_VALUE, NULL_VALUE};
use crate::hudi::options::lookup::tidy_list;
use crate::hudi::options::names::{
    BUCKET_COUNT, BUCKET_RULE_TYPE, BUCKET_RULES, HASH_FIELDS, INDEX_TYPE, KEY_FIELDS,
};
use crate::hudi::options::release::{KeyParsing, Release};
use crate::hudi::options::setup::Setup;
use crate::hudi::options::slots::Role;
use crate::java::text;

pub(crate) struct Buckets {
    pub count: u32,
    /// The first rule that matches a path gives that path's bucket count.
    pub rules: Vec<BucketRule>,
    /// The key fields to hash, sorted. If empty, every field is hashed.
    pub hash_fields: Vec<String>,
    pub parsing: KeyParsing,
}

pub(crate) struct BucketRule {
    pub source: String,
    regex: Regex,
    pub count: u32,
}

impl Buckets {
    pub(crate) fn new(setup: &mut Setup<'_>) -> Result<Self, String> {
        // Only Flink names the index without the "hoodie." prefix, and its default differs.
        let default = if setup.options.non_empty(INDEX_TYPE).is_some() && !setup.mode.is_flink() {
            "256"
        } else {
            "4"
        };
        let count = parse_count(
            BUCKET_COUNT,
            setup.options.get(BUCKET_COUNT).unwrap_or(default),
        )?;
        let buckets = Self {
            count,
            rules: read_rules(setup)?,
            hash_fields: read_hash_fields(setup)?,
            parsing: setup.release.key_parsing,
        };
        if let [_, .., last] = setup.slots.names(Role::Key)[..]
            && buckets.parsing == KeyParsing::Scan
            && !buckets.hashes(last)
        {
            let warning = format!(
                "the last key field, {last:?}, is not hashed, so a ':' in its value would hang Hudi's \
                 bucket index; lakekey rejects such records"
            );
            setup.warn(warning);
        }
        Ok(buckets)
    }

    pub(crate) fn of(&self, key: &str, path: &str) -> Result<u32, KeyError> {
        let hash = match self.parsing {
            KeyParsing::Split => self.split(key),
            KeyParsing::Scan => self.scan(key)?,
        };
        let rule = self.rules.iter().find(|rule| rule.regex.is_match(path));
        Ok((hash.0 & i32::MAX) as u32 % rule.map_or(self.count, |rule| rule.count))
    }

    fn hashes(&self, name: &str) -> bool {
        self.hash_fields.is_empty() || self.hash_fields.iter().any(|field| field == name)
    }

    fn split(&self, key: &str) -> ListHash {
        if !key.contains(':') {
            return ListHash::EMPTY.add(key);
        }
        text::split(key, ',').fold(ListHash::EMPTY, |hash, piece| match piece.split_once(':') {
            None => hash.add(piece),
            Some((name, value)) if self.hashes(name) => hash.add_field(value),
            Some(_) => hash,
        })
    }

    fn scan(&self, key: &str) -> Result<ListHash, KeyError> {
        let mut hash = None;
        let mut rest = if key.contains(',') { key } else { "" };
        while let Some((name, tail)) = rest.split_once(':') {
            // A value ends at the last comma before the first colon that follows a comma.
            let end = tail
                .find(',')
                .and_then(|comma| tail[..comma + tail[comma..].find(':')?].rfind(','));
            let value = &tail[..end.unwrap_or(tail.len())];
            rest = end.map_or("", |end| &tail[end + 1..]);
            if self.hashes(name) {
                hash = Some(hash.unwrap_or(ListHash::EMPTY).add_field(value));
            } else if end.is_none() && value.contains(':') {
                return Err(KeyError {
                    kind: KeyErrorKind::BucketScan,
                    message: format!(
                        "Hudi's bucket index would hang on this key: its last part is not among the \
                         hash fields ({}) and has a ':' in its value",
                        self.hash_fields.join(",")
                    ),
                });
            }
        }
        Ok(hash.unwrap_or_else(|| ListHash::EMPTY.add(key)))
    }

    pub(crate) fn describe(&self) -> String {
        let rules = if self.rules.is_empty() {
            ""
        } else {
            ", or as the rules by partition say"
        };
        format!("bucket index of {} buckets{rules}", self.count)
    }
}

/// `List.hashCode` of strings.
#[derive(Clone, Copy)]
struct ListHash(i32);

impl ListHash {
    const EMPTY: Self = Self(1);

    fn add(self, value: &str) -> Self {
        Self(self.0.wrapping_mul(31).wrapping_add(text::hash(value)))
    }

    /// Null and the empty string both hash to 0.
    fn add_field(self, value: &str) -> Self {
        self.add(if value == NULL_VALUE || value == EMPTY_VALUE {
            ""
        } else {
            value
        })
    }
}

fn parse_count(option: &str, value: &str) -> Result<u32, String> {
    let count = value.parse::<i32>().ok().filter(|count| *count > 0);
    count.map(i32::unsigned_abs).ok_or_else(|| {
        format!("{option} has the bucket count {value:?}; it must be a whole number above 0")
    })
}

fn read_hash_fields(setup: &mut Setup<'_>) -> Result<Vec<String>, String> {
    let key_list = setup
        .options
        .non_empty(KEY_FIELDS)
        .map_or_else(|| setup.slots.names(Role::Key).join(","), str::to_owned);
    let tidies = setup.release.tidies_key_list;
    let entries = |list: &str| -> Vec<String> {
        let entries = if tidies {
            tidy_list(list)
        } else {
            text::split(list, ',').collect()
        };
        entries.into_iter().map(str::to_owned).collect()
    };
    let key_fields = entries(&key_list);
    let mut fields = setup
        .options
        .non_empty(HASH_FIELDS)
        .map_or_else(|| key_fields.clone(), entries);
    if let Some(unknown) = fields.iter().find(|field| !key_fields.contains(field)) {
        let spaces = if tidies {
            ""
        } else {
            "; spaces count in this release"
        };
        return Err(format!(
            "{HASH_FIELDS} has {unknown:?}, which is not one of the key fields {key_fields:?}{spaces}"
        ));
    }
    if let Some(spaced) = fields.iter().find(|field| text::trim(field) != *field) {
        setup.warn(format!(
            "Hudi {} does not trim the key fields for its bucket index, so {spaced:?} is not hashed. From {} it is, \
             and rows then move to other buckets",
            setup.release.name,
            Release::first(|release| release.tidies_key_list)
        ));
    }
    fields.sort();
    fields.dedup();
    if fields == [""] && setup.release.key_parsing == KeyParsing::Scan {
        fields.clear();
    }
    Ok(fields)
}

fn read_rules(setup: &mut Setup<'_>) -> Result<Vec<BucketRule>, String> {
    let Some(rules) = setup.options.non_empty(BUCKET_RULES) else {
        return Ok(Vec::new());
    };
    if !setup.release.bucket_rules {
        setup.warn(format!(
            "Hudi {} ignores {BUCKET_RULES}; all partitions have the same count",
            setup.release.name
        ));
        return Ok(Vec::new());
    }
    if let Some(kind) = setup
        .options
        .get(BUCKET_RULE_TYPE)
        .filter(|kind| !kind.eq_ignore_ascii_case("regex"))
    {
        return Err(format!(
            "{BUCKET_RULE_TYPE} is {kind:?}; the only type is regex"
        ));
    }
    let rule = |rule: &str| match text::split(text::trim(rule), ',')
        .map(text::trim)
        .collect::<Vec<_>>()[..]
    {
        [source, count] => Ok(BucketRule {
            source: source.to_owned(),
            regex: java_regex::compile(source)
                .map_err(|cause| format!("{BUCKET_RULES}: {cause}"))?,
            count: parse_count(BUCKET_RULES, count)?,
        }),
        _ => Err(format!(
            "{BUCKET_RULES} has {rule:?}; each rule must be regex,count, so a regex can hold neither ',' nor ';'"
        )),
    };
    text::split(rules, ';').map(rule).collect()
}
