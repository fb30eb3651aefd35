//! Compiles a writer schema and a reader schema into a [`Resolution`].

use std::collections::HashMap;

use super::action::{Action, FieldSource, Resolution};
use super::matching::{Schemas, fields, number};
use crate::avro::from_json::encode_default;
use crate::avro::schema::{RecordField, Schema, Type, TypeId};

/// Without a limit, the count of actions could be the product of the sizes of both schemas.
const MAX_ACTIONS: usize = 200_000;

/// A writer's type and the reader's type, which is `None` if the value is skipped.
type Pair = (TypeId, Option<TypeId>);

impl Resolution {
    pub(crate) fn new(writer: &Schema, reader: &Schema) -> Self {
        let schemas = Schemas { writer, reader };
        let mut compiler = Compiler {
            schemas,
            numbers: HashMap::new(),
            pairs: Vec::new(),
            field: "",
        };
        compiler.action_for(writer.root(), Some(reader.root()));
        let mut actions = Vec::new();
        while let Some(&((written, read), field)) = compiler.pairs.get(actions.len()) {
            compiler.field = field;
            actions.push(if compiler.pairs.len() > MAX_ACTIONS {
                Action::Fail(format!("the schemas pair over {MAX_ACTIONS} types"))
            } else {
                compiler.action(written, read).unwrap_or_else(Action::Fail)
            });
        }
        Self {
            actions,
            is_identity: schemas.are_equivalent(writer.root(), reader.root()),
        }
    }
}

struct Compiler<'a> {
    schemas: Schemas<'a>,
    numbers: HashMap<Pair, usize>,
    /// The pairs by the index of their action, each with the field in which it first occurred.
    pairs: Vec<(Pair, &'a str)>,
    /// The current field, for messages.
    field: &'a str,
}

impl<'a> Compiler<'a> {
    /// The index of a pair's action. A new pair is queued, and its action is compiled later.
    fn action_for(&mut self, written: TypeId, read: Option<TypeId>) -> usize {
        *self.numbers.entry((written, read)).or_insert_with(|| {
            self.pairs.push(((written, read), self.field));
            self.pairs.len() - 1
        })
    }

    fn action(&mut self, written: TypeId, read: Option<TypeId>) -> Result<Action, String> {
        let schemas @ Schemas { writer, reader } = self.schemas;
        let writer_type = &writer[written];
        let reader_type = read.map_or(writer_type, |id| &reader[id]);
        match (writer_type, reader_type, read) {
            (Type::Union(branches), ..) => return Ok(self.union(written, branches, read)),
            (Type::Record { .. }, Type::Record { .. }, _) => return self.record(written, read),
            (_, Type::Union(branches), Some(read)) => {
                let index = schemas.branch_for(written, read, 0);
                let index = index.ok_or_else(|| self.mismatch(written, read))?;
                let action = self.action_for(written, Some(branches[index]));
                return Ok(Action::Branch { index, action });
            }
            (.., Some(read)) if !schemas.match_at_top(written, read, 0) => {
                return Err(self.mismatch(written, read));
            }
            _ => {}
        }
        if let Some((from, to)) = number(writer_type).zip(number(reader_type)) {
            return Ok(Action::Number { from, to });
        }
        let part = read.and(reader_type.parts().first().copied());
        Ok(match writer_type {
            Type::String | Type::Bytes(_) => Action::Sized,
            Type::Array(item) => Action::Array(self.action_for(*item, part)),
            Type::Map(value) => Action::Map(self.action_for(*value, part)),
            Type::Enum { symbols, .. } => self.symbols(symbols, reader_type),
            Type::Fixed { size, .. } => Action::Fixed(*size),
            Type::Boolean => Action::Fixed(1),
            _ => Action::Fixed(0),
        })
    }

    fn union(&mut self, written: TypeId, branches: &[TypeId], read: Option<TypeId>) -> Action {
        let schemas = self.schemas;
        let reader_branches = read.iter().flat_map(|id| schemas.reader.choices(id));
        let have_same_names = branches
            .iter()
            .zip(reader_branches.clone())
            .all(|(writer_type, reader_type)| schemas.has_same_name(*writer_type, *reader_type));
        // Branches with equal names are matched by name anyway, which spares the costly comparison.
        let keeps_index =
            !have_same_names && read.is_some_and(|read| schemas.are_equivalent(written, read));
        let branches = if keeps_index {
            branches
                .iter()
                .zip(reader_branches)
                .map(|(writer_type, reader_type)| self.action_for(*writer_type, Some(*reader_type)))
                .collect()
        } else {
            branches
                .iter()
                .map(|writer_type| self.action_for(*writer_type, read))
                .collect()
        };
        Action::Union {
            branches,
            keeps_index,
        }
    }

    fn record(&mut self, written: TypeId, read: Option<TypeId>) -> Result<Action, String> {
        let Schemas { writer, reader } = self.schemas;
        let writer_fields = fields(&writer[written]);
        let mut targets = vec![None::<&RecordField>; writer_fields.len()];
        let mut sources = Vec::new();
        if let Some(read) = read {
            let writer_positions = self.schemas.writer_positions(written, read)?;
            for (position, field) in writer_positions.into_iter().zip(fields(&reader[read])) {
                if let Some(number) = position {
                    targets[number] = Some(field);
                    sources.push(FieldSource::Written(number));
                } else if let Some(default) = &field.default {
                    let datum = encode_default(reader, field, default);
                    sources.push(FieldSource::Default(
                        datum.map_err(|why| format!("the default of {why}"))?,
                    ));
                }
            }
        }
        let reads = writer_fields
            .iter()
            .zip(targets)
            .map(|(writer_field, target)| {
                self.field = &target.unwrap_or(writer_field).name;
                self.action_for(writer_field.type_id, target.map(|field| field.type_id))
            });
        Ok(Action::Record {
            reads: reads.collect(),
            sources,
        })
    }

    fn symbols(&self, written: &[String], reader_type: &Type) -> Action {
        let Type::Enum {
            symbols, default, ..
        } = reader_type
        else {
            return Action::Enum(Vec::new());
        };
        let numbers: HashMap<_, _> = symbols.iter().zip(0..).collect();
        let default = default.as_ref().and_then(|symbol| numbers.get(symbol));
        let number = |symbol| {
            numbers.get(symbol).or(default).copied().ok_or_else(|| {
                format!(
                    "{} has no symbol {symbol:?}, and no default",
                    self.describe_field()
                )
            })
        };
        Action::Enum(written.iter().map(number).collect())
    }

    fn mismatch(&self, written: TypeId, read: TypeId) -> String {
        let Schemas { writer, reader } = self.schemas;
        let names = reader.choices(&read).iter().map(|id| reader[*id].name());
        format!(
            "{} was written as {}, which cannot be read as {}",
            self.describe_field(),
            writer[written].name(),
            names.take(10).collect::<Vec<_>>().join(" or ")
        )
    }

    fn describe_field(&self) -> String {
        match self.field {
            "" => "the record".into(),
            name => format!("field {name:?}"),
        }
    }
}
