//! A writer's schema, as a graph of types that refer to each other by index.

use std::collections::{HashMap, VecDeque};

use super::json::Json;
use crate::value::Logical;

pub(crate) type TypeId = usize;

#[derive(Debug)]
pub struct Schema {
    pub(super) types: Vec<Type>,
    pub(super) root: TypeId,
    /// The full name of the type that each alias stands for.
    pub(super) aliases: HashMap<String, String>,
    pub(super) is_wholly_encrypted: bool,
    zero_sized: Vec<bool>,
}

#[derive(Debug)]
pub enum Type {
    Null,
    Boolean,
    Int(Annotation),
    Long(Annotation),
    Float,
    Double,
    String,
    Bytes(Annotation),
    Fixed {
        name: String,
        size: usize,
        annotation: Annotation,
    },
    Enum {
        name: String,
        symbols: Vec<String>,
        /// The symbol for those that a writer has and this schema lacks.
        default: Option<String>,
    },
    Record {
        name: String,
        fields: Vec<RecordField>,
    },
    Array(TypeId),
    Map(TypeId),
    /// No branch is itself a union.
    Union(Vec<TypeId>),
}

#[derive(Debug)]
pub struct RecordField {
    pub(crate) name: String,
    pub(crate) aliases: Vec<String>,
    pub(crate) type_id: TypeId,
    /// Unchecked, since registries hold schemas whose defaults do not fit their types.
    pub(crate) default: Option<Json<'static>>,
    pub(crate) connect: Option<Box<Connect>>,
    /// What Confluent's rules choose fields by.
    pub(super) tags: Vec<String>,
    pub(super) is_encrypted: bool,
}

/// What Kafka Connect's converters note on a field's type.
#[derive(Debug)]
pub(crate) struct Connect {
    pub name: Option<String>,
    pub default: Option<Json<'static>>,
}

/// A logical type that is valid where it stands. Time units are given in ticks per second.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Annotation {
    None,
    Date,
    Time { per_second: i64 },
    Timestamp { per_second: i64, local: bool },
    Decimal { precision: u32, scale: u32 },
}

impl Type {
    pub(super) fn logical(&self) -> Logical {
        let (Self::Int(annotation)
        | Self::Long(annotation)
        | Self::Bytes(annotation)
        | Self::Fixed { annotation, .. }) = self
        else {
            return Logical::None;
        };
        match *annotation {
            Annotation::Date => Logical::Date,
            Annotation::Decimal { scale, .. } => Logical::Decimal { scale },
            Annotation::Timestamp { per_second, local } => match (per_second, local) {
                (1_000, false) => Logical::TimestampMillis,
                (1_000, true) => Logical::LocalTimestampMillis,
                (1_000_000, false) => Logical::TimestampMicros,
                (1_000_000, true) => Logical::LocalTimestampMicros,
                _ => Logical::None,
            },
            Annotation::None | Annotation::Time { .. } => Logical::None,
        }
    }

    /// The types that it is directly made of.
    pub(super) fn parts(&self) -> Vec<TypeId> {
        match self {
            Self::Record { fields, .. } => fields.iter().map(|field| field.type_id).collect(),
            Self::Array(part) | Self::Map(part) => vec![*part],
            Self::Union(branches) => branches.clone(),
            _ => Vec::new(),
        }
    }

    /// The full name of a named type, or else the name of its kind: its label in a union.
    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Null => "null",
            Self::Boolean => "boolean",
            Self::Int(_) => "int",
            Self::Long(_) => "long",
            Self::Float => "float",
            Self::Double => "double",
            Self::String => "string",
            Self::Bytes(_) => "bytes",
            Self::Fixed { name, .. } | Self::Enum { name, .. } | Self::Record { name, .. } => name,
            Self::Array(_) => "array",
            Self::Map(_) => "map",
            Self::Union(_) => "union",
        }
    }
}

impl std::ops::Index<TypeId> for Schema {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.types[id]
    }
}

impl Schema {
    pub(super) fn new(types: Vec<Type>, root: TypeId, aliases: HashMap<String, String>) -> Self {
        let zero_sized = mark_outwards(&types, |kind| match kind {
            Type::Null | Type::Fixed { size: 0, .. } => 0,
            Type::Record { fields, .. } => fields.len(),
            _ => usize::MAX,
        });
        Self {
            types,
            root,
            aliases,
            is_wholly_encrypted: false,
            zero_sized,
        }
    }

    pub(crate) fn root(&self) -> TypeId {
        self.root
    }

    /// Whether values of the type take no bytes, so that a walk must not spend time on them.
    pub(super) fn is_zero_sized(&self, id: TypeId) -> bool {
        self.zero_sized[id]
    }

    /// The branches of a union, or else the type itself.
    pub(crate) fn choices<'a>(&'a self, id: &'a TypeId) -> &'a [TypeId] {
        match &self[*id] {
            Type::Union(branches) => branches,
            _ => std::slice::from_ref(id),
        }
    }

    /// The fields of every record that a value of this type can be.
    pub(crate) fn fields_under<'a>(
        &'a self,
        id: &'a TypeId,
    ) -> impl Iterator<Item = &'a RecordField> {
        self.choices(id)
            .iter()
            .flat_map(|&choice| match &self[choice] {
                Type::Record { fields, .. } => fields.as_slice(),
                _ => &[],
            })
    }

    /// Whether this is a change event's envelope, with the row under `before` and `after`.
    pub fn looks_like_debezium(&self) -> bool {
        ["before", "after", "op"].iter().all(|name| {
            self.fields_under(&self.root)
                .any(|field| field.name == *name)
        })
    }

    /// The dotted names of the fields, shallow ones first, as many as a suggestion could use.
    pub fn field_names(&self) -> Vec<String> {
        const MAX_NAMES: usize = 5_000;
        const MAX_STEPS: usize = 6;
        const MAX_NAME_BYTES: usize = 512;

        let mut names = Vec::new();
        let mut parents = VecDeque::from([(String::new(), &self.root, 1)]);
        while let Some((prefix, parent, steps)) = parents.pop_front() {
            for field in self.fields_under(parent).take(MAX_NAMES - names.len()) {
                let short = &field.name[..floor_boundary(&field.name, MAX_NAME_BYTES)];
                let name = format!("{prefix}{short}");
                if steps < MAX_STEPS {
                    parents.push_back((format!("{name}."), &field.type_id, steps + 1));
                }
                names.push(name);
            }
            if names.len() == MAX_NAMES {
                break;
            }
        }
        names
    }
}

fn floor_boundary(text: &str, limit: usize) -> usize {
    (0..=limit.min(text.len()))
        .rfind(|&at| text.is_char_boundary(at))
        .unwrap_or(0)
}

/// Marks each type once as many of its parts are marked as it `needs`. A search from the root
/// would recurse as deep as a chain of named types is long.
pub(super) fn mark_outwards(types: &[Type], needs: impl Fn(&Type) -> usize) -> Vec<bool> {
    let mut holders = vec![Vec::new(); types.len()];
    for (id, kind) in types.iter().enumerate() {
        for part in kind.parts() {
            holders[part].push(id);
        }
    }
    let mut lacking: Vec<_> = types.iter().map(needs).collect();
    let mut marked: Vec<_> = (0..types.len()).filter(|id| lacking[*id] == 0).collect();
    while let Some(id) = marked.pop() {
        for &holder in &holders[id] {
            if lacking[holder] == 1 {
                marked.push(holder);
            }
            lacking[holder] = lacking[holder].saturating_sub(1);
        }
    }
    lacking.into_iter().map(|count| count == 0).collect()
}
