//! Follows a schema's references as Confluent's clients do: depth first, each name once.

use std::collections::HashMap;

use lakekey_core::avro::{MAX_SCHEMA_BYTES, References};

use super::source::{Answer, Link, Reference, Text};

const MAX_REFERENCES: usize = 1_000;

/// What a link leads to.
pub(super) enum Target {
    /// A schema's text, and its own references.
    Found(String, Vec<Link>),
    NotFound,
    TooLarge,
}

/// The schema with all that it refers to, or else the answer to give. An error is an outage.
pub(super) async fn follow<F: Future<Output = Result<Target, String>>>(
    schema: String,
    links: Vec<Link>,
    fetch: impl Fn(Link) -> F,
) -> Result<Result<Text, Answer>, String> {
    let place = |link: &Link| {
        (
            link.group.clone(),
            link.subject.clone(),
            link.version.clone(),
        )
    };
    let describe = |link: &Link| format!("subject {:?} version {}", link.subject, link.version);
    let mut text = Text::new(schema);
    let mut by_name = HashMap::new();
    // Each level is a schema on the way from the root, and its references that are still to do.
    let mut trail = vec![(None, links.into_iter())];

    while let Some((_, to_do)) = trail.last_mut() {
        let Some(link) = to_do.next() else {
            trail.pop();
            continue;
        };
        let next = place(&link);
        if (trail.iter()).any(|(ancestor, _)| ancestor.as_ref() == Some(&next)) {
            let why = format!("its references form a cycle through {}", describe(&link));
            return Ok(Err(Answer::Unusable(why)));
        }
        if let Some(first) = by_name.get(&link.name) {
            // The first wins, and among only some of the references another could be the first.
            if *first != next {
                text.treatment = References::Inlined;
            }
            continue;
        }
        let is_fetched = by_name.values().any(|known| *known == next);
        by_name.insert(link.name.clone(), next.clone());
        if by_name.len() > MAX_REFERENCES {
            let why = format!("it has more than {MAX_REFERENCES} references");
            return Ok(Err(Answer::Unusable(why)));
        }
        if is_fetched {
            continue;
        }
        match fetch(link.clone()).await? {
            Target::Found(schema, links) => {
                text.references.push(Reference { link, schema });
                trail.push((Some(next), links.into_iter()));
            }
            Target::TooLarge => return Ok(Err(Answer::too_large())),
            Target::NotFound => {
                let why = format!(
                    "it refers to {}, which is not in the registry",
                    describe(&link)
                );
                return Ok(Err(Answer::Dangling(why)));
            }
        }
        if text.bytes() > MAX_SCHEMA_BYTES {
            return Ok(Err(Answer::too_large()));
        }
    }
    Ok(Ok(text))
}
