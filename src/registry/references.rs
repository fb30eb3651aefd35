//! Follows a schema's references as Confluent's clients do: depth first, each name once.

use std::collections::HashMap;

use lakekey_core::avro::{MAX_SCHEMA_BYTES, References};

use super::error::Outage;
use super::schema_text::{Link, Reference, SchemaText};
use super::source::Answer;

const MAX_REFERENCES: usize = 1_000;

/// What a link leads to.
pub(super) enum LinkTarget {
    /// A schema's text, and its own references.
    Found(String, Vec<Link>),
    NotFound,
    TooLarge,
}

pub(super) enum Resolution {
    /// The schema with everything that it refers to.
    Complete(SchemaText),
    /// The answer to give for a schema whose references cannot be resolved.
    Failed(Answer),
}

/// Fetches the direct and indirect references of `schema`.
pub(super) async fn follow<F: Future<Output = Result<LinkTarget, Outage>>>(
    schema: String,
    links: Vec<Link>,
    fetch: impl Fn(Link) -> F,
) -> Result<Resolution, Outage> {
    let coordinates = |link: &Link| {
        (
            link.group.clone(),
            link.subject.clone(),
            link.version.clone(),
        )
    };
    let describe = |link: &Link| format!("subject {:?} version {}", link.subject, link.version);
    let mut text = SchemaText::new(schema);
    text.links.clone_from(&links);
    let mut by_name = HashMap::new();
    // Each entry is a schema on the path from the root, with the references still to follow.
    let mut stack = vec![(None, links.into_iter())];

    while let Some((_, remaining)) = stack.last_mut() {
        let Some(link) = remaining.next() else {
            stack.pop();
            continue;
        };
        let next = coordinates(&link);
        if stack
            .iter()
            .any(|(ancestor, _)| ancestor.as_ref() == Some(&next))
        {
            let why = format!("its references form a cycle through {}", describe(&link));
            return Ok(Resolution::Failed(Answer::Unusable(why)));
        }
        if let Some(first) = by_name.get(&link.name) {
            // The first version of a name wins. A derived schema with fewer references could meet
            // another version first, so it must inline them.
            if *first != next {
                text.reference_mode = References::Inlined;
            }
            continue;
        }
        let is_fetched = by_name.values().any(|known| *known == next);
        by_name.insert(link.name.clone(), next.clone());
        if by_name.len() > MAX_REFERENCES {
            let why = format!("it has more than {MAX_REFERENCES} references");
            return Ok(Resolution::Failed(Answer::Unusable(why)));
        }
        if is_fetched {
            continue;
        }
        match fetch(link.clone()).await? {
            LinkTarget::Found(schema, links) => {
                text.references.push(Reference { link, schema });
                stack.push((Some(next), links.into_iter()));
            }
            LinkTarget::TooLarge => return Ok(Resolution::Failed(Answer::too_large())),
            LinkTarget::NotFound => {
                let why = format!(
                    "it refers to {}, which is not in the registry",
                    describe(&link)
                );
                return Ok(Resolution::Failed(Answer::MissingReference(why)));
            }
        }
        if text.bytes() > MAX_SCHEMA_BYTES {
            return Ok(Resolution::Failed(Answer::too_large()));
        }
    }
    Ok(Resolution::Complete(text))
}
