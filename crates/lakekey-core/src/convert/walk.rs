//! Writes the datum of a JSON event in one pass.
//!
//! Each member that the schema declares is checked against its type, because one value that the
//! writer's converter throws on fails a whole batch. Any other member is skipped.

use jiter::{Jiter, Peek};

use super::connect::MAP_ENTRY;
use super::converter::{Converter, Dialect};
use super::error::{ConvertError, ErrorKind, MAX_DEPTH};
use super::remarks::Context;
use super::scalars::{self, Fate, Token};
use super::types::{JsonTypes, Members};
use super::workspace::{Demands, Workspace};
use crate::avro::schema::{Annotation, Type, TypeId};
use crate::avro::wire::{put_long, put_sized};

type Result<T = ()> = std::result::Result<T, Box<ConvertError>>;

/// The branches of every field's union, as Avro encodes them.
const NULL: u8 = 0;
const PRESENT: u8 = 2;
/// The span of a field whose member has not been met.
const UNSEEN: (u32, u32) = (0, 0);

impl JsonTypes {
    /// Fills `work` from `text`, which is one JSON object.
    pub(crate) fn convert(
        &self,
        text: &[u8],
        dialect: &Dialect,
        demands: &Demands,
        work: &mut Workspace,
    ) -> Result {
        work.datum.clear();
        work.path.clear();
        work.spans.clear();
        work.unreadable.clear();
        work.images = [0..text.len(), 0..0];
        work.has_unknown_member = false;
        work.missing = None;
        work.dispute = None;
        let mut walk = Walk {
            parser: Jiter::with_tape(text, std::mem::take(&mut work.tape)),
            context: Context {
                types: self,
                dialect,
                demands,
            },
            work,
        };
        let result = walk.root();
        work.tape = walk.parser.into_tape();
        result
    }
}

struct Walk<'a> {
    parser: Jiter<'a>,
    context: Context<'a>,
    work: &'a mut Workspace,
}

impl Walk<'_> {
    fn root(&mut self) -> Result {
        let peek = self.parser.peek()?;
        let start = self.parser.current_index();
        if peek != Peek::Object {
            self.parser.known_skip(peek)?;
            self.parser.finish()?;
            let message = "the value is JSON, but not an object";
            return Err(ConvertError::new(ErrorKind::Malformed, message, start));
        }
        self.record(self.context.types.schema.root(), 0)?;
        Ok(self.parser.finish()?)
    }

    /// Members usually come in the schema's order, and are then written where they belong.
    fn record(&mut self, id: TypeId, depth: usize) -> Result {
        let members = &self.context.types.records[id];
        let base = self.work.spans.len();
        let start = self.work.datum.len();
        self.work.spans.resize(base + members.list.len(), UNSEEN);
        let mut written = 0;
        let mut expected = 0;
        let mut present = 0;
        let mut is_in_order = true;
        let mut key = self.parser.known_object()?;
        while let Some(name) = key {
            let index = match members.list.get(expected) {
                Some(member) if member.name == name => Some(expected),
                _ => members.by_name.get(name).copied(),
            };
            let Some(index) = index else {
                let clash = self.context.unknown_member(id, name, self.work);
                clash.map_err(|why| {
                    ConvertError::new(ErrorKind::BadValue, why, self.parser.current_index())
                })?;
                self.parser.next_skip()?;
                key = self.parser.next_key()?;
                continue;
            };
            self.work.path.push((id, index));
            if index < written {
                is_in_order = false;
                if self.work.spans[base + index] != UNSEEN {
                    self.context
                        .repeated_member(self.work, self.parser.current_index())?;
                }
            } else {
                let datum = &mut self.work.datum;
                datum.resize(datum.len() + index - written, NULL);
                written = index + 1;
            }
            expected = index + 1;
            let from = self.work.datum.len();
            present += usize::from(self.member(members.list[index].kind, depth)?);
            self.work.spans[base + index] = (from as u32, self.work.datum.len() as u32);
            self.work.path.pop();
            key = self.parser.next_key()?;
        }
        if present != members.list.len() || !is_in_order {
            self.note_missing(id, members, base);
        }
        let Workspace { datum, spans, .. } = &mut *self.work;
        if is_in_order {
            datum.resize(datum.len() + members.list.len() - written, NULL);
        } else {
            sort_fields(datum, start, &spans[base..]);
        }
        spans.truncate(base);
        Ok(())
    }

    /// Writes a field's value. Returns whether it is anything but null.
    #[inline]
    fn member(&mut self, kind: TypeId, depth: usize) -> Result<bool> {
        let peek = self.parser.peek()?;
        if peek == Peek::Null {
            self.parser.known_null()?;
            self.work.datum.push(NULL);
            return Ok(false);
        }
        let at = self.parser.current_index();
        let from = self.work.datum.len();
        self.work.datum.push(PRESENT);
        let Workspace { path, spans, .. } = &*self.work;
        let restart = self
            .context
            .demands
            .is_lenient
            .then(|| (self.parser.clone(), path.len(), spans.len()));
        if let Err(error) = self.value(kind, peek, depth + 1) {
            match restart {
                _ if error.kind == ErrorKind::Malformed => return Err(error),
                // A value that is one token has been read to its end.
                _ if error.at == at => {}
                None => return Err(error),
                Some((parser, path, spans)) => {
                    self.parser = parser;
                    self.parser.known_skip(peek)?;
                    self.work.path.truncate(path);
                    self.work.spans.truncate(spans);
                }
            }
            self.context.excuse(error, self.work)?;
            self.work.datum.truncate(from);
            self.work.datum.push(NULL);
            return Ok(false);
        }
        if depth == 0 && self.context.demands.is_envelope {
            self.context
                .note_image(at..self.parser.current_index(), self.work);
        }
        Ok(true)
    }

    fn note_missing(&mut self, id: TypeId, members: &Members, base: usize) {
        let Workspace { datum, spans, .. } = &*self.work;
        let is_null = |span: (u32, u32)| span == UNSEEN || datum[span.0 as usize] == NULL;
        let mut fields = members.list.iter().zip(&spans[base..]);
        if let Some(index) = fields.position(|(member, span)| member.is_required && is_null(*span))
        {
            self.context.missing_member((id, index), self.work);
        }
    }

    #[inline]
    fn value(&mut self, id: TypeId, peek: Peek, depth: usize) -> Result {
        let kind = &self.context.types.schema[id];
        let at = self.parser.current_index();
        let out = &mut self.work.datum;
        let token = match (kind, peek) {
            (Type::String, Peek::String) => {
                put_sized(out, self.parser.known_str()?.as_bytes());
                return Ok(());
            }
            (Type::Record { .. } | Type::Map(_), Peek::Object)
            | (Type::Array(_), Peek::Array)
            | (Type::Union(_), _) => {
                return self.container(id, peek, depth);
            }
            (Type::Record { name, .. }, Peek::Array) if name.contains(MAP_ENTRY) => {
                return self.container(id, peek, depth);
            }
            (_, Peek::String) => Token::Text(self.parser.known_str()?),
            (_, Peek::True | Peek::False) => Token::Boolean(self.parser.known_bool(peek)?),
            _ if peek.is_num() => {
                let digits = self.parser.known_number_bytes(peek)?;
                if let Some(number) = small_integer(digits, kind, self.context.dialect) {
                    put_long(out, number);
                    return Ok(());
                }
                Token::Number(str::from_utf8(digits).unwrap_or_default())
            }
            _ => {
                self.parser.known_skip(peek)?;
                Token::Nested(self.parser.slice_to_current(at))
            }
        };
        let fate = match peek {
            Peek::Null => None,
            _ => scalars::put(kind, token, self.context.dialect, out),
        };
        match fate {
            Some(Fate::Kept) => Ok(()),
            _ => self
                .context
                .mishap(fate, kind, self.parser.slice_to_current(at), at, self.work),
        }
    }

    #[inline(never)]
    fn container(&mut self, id: TypeId, peek: Peek, depth: usize) -> Result {
        if depth > MAX_DEPTH {
            return Err(ConvertError::too_deep(self.parser.current_index()));
        }
        let schema = &self.context.types.schema;
        match &schema[id] {
            Type::Record { .. } if peek == Peek::Array => self.pair(id, depth),
            Type::Array(item) => {
                let mut next = self.parser.known_array()?;
                let start = self.work.datum.len();
                let mut count = 0;
                while let Some(peek) = next {
                    self.work.datum.extend((count == 0).then_some(0));
                    self.value(*item, peek, depth + 1)?;
                    count += 1;
                    next = self.parser.array_step()?;
                }
                close_block(&mut self.work.datum, start, count);
                Ok(())
            }
            Type::Map(item) => {
                let mut next = self.parser.known_object()?;
                let start = self.work.datum.len();
                let mut count = 0;
                while let Some(name) = next {
                    self.work.datum.extend((count == 0).then_some(0));
                    put_sized(&mut self.work.datum, name.as_bytes());
                    let peek = self.parser.peek()?;
                    self.value(*item, peek, depth + 1)?;
                    count += 1;
                    next = self.parser.next_key()?;
                }
                close_block(&mut self.work.datum, start, count);
                Ok(())
            }
            Type::Union(branches) => {
                let is_null = |id: &TypeId| matches!(schema[*id], Type::Null);
                let index = branches
                    .iter()
                    .position(|id| is_null(id) == (peek == Peek::Null));
                put_long(&mut self.work.datum, index.unwrap_or(0) as i64);
                match (index, peek) {
                    (Some(_), Peek::Null) => Ok(self.parser.known_null()?),
                    _ => self.value(branches[index.unwrap_or(0)], peek, depth),
                }
            }
            _ => self.record(id, depth),
        }
    }

    /// Connect writes each entry of a map whose keys are not text as an array of two.
    fn pair(&mut self, id: TypeId, depth: usize) -> Result {
        let mut next = self.parser.known_array()?;
        let members = &self.context.types.records[id].list;
        let mut count = 0;
        while let Some((member, _)) = members.get(count).zip(next) {
            self.member(member.kind, depth)?;
            count += 1;
            next = self.parser.array_step()?;
        }
        if count < members.len() || next.is_some() {
            let message = "an entry of a map is not a pair of a key and a value";
            return Err(ConvertError::new(
                ErrorKind::Malformed,
                message,
                self.parser.current_index(),
            ));
        }
        Ok(())
    }
}

/// The usual whole number, which every converter reads alike.
#[inline]
fn small_integer(text: &[u8], kind: &Type, dialect: &Dialect) -> Option<i64> {
    let (annotation, max_digits) = match kind {
        Type::Long(annotation) => (annotation, 18),
        Type::Int(annotation) => (annotation, 9),
        _ => return None,
    };
    if text.len() > max_digits
        || *annotation != Annotation::None && dialect.converter == Converter::Spark
    {
        return None;
    }
    text.iter().try_fold(0, |number, digit| {
        digit
            .is_ascii_digit()
            .then(|| number * 10 + i64::from(digit - b'0'))
    })
}

/// Ends an array or a map. If it has items, they follow one byte at `start` that is for their count.
#[inline]
fn close_block(datum: &mut Vec<u8>, start: usize, count: i64) {
    if count >= 64 {
        let end = datum.len();
        put_long(datum, count);
        let width = datum.len() - end;
        datum[start..].rotate_right(width);
        datum.remove(start + width);
    } else if count > 0 {
        datum[start] = count as u8 * 2;
    }
    datum.push(0);
}

/// Puts the fields of the record that begins at `start` in the schema's order.
fn sort_fields(datum: &mut Vec<u8>, start: usize, spans: &[(u32, u32)]) {
    let end = datum.len();
    for &span in spans {
        match span {
            UNSEEN => datum.push(NULL),
            (from, to) => datum.extend_from_within(from as usize..to as usize),
        }
    }
    datum.drain(start..end);
}
