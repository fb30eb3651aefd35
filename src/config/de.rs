//! A serde deserializer for the expanded tree. Its errors are typed and never hold a value, which
//! might be a secret.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, Deserialize, Deserializer, IntoDeserializer, Visitor};

use super::expand::Node;

type Names = &'static [&'static str];

/// What is wrong with a key or its value.
#[derive(Debug, thiserror::Error)]
pub(super) enum ConfigError {
    #[error("unknown key")]
    UnknownKey(Names),
    #[error("expected one of {}", .0.join(", "))]
    UnknownChoice(Names),
    /// Says what kind of value was expected.
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Unset(String),
    #[error("takes one value, not {0}")]
    NotOneValue(&'static str),
    #[error("must be a table")]
    NotATable,
    #[error("must be a table of properties")]
    NotProperties,
    #[error("is set twice")]
    SetTwice(String),
}

impl de::Error for ConfigError {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::Invalid(message.to_string())
    }

    fn unknown_field(_: &str, expected: Names) -> Self {
        Self::UnknownKey(expected)
    }

    fn unknown_variant(_: &str, expected: Names) -> Self {
        Self::UnknownChoice(expected)
    }
}

/// A setting whose environment variable may stay unset until a command needs the setting.
#[derive(Default)]
pub(super) enum Deferred<T> {
    #[default]
    Absent,
    /// The variable is unset. Holds the error message.
    Unset(String),
    Set(T),
}

/// The newtype name by which the deserializer recognises a [`Deferred`], and allows an unset
/// variable.
const DEFERRED: &str = "Deferred";

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Deferred<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Setting<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Setting<T> {
            type Value = Deferred<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a setting")
            }

            fn visit_str<E>(self, message: &str) -> Result<Self::Value, E> {
                Ok(Deferred::Unset(message.into()))
            }

            fn visit_newtype_struct<D: Deserializer<'de>>(
                self,
                value: D,
            ) -> Result<Self::Value, D::Error> {
                T::deserialize(value).map(Deferred::Set)
            }
        }

        deserializer.deserialize_newtype_struct(DEFERRED, Setting(PhantomData))
    }
}

/// Tables of one kind, each under a name that may have dots.
#[derive(Default, serde::Deserialize)]
pub(super) struct Tables<T>(pub BTreeMap<String, T>);

/// The newtype name by which the deserializer recognises [`Tables`].
const TABLES: &str = "Tables";

impl Node {
    /// TOML reads `[a.b]` as nested tables, so a table of only tables adds to their names.
    fn named_tables(table: BTreeMap<String, Self>, prefix: &str, into: &mut Vec<(String, Self)>) {
        let is_table = |node: &Self| matches!(node, Self::Table(_));
        for (name, node) in table {
            match node {
                Self::Table(inner) if !inner.is_empty() && inner.values().all(is_table) => {
                    Self::named_tables(inner, &format!("{prefix}{name}."), into);
                }
                node => into.push((format!("{prefix}{name}"), node)),
            }
        }
    }

    fn text(self) -> Result<String, ConfigError> {
        match self {
            Self::Text(text) => Ok(text),
            Self::Unset(message) => Err(ConfigError::Unset(message)),
            Self::List(_) => Err(ConfigError::NotOneValue("array")),
            Self::Table(_) => Err(ConfigError::NotOneValue("table")),
        }
    }

    /// TOML reads an unquoted `a.b` as nested tables, so those are flattened again. A list is
    /// joined with commas.
    pub(super) fn flatten(
        self,
        name: String,
        into: &mut BTreeMap<String, Self>,
    ) -> Result<(), ConfigError> {
        let value = match self {
            Self::Table(table) => {
                let mut entries = table.into_iter();
                return entries
                    .try_for_each(|(key, node)| node.flatten(format!("{name}.{key}"), into));
            }
            Self::List(items) => match items
                .into_iter()
                .map(Self::text)
                .collect::<Result<Vec<_>, _>>()
            {
                Ok(texts) => Self::Text(texts.join(",")),
                Err(ConfigError::Unset(message)) => Self::Unset(message),
                // The deserializer rejects this list later, when the error can name its key.
                Err(_) => Self::List(Vec::new()),
            },
            value => value,
        };
        match into.insert(name.clone(), value) {
            Some(_) => Err(ConfigError::SetTwice(name)),
            None => Ok(()),
        }
    }
}

impl IntoDeserializer<'_, ConfigError> for Node {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Node {
    type Error = ConfigError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ConfigError> {
        visitor.visit_string(self.text()?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ConfigError> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, ConfigError> {
        match self {
            Self::Unset(message) if name == DEFERRED => visitor.visit_string(message),
            Self::Table(table) if name == TABLES => {
                let mut tables = Vec::new();
                Self::named_tables(table, "", &mut tables);
                visitor.visit_newtype_struct(MapDeserializer::new(tables.into_iter()))
            }
            _ if name == TABLES => Err(ConfigError::NotATable),
            value => visitor.visit_newtype_struct(value),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: Names,
        visitor: V,
    ) -> Result<V::Value, ConfigError> {
        visitor.visit_enum(self.text()?.into_deserializer())
    }

    /// A single value counts as a list of one, and an empty string as an empty list.
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ConfigError> {
        let items = match self {
            Self::List(items) => items,
            Self::Text(text) if text.is_empty() => Vec::new(),
            item => vec![item],
        };
        visitor.visit_seq(SeqDeserializer::new(items.into_iter()))
    }

    /// Apart from [`Tables`], the file's only maps are tables of properties.
    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ConfigError> {
        let Self::Table(table) = self else {
            return Err(ConfigError::NotProperties);
        };
        let mut properties = BTreeMap::new();
        for (name, node) in table {
            node.flatten(name, &mut properties)?;
        }
        visitor.visit_map(MapDeserializer::new(properties.into_iter()))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: Names,
        visitor: V,
    ) -> Result<V::Value, ConfigError> {
        let Self::Table(table) = self else {
            return Err(ConfigError::NotATable);
        };
        visitor.visit_map(MapDeserializer::new(table.into_iter()))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        tuple tuple_struct identifier ignored_any
    }
}
