//! User-defined key generators.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::error::{KeyError, KeyErrorKind, bad_value};
use super::field_formatter::{DEFAULT_PARTITION, FieldFormatter};
use crate::hudi::options::slots::{FieldSlots, Role};
use crate::table::Keys;
use crate::value::{Field, Fields, Value};

/// Computes record keys and partition paths in place of Hudi's stock generators.
///
/// The results must depend on the record and the options alone, since a record may be keyed again
/// after a crash. An error makes the record a dead letter, with the error as its message.
pub trait KeyGenerator: Send + Sync {
    /// The fields that the key is made from. A nested field is written `customer.id`.
    fn key_fields(&self) -> Vec<String>;

    /// The fields that the path is made from; none, for a table without partitions.
    fn partition_fields(&self) -> Vec<String>;

    /// Appends the record key to `out`, which is empty. An empty key is an error.
    fn record_key(&self, record: &Record<'_>, out: &mut String) -> Result<(), String>;

    /// Appends the partition path to `out`, which is empty.
    fn partition_path(&self, record: &Record<'_>, out: &mut String) -> Result<(), String>;

    /// Everything besides the class name and the fields that affects the results: the generator's
    /// own options, and a version of its logic. It is stored in the contract, and a later run that
    /// returns anything else is refused.
    fn meaning(&self) -> BTreeMap<String, String>;
}

/// The fields that a [`KeyGenerator`] asked for, in one event.
pub struct Record<'a> {
    fields: &'a dyn Fields,
    slots: &'a FieldSlots,
    formatter: &'a FieldFormatter,
}

impl<'a> Record<'a> {
    /// The field's value. As in Hudi, it is [`Value::Null`] if the event's schema lacks the field.
    ///
    /// Fails if `name` is not among the generator's key and partition fields.
    pub fn value(&self, name: &str) -> Result<Value<'a>, String> {
        Ok(match self.field(name)? {
            Field::Found { value, .. } => value,
            _ => Value::Null,
        })
    }

    /// Appends the text that Hudi's `getNestedFieldValAsString` gives, with logical types applied.
    /// Returns false, and appends nothing, for a null or absent field.
    ///
    /// Fails as [`Record::value`] does, and for a value that Hudi has no stable text for.
    pub fn push_text(&self, name: &str, out: &mut String) -> Result<bool, String> {
        self.formatter
            .push(name, self.field(name)?, out)
            .map_err(|error| error.message)
    }

    fn field(&self, name: &str) -> Result<Field<'a>, String> {
        let slot = self.slots.iter().position(|field| field.name == name);
        slot.map(|slot| self.fields.get(slot)).ok_or_else(|| {
            format!("the generator read {name:?}, which is in neither its key_fields nor its partition_fields")
        })
    }
}

type GeneratorFactory =
    dyn Fn(&BTreeMap<String, String>) -> Result<Box<dyn KeyGenerator>, String> + Send + Sync;

/// User-defined key generators, by the class name that selects them in the writer's options.
#[derive(Clone, Default)]
pub struct Extensions {
    factories: BTreeMap<String, Arc<GeneratorFactory>>,
}

impl Extensions {
    /// Creates an empty set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes `hoodie.datasource.write.keygenerator.class = class` select the generator that
    /// `factory` builds. The factory gets all of the writer's options, and its error stops lakekey
    /// at start as a configuration error.
    #[must_use]
    pub fn key_generator<G, F>(mut self, class: impl Into<String>, factory: F) -> Self
    where
        G: KeyGenerator + 'static,
        F: Fn(&BTreeMap<String, String>) -> Result<G, String> + Send + Sync + 'static,
    {
        self.factories.insert(
            class.into(),
            Arc::new(move |options| Ok(Box::new(factory(options)?))),
        );
        self
    }

    pub(crate) fn has(&self, class: &str) -> bool {
        self.factories.contains_key(class)
    }

    pub(crate) fn create(
        &self,
        class: &str,
        options: &BTreeMap<String, String>,
        slots: &mut FieldSlots,
    ) -> Result<Extension, String> {
        let generator =
            self.factories[class](options).map_err(|cause| format!("{class}: {cause}"))?;
        for (names, role) in [
            (generator.key_fields(), Role::Key),
            (generator.partition_fields(), Role::Partition),
        ] {
            for name in names {
                slots.add(&name, role);
            }
        }
        Ok(Extension {
            class: class.to_owned(),
            generator,
        })
    }
}

impl fmt::Debug for Extensions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.factories.keys()).finish()
    }
}

pub(crate) struct Extension {
    class: String,
    generator: Box<dyn KeyGenerator>,
}

impl Extension {
    pub(crate) fn class(&self) -> &str {
        &self.class
    }

    pub(crate) fn meaning(&self) -> BTreeMap<String, String> {
        self.generator.meaning()
    }

    pub(crate) fn push(
        &self,
        fields: &dyn Fields,
        slots: &FieldSlots,
        formatter: &FieldFormatter,
        out: &mut Keys,
    ) -> Result<(), KeyError> {
        let record = Record {
            fields,
            slots,
            formatter,
        };
        let missing_key = |message| KeyError {
            kind: KeyErrorKind::MissingKey,
            message,
        };
        if let Err(message) = self.generator.record_key(&record, &mut out.record_key) {
            out.record_key.clear();
            return Err(missing_key(message));
        }
        if out.record_key.is_empty() {
            return Err(missing_key(format!(
                "{} gave an empty record key",
                self.class
            )));
        }
        self.generator
            .partition_path(&record, &mut out.partition_path)
            .map_err(bad_value)?;
        out.default_partition = out.partition_path.contains(DEFAULT_PARTITION);
        Ok(())
    }
}
