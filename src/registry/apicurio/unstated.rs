//! Decides whether a message's id is a global id, if `use_id` is not set.
//!
//! Apicurio 2 writes global ids and Apicurio 3 writes content ids. Both count from 1, so the wrong
//! kind often finds a schema too, and that schema may even decode the record.

use lakekey_core::framing::SchemaRef;

use super::artifacts::{Apicurio, VersionMetadata};
use crate::registry::error::Outage;
use crate::registry::source::Answer;

/// The schema with that global id, or `Ambiguous` if the record may mean the content id.
pub(super) async fn fetch(apicurio: &Apicurio, id: u64, subject: &str) -> Result<Answer, Outage> {
    let global = apicurio.by_id(SchemaRef::GlobalId(id)).await?;
    let mut content = apicurio.by_id(SchemaRef::ContentId(id)).await?;
    if let (Answer::NotFound, Answer::NotFound) = (&global, &content) {
        return Ok(global);
    }
    if is_same(&global, &content) {
        return Ok(global);
    }
    let versions = apicurio.all_versions(subject).await?;
    let has = |id_of: fn(&VersionMetadata) -> u64| versions.iter().any(|meta| id_of(meta) == id);
    let advice = match (has(|meta| meta.global_id), has(|meta| meta.content_id)) {
        (true, false) => return Ok(global),
        (false, true) => format!(
            "Only as a content id is it a version of {subject}, so set use_id = \"contentId\" \
                 in [registry]"
        ),
        _ => {
            // A replica that lags can lack a new content id.
            if let Answer::NotFound = content {
                tokio::time::sleep(apicurio.grace).await;
                content = apicurio.by_id(SchemaRef::ContentId(id)).await?;
            }
            if let Answer::NotFound = content {
                return Ok(global);
            }
            "Set use_id in [registry] to the producer's apicurio.registry.use-id, whose default \
                 is \"contentId\" in Apicurio 3 and \"globalId\" in Apicurio 2"
                .into()
        }
    };
    Ok(Answer::Ambiguous(format!(
        "schema id {id} can be a global id or a content id, and the two do not give the same \
             schema. {advice}"
    )))
}

fn is_same(one: &Answer, other: &Answer) -> bool {
    match (one, other) {
        (Answer::Found { text, .. }, Answer::Found { text: other, .. }) => text == other,
        // Either way the record is a dead letter.
        (Answer::Unusable(_), Answer::Unusable(_)) => true,
        _ => false,
    }
}
