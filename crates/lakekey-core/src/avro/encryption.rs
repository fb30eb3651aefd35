//! The fields that a producer encrypts, by the rules that Confluent's registry keeps with a schema.

use std::collections::BTreeSet;

use regex::RegexSet;

use super::schema::{Schema, Type};

/// What a schema's rules tell a serializer to encrypt. Only string and bytes fields can be
/// encrypted.
#[derive(Debug, Default)]
pub struct Encryption {
    pub whole_value: bool,
    pub every_field: bool,
    /// Fields that have one of these in `confluent:tags`.
    pub tags: BTreeSet<String>,
    /// Fields whose full name matches one of these globs. `*` and `?` stop at a dot, and `**` does
    /// not.
    pub names: Vec<String>,
}

impl Schema {
    pub fn with_encryption(mut self, rules: &Encryption) -> Result<Self, String> {
        let names = RegexSet::new(rules.names.iter().map(|glob| to_regex(glob)))
            .map_err(|error| format!("the names of its tagged fields are too many: {error}"))?;
        let is_encryptable: Vec<_> = (0..self.types.len())
            .map(|id| {
                let mut choices = self.choices(&id).iter();
                choices.any(|id| matches!(self[*id], Type::String | Type::Bytes(_)))
            })
            .collect();
        self.is_wholly_encrypted = rules.whole_value;
        for kind in &mut self.types {
            let Type::Record { name, fields } = kind else {
                continue;
            };
            for field in fields
                .iter_mut()
                .filter(|field| is_encryptable[field.type_id])
            {
                field.is_encrypted = rules.every_field
                    || field.tags.iter().any(|tag| rules.tags.contains(tag))
                    || names.is_match(&format!("{name}.{}", field.name));
            }
        }
        Ok(self)
    }

    pub(crate) fn is_wholly_encrypted(&self) -> bool {
        self.is_wholly_encrypted
    }

    /// Whether the field that `reader` finds at `steps` is ciphertext in this schema's records.
    pub(crate) fn encrypts(&self, steps: &[String], reader: &Self) -> bool {
        let mut parents = BTreeSet::from([&self.root]);
        let mut is_encrypted = false;
        for (depth, step) in steps.iter().enumerate() {
            let aliases = reader
                .column(&steps[..=depth])
                .map_or(&[][..], |c| &c.field.aliases);
            let found: Vec<_> = parents
                .into_iter()
                .flat_map(|id| self.fields_in(*id))
                .filter(|field| field.name == *step || aliases.contains(&field.name))
                .collect();
            is_encrypted = found.iter().any(|field| field.is_encrypted);
            parents = found.into_iter().map(|field| &field.type_id).collect();
        }
        is_encrypted
    }
}

fn to_regex(glob: &str) -> String {
    let pattern = regex::escape(&glob.replace("**.*", "**"))
        .replace(r"\*\*", ".*")
        .replace(r"\*", "[^.]*")
        .replace(r"\?", "[^.]");
    format!("^{pattern}$")
}

#[cfg(test)]
mod tests {
    use super::*;

    const ORDER: &str = r#"{"type": "record", "name": "Order", "namespace": "shop", "fields": [
        {"name": "id", "type": "long", "confluent:tags": ["PII"]},
        {"name": "email", "type": ["null", "string"], "confluent:tags": ["PII"]},
        {"name": "buyer", "type": {"type": "record", "name": "Buyer", "fields": [
            {"name": "card", "type": "bytes"}]}}]}"#;

    fn encrypted(rules: Encryption) -> Vec<&'static str> {
        let schema = Schema::parse(ORDER, &[]).unwrap();
        let schema = schema.with_encryption(&rules).unwrap();
        let steps = |name: &str| name.split('.').map(String::from).collect::<Vec<_>>();
        ["id", "email", "buyer.card"]
            .into_iter()
            .filter(|name| schema.encrypts(&steps(name), &schema))
            .collect()
    }

    #[test]
    fn a_field_is_encrypted_by_its_tag_or_by_its_full_name() {
        assert!(encrypted(Encryption::default()).is_empty());
        for (tag, expected) in [("PII", &["email"][..]), ("PCI", &[])] {
            let tags = [tag.into()].into();
            assert_eq!(
                encrypted(Encryption {
                    tags,
                    ..Encryption::default()
                }),
                expected
            );
        }
        for (glob, expected) in [
            ("shop.Buyer.card", &["buyer.card"][..]),
            ("**.card", &["buyer.card"]),
            ("*.card", &[]),
            ("shop.Order.*", &["email"]),
            ("shop.?uyer.c*", &["buyer.card"]),
            ("**.*", &["email", "buyer.card"]),
        ] {
            let names = vec![glob.into()];
            assert_eq!(
                encrypted(Encryption {
                    names,
                    ..Encryption::default()
                }),
                expected,
                "{glob}"
            );
        }
    }

    #[test]
    fn a_readers_alias_leads_to_the_encrypted_field() {
        let rules = Encryption {
            every_field: true,
            ..Encryption::default()
        };
        let writer = Schema::parse(ORDER, &[]).unwrap();
        let renamed = ORDER.replace(r#""email""#, r#""mail", "aliases": ["email"]"#);
        let reader = Schema::parse(&renamed, &[]).unwrap();
        assert!(
            writer
                .with_encryption(&rules)
                .unwrap()
                .encrypts(&["mail".into()], &reader)
        );
    }
}
