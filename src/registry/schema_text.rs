//! A schema's text with its references, as a registry stores it.

use lakekey_core::avro::References;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct SchemaText {
    pub schema: String,
    pub references: Vec<Reference>,
    /// Whether a schema derived from this one may keep the references, or must inline them.
    pub reference_mode: References,
    /// The direct references. `references` also has the indirect ones.
    pub links: Vec<Link>,
    /// Confluent's `:.name:`, or empty for the default context.
    pub context: String,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Reference {
    pub link: Link,
    pub schema: String,
}

/// A reference to a named type in another subject.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Link {
    pub name: String,
    /// Apicurio's group.
    pub group: Option<String>,
    pub subject: String,
    pub version: String,
}

impl SchemaText {
    pub(super) fn new(schema: String) -> Self {
        Self {
            schema,
            ..Self::default()
        }
    }

    pub(super) fn referenced(&self) -> Vec<&str> {
        self.references.iter().map(|each| &*each.schema).collect()
    }

    /// The form to register, which gets the same id again in the same context. It has only the
    /// direct references, without the context prefix.
    pub(super) fn for_registration(&self) -> Self {
        let reference = |link: &Link| {
            let subject = link.subject.strip_prefix(&self.context);
            Reference {
                link: Link {
                    subject: subject.unwrap_or(&link.subject).into(),
                    ..link.clone()
                },
                schema: String::new(),
            }
        };
        Self {
            references: self.links.iter().map(reference).collect(),
            ..Self::new(self.schema.clone())
        }
    }

    pub(super) fn bytes(&self) -> usize {
        let referenced = self.references.iter().map(|each| each.schema.len());
        self.schema.len() + referenced.sum::<usize>()
    }
}
