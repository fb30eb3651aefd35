//! What the mock registry holds: schemas, and the subjects whose versions name them.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::{Deserialize, Serialize};

/// A schema as a client submits it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Definition {
    pub(super) schema: String,
    /// Absent for Avro, as in Confluent's replies.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) schema_type: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) references: Option<Vec<Reference>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub(super) struct Reference {
    name: String,
    subject: String,
    version: i64,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct StoredSchema {
    pub(super) id: u32,
    pub(super) guid: String,
    #[serde(flatten)]
    pub(super) definition: Definition,
}

/// One version of a subject.
#[derive(Debug, Serialize)]
pub(super) struct Version {
    subject: String,
    version: usize,
    #[serde(flatten)]
    stored: StoredSchema,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum ApiError {
    #[error("Subject '{0}' not found.")]
    NoSubject(String),
    #[error("Version {0} not found.")]
    NoVersion(i64),
    #[error("Schema not found")]
    NoSchema,
    #[error("Invalid schema: {0}")]
    InvalidSchema(String),
    #[error("Invalid version '{0}': give a positive number or \"latest\"")]
    InvalidVersion(String),
}

impl ApiError {
    /// Confluent's error code, whose first three digits are the HTTP status.
    pub(super) fn code(&self) -> u16 {
        match self {
            Self::NoSubject(_) => 40401,
            Self::NoVersion(_) => 40402,
            Self::NoSchema => 40403,
            Self::InvalidSchema(_) => 42201,
            Self::InvalidVersion(_) => 42202,
        }
    }
}

/// The version number that means the newest one.
pub(super) const LATEST: i64 = -1;

#[derive(Default)]
pub(super) struct Catalog {
    schemas: Vec<StoredSchema>,
    /// Indices into `schemas`, oldest version first.
    subjects: BTreeMap<String, Vec<usize>>,
}

impl Catalog {
    /// Adds a version unless the subject has it. Equal schemas share an id across subjects.
    pub(super) fn register(&mut self, subject: &str, new: Definition) -> Result<Version, ApiError> {
        let new = canonical(new)?;
        for reference in new.references.iter().flatten() {
            self.version(&reference.subject, reference.version)
                .map_err(|cause| {
                    ApiError::InvalidSchema(format!("reference {}: {cause}", reference.name))
                })?;
        }
        let known = self.schemas.iter().position(|s| s.definition == new);
        let index = known.unwrap_or_else(|| {
            self.schemas.push(StoredSchema {
                id: self.schemas.len() as u32 + 1,
                guid: guid_of(&new),
                definition: new.clone(),
            });
            self.schemas.len() - 1
        });
        let versions = self.subjects.entry(subject.to_owned()).or_default();
        if !versions.contains(&index) {
            versions.push(index);
        }
        self.find(subject, new)
    }

    /// The version of `subject` that has this schema.
    pub(super) fn find(&self, subject: &str, wanted: Definition) -> Result<Version, ApiError> {
        let wanted = canonical(wanted)?;
        let position = self
            .versions(subject)?
            .iter()
            .position(|&index| self.schemas[index].definition == wanted)
            .ok_or(ApiError::NoSchema)?;
        self.version(subject, position as i64 + 1)
    }

    pub(super) fn version(&self, subject: &str, number: i64) -> Result<Version, ApiError> {
        let versions = self.versions(subject)?;
        let version = match usize::try_from(number) {
            Ok(version) if (1..=versions.len()).contains(&version) => version,
            Ok(1..) => return Err(ApiError::NoVersion(number)),
            _ if number == LATEST => versions.len(),
            _ => return Err(ApiError::InvalidVersion(number.to_string())),
        };
        Ok(Version {
            subject: subject.to_owned(),
            version,
            stored: self.schemas[versions[version - 1]].clone(),
        })
    }

    pub(super) fn schema(
        &self,
        wanted: impl Fn(&StoredSchema) -> bool,
    ) -> Result<StoredSchema, ApiError> {
        let found = self.schemas.iter().find(|stored| wanted(stored));
        found.cloned().ok_or(ApiError::NoSchema)
    }

    pub(super) fn subjects(&self) -> Vec<String> {
        self.subjects.keys().cloned().collect()
    }

    pub(super) fn version_numbers(&self, subject: &str) -> Result<Vec<usize>, ApiError> {
        Ok((1..=self.versions(subject)?.len()).collect())
    }

    fn versions(&self, subject: &str) -> Result<&Vec<usize>, ApiError> {
        self.subjects
            .get(subject)
            .ok_or_else(|| ApiError::NoSubject(subject.to_owned()))
    }
}

/// Removes differences that do not make a new schema. Avro is checked only for being JSON, since
/// real registries hold schemas that strict parsers refuse.
fn canonical(mut definition: Definition) -> Result<Definition, ApiError> {
    definition.schema_type.take_if(|name| name == "AVRO");
    definition.references.take_if(|list| list.is_empty());
    if definition.schema_type.is_none() {
        definition.schema = serde_json::from_str::<serde_json::Value>(&definition.schema)
            .map_err(|cause| ApiError::InvalidSchema(cause.to_string()))?
            .to_string();
    }
    Ok(definition)
}

/// Derives a GUID from the content. Confluent does so too, with another hash function.
fn guid_of(definition: &Definition) -> String {
    let half = |salt: u8| {
        let mut hasher = DefaultHasher::new();
        (salt, definition).hash(&mut hasher);
        hasher.finish()
    };
    let hex = format!("{:016x}{:016x}", half(0), half(1));
    [0..8, 8..12, 12..16, 16..20, 20..32]
        .map(|part| &hex[part])
        .join("-")
}
