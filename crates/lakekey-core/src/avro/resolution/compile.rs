//! Makes an action for each pair of a writer's type and the reader's.

use std::collections::HashMap;

use super::matching::{Schemas, fields, number};
use super::{Action, Resolution, Source};
use crate::avro::files::encode::encode_default;
use crate::avro::schema::{RecordField, Schema, Type, TypeId};

/// Two schemas could pair each type of one with each of the other.
const MAX_ACTIONS: usize = 200_000;

/// A writer's type and the reader's, or none if the value is passed over.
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
        compiler.refer(writer.root(), Some(reader.root()));
        let mut actions = Vec::new();
        while let Some(&((written, read), field)) = compiler.pairs.get(actions.len()) {
            compiler.field = field;
            actions.push(match compiler.pairs.len() > MAX_ACTIONS {
                true => Action::Fail(format!("the schemas pair over {MAX_ACTIONS} types")),
                false => compiler.action(written, read).unwrap_or_else(Action::Fail),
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
    /// By the number of their actions, each with the field in which it was first met.
    pairs: Vec<(Pair, &'a str)>,
    /// The field in hand, for messages.
    field: &'a str,
}

impl<'a> Compiler<'a> {
    /// The number of a pair's action, which is made later.
    fn refer(&mut self, written: TypeId, read: Option<TypeId>) -> usize {
        *self.numbers.entry((written, read)).or_insert_with(|| {
            self.pairs.push(((written, read), self.field));
            self.pairs.len() - 1
        })
    }

    fn action(&mut self, written: TypeId, read: Option<TypeId>) -> Result<Action, String> {
        let schemas @ Schemas { writer, reader } = self.schemas;
        let own = &writer[written];
        let wanted = read.map_or(own, |id| &reader[id]);
        match (own, wanted, read) {
            (Type::Union(branches), ..) => return Ok(self.union(written, branches, read)),
            (Type::Record { .. }, Type::Record { .. }, _) => return self.record(written, read),
            (_, Type::Union(branches), Some(read)) => {
                let index = schemas.branch_for(written, read, 0);
                let index = index.ok_or_else(|| self.mismatch(written, read))?;
                let action = self.refer(written, Some(branches[index]));
                return Ok(Action::Branch { index, action });
            }
            (.., Some(read)) if !schemas.match_at_top(written, read, 0) => {
                return Err(self.mismatch(written, read));
            }
            _ => {}
        }
        if let Some((from, to)) = number(own).zip(number(wanted)) {
            return Ok(Action::Number { from, to });
        }
        let part = read.and(wanted.parts().first().copied());
        Ok(match own {
            Type::String | Type::Bytes(_) => Action::Sized,
            Type::Array(item) => Action::Array(self.refer(*item, part)),
            Type::Map(value) => Action::Map(self.refer(*value, part)),
            Type::Enum { symbols, .. } => self.symbols(symbols, wanted),
            Type::Fixed { size, .. } => Action::Fixed(*size),
            Type::Boolean => Action::Fixed(1),
            _ => Action::Fixed(0),
        })
    }

    fn union(&mut self, written: TypeId, branches: &[TypeId], read: Option<TypeId>) -> Action {
        let schemas = self.schemas;
        let wanted = read.iter().flat_map(|id| schemas.reader.choices(id));
        let are_namesakes = (branches.iter().zip(wanted.clone()))
            .all(|(own, wanted)| schemas.is_namesake(*own, *wanted));
        // Namesakes find each other anyway, and the whole comparison is costly.
        let keeps_index =
            !are_namesakes && read.is_some_and(|read| schemas.are_equivalent(written, read));
        let branches = match keeps_index {
            true => (branches.iter().zip(wanted))
                .map(|(own, wanted)| self.refer(*own, Some(*wanted)))
                .collect(),
            false => branches.iter().map(|own| self.refer(*own, read)).collect(),
        };
        Action::Union {
            branches,
            keeps_index,
        }
    }

    fn record(&mut self, written: TypeId, read: Option<TypeId>) -> Result<Action, String> {
        let Schemas { writer, reader } = self.schemas;
        let own = fields(&writer[written]);
        let (mut targets, mut sources) = (vec![None::<&RecordField>; own.len()], Vec::new());
        if let Some(read) = read {
            let origins = self.schemas.origins(written, read)?;
            for (origin, field) in origins.into_iter().zip(fields(&reader[read])) {
                if let Some(number) = origin {
                    targets[number] = Some(field);
                    sources.push(Source::Written(number));
                } else if let Some(default) = &field.default {
                    let datum = encode_default(reader, field, default);
                    sources.push(Source::Default(
                        datum.map_err(|why| format!("the default of {why}"))?,
                    ));
                }
            }
        }
        let reads = own.iter().zip(targets).map(|(own, target)| {
            self.field = &target.unwrap_or(own).name;
            self.refer(own.type_id, target.map(|field| field.type_id))
        });
        Ok(Action::Record {
            reads: reads.collect(),
            sources,
        })
    }

    fn symbols(&self, written: &[String], wanted: &Type) -> Action {
        let Type::Enum {
            symbols, default, ..
        } = wanted
        else {
            return Action::Enum(Vec::new());
        };
        let numbers: HashMap<_, _> = symbols.iter().zip(0..).collect();
        let default = default.as_ref().and_then(|symbol| numbers.get(symbol));
        let number =
            |symbol| {
                numbers.get(symbol).or(default).copied().ok_or_else(|| {
                    format!("{} has no symbol {symbol:?}, and no default", self.place())
                })
            };
        Action::Enum(written.iter().map(number).collect())
    }

    fn mismatch(&self, written: TypeId, read: TypeId) -> String {
        let Schemas { writer, reader } = self.schemas;
        let names = reader.choices(&read).iter().map(|id| reader[*id].name());
        format!(
            "{} was written as {}, which cannot be read as {}",
            self.place(),
            writer[written].name(),
            names.take(10).collect::<Vec<_>>().join(" or ")
        )
    }

    fn place(&self) -> String {
        match self.field {
            "" => "the record".into(),
            name => format!("field {name:?}"),
        }
    }
}
