//! A writer's schema, as a graph of types that refer to each other by index.

use std::collections::{HashMap, VecDeque};

use crate::json::Json;
use crate::value::Logical;

pub(crate) type TypeId = usize;

#[derive(Debug)]
pub struct Schema {
    pub(super) types: Vec<Type>,
    pub(super) root: TypeId,
    /// Maps each alias to the full name of its type.
    pub(super) aliases: HashMap<String, String>,
    pub(super) is_wholly_encrypted: bool,
    zero_sized: Vec<bool>,
}

#[derive(Debug, Clone)]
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
        /// The symbol that replaces a writer's symbol which this schema lacks.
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

#[derive(Debug, Clone)]
pub struct RecordField {
    pub(crate) name: String,
    pub(crate) aliases: Vec<String>,
    pub(crate) type_id: TypeId,
    /// Unchecked, since registries hold schemas whose defaults do not fit their types.
    pub(crate) default: Option<Json<'static>>,
    pub(crate) connect: Option<Box<Connect>>,
    /// The field's `confluent:tags`, by which encryption rules select fields.
    pub(super) tags: Vec<String>,
    pub(super) is_encrypted: bool,
    /// Whether it was given an SQL type in place of the source's.
    pub(crate) is_retyped: bool,
}

/// The attributes that Kafka Connect's converters put on a field's type, or on its array's items.
#[derive(Debug, Clone)]
pub(crate) struct Connect {
    pub name: Option<String>,
    pub default: Option<Json<'static>>,
}

/// A logical type that is valid for its underlying type. Time units are in ticks per second.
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

    /// The types directly inside this one.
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
        let zero_sized = propagate_marks(&types, |kind| match kind {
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

    /// Every type, at the index that is its id.
    pub(crate) fn types(&self) -> &[Type] {
        &self.types
    }

    pub(crate) fn root(&self) -> TypeId {
        self.root
    }

    /// Whether values of the type take no bytes. A walk must not loop over such values.
    pub(crate) fn is_zero_sized(&self, id: TypeId) -> bool {
        self.zero_sized[id]
    }

    /// The branches of a union, or else the type itself.
    pub(crate) fn choices<'a>(&'a self, id: &'a TypeId) -> &'a [TypeId] {
        match &self[*id] {
            Type::Union(branches) => branches,
            _ => std::slice::from_ref(id),
        }
    }

    pub(super) fn non_null_types(&self, id: &TypeId) -> Vec<&Type> {
        let choices = self.choices(id).iter().map(|&choice| &self[choice]);
        choices.filter(|kind| !matches!(kind, Type::Null)).collect()
    }

    /// The index of the null branch, if the type is a union that has one.
    pub(crate) fn null_branch(&self, id: TypeId) -> Option<usize> {
        let Type::Union(branches) = &self[id] else {
            return None;
        };
        branches
            .iter()
            .position(|branch| matches!(self[*branch], Type::Null))
    }

    /// The fields of every record that a value of this type can be.
    pub(crate) fn fields_in(&self, id: TypeId) -> impl Iterator<Item = &RecordField> {
        let branches = match &self[id] {
            Type::Union(branches) => branches.as_slice(),
            _ => &[],
        };
        let choices = branches.iter().copied().chain([id]);
        choices.flat_map(|choice| match &self[choice] {
            Type::Record { fields, .. } => fields.as_slice(),
            _ => &[],
        })
    }

    /// Whether this is a change event's envelope, with the row under `before` and `after`.
    pub fn looks_like_debezium(&self) -> bool {
        ["before", "after", "op"]
            .iter()
            .all(|name| self.fields_in(self.root).any(|field| field.name == *name))
    }

    /// Whether it is an envelope, or a row that Debezium's transform took out of one.
    pub fn is_from_debezium(&self) -> bool {
        let is_added = |field: &RecordField| matches!(&*field.name, "__deleted" | "__op");
        self.looks_like_debezium()
            || self[self.root].name().ends_with(".Value")
            || self.fields_in(self.root).any(is_added)
    }

    /// The dotted names of the fields, shallow ones first, for spelling suggestions. The list is
    /// capped.
    pub fn field_names(&self) -> Vec<String> {
        const MAX_NAMES: usize = 5_000;
        const MAX_STEPS: usize = 6;
        const MAX_NAME_BYTES: usize = 512;

        let mut names = Vec::new();
        let mut parents = VecDeque::from([(String::new(), self.root, 1)]);
        while let Some((prefix, parent, steps)) = parents.pop_front() {
            for field in self.fields_in(parent).take(MAX_NAMES - names.len()) {
                let short = &field.name[..field.name.floor_char_boundary(MAX_NAME_BYTES)];
                let name = format!("{prefix}{short}");
                if steps < MAX_STEPS {
                    parents.push_back((format!("{name}."), field.type_id, steps + 1));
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

/// Marks a type when the number of its marked parts reaches `needs(type)`, starting with the types
/// that need none. This avoids recursion, which a long chain of named types would make too deep.
pub(super) fn propagate_marks(types: &[Type], needs: impl Fn(&Type) -> usize) -> Vec<bool> {
    let mut containers = vec![Vec::new(); types.len()];
    for (id, kind) in types.iter().enumerate() {
        for part in kind.parts() {
            containers[part].push(id);
        }
    }
    let mut lacking: Vec<_> = types.iter().map(needs).collect();
    let mut marked: Vec<_> = (0..types.len()).filter(|id| lacking[*id] == 0).collect();
    while let Some(id) = marked.pop() {
        for &holder in &containers[id] {
            if lacking[holder] == 1 {
                marked.push(holder);
            }
            lacking[holder] = lacking[holder].saturating_sub(1);
        }
    }
    lacking.into_iter().map(|count| count == 0).collect()
}

impl Schema {
    /// About how much memory the schema occupies.
    pub fn bytes(&self) -> usize {
        /// The allocator's rounding, and room for a short name.
        const ALLOCATION: usize = 16;
        let text = |text: &String| size_of::<String>() + ALLOCATION + text.len();
        let field = |field: &RecordField| {
            let names = field.aliases.iter().chain(&field.tags).chain([&field.name]);
            let connect = field.connect.iter().flat_map(|connect| &connect.default);
            let defaults = field.default.iter().chain(connect);
            // A parsed value takes many times its text.
            let defaults = defaults.map(|value| match value {
                Json::Array(_) | Json::Object(_) => 16 * value.to_string().len(),
                _ => value.to_string().len(),
            });
            let boxed = field
                .connect
                .as_ref()
                .map_or(0, |_| 2 * size_of::<Connect>());
            names.map(text).chain(defaults).sum::<usize>() + boxed
        };
        let owned = |kind: &Type| match kind {
            Type::Fixed { name, .. } => text(name),
            Type::Enum { name, symbols, .. } => symbols.iter().chain([name]).map(text).sum(),
            Type::Record { name, fields } => {
                let own: usize = fields.iter().map(field).sum();
                text(name) + fields.capacity() * size_of::<RecordField>() + own
            }
            Type::Union(branches) => ALLOCATION + branches.capacity() * size_of::<TypeId>(),
            _ => 0,
        };
        let aliases = self
            .aliases
            .iter()
            .map(|(alias, name)| text(alias) + text(name));
        let all: usize = self.types.iter().map(owned).chain(aliases).sum();
        size_of::<Self>() + self.types.capacity() * size_of::<Type>() + all
    }
}
