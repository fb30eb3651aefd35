//! What a walk does about a member that is unknown, missing, repeated or of the wrong type.

use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use foldhash::fast::FixedState;

use super::converter::Dialect;
use super::error::{ConvertError, ErrorKind};
use super::scalars::{self, Fate};
use super::types::JsonTypes;
use super::workspace::{Demands, Workspace};
use crate::avro::schema::{Type, TypeId};
use crate::text::printable;

/// A producer that makes up member names must not fill the memory or the log.
const MAX_REMARKS: usize = 200;

#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub types: &'a JsonTypes,
    pub dialect: &'a Dialect,
    pub demands: &'a Demands,
}

type Path = [(TypeId, usize)];

impl<'a> Context<'a> {
    fn name(self, &(record, field): &(TypeId, usize)) -> &'a str {
        &self.types.records[record].list[field].name
    }

    fn dotted(self, path: &Path) -> String {
        Vec::from_iter(path.iter().map(|step| self.name(step))).join(".")
    }

    /// The part of `path` that is inside the row. `None` for a member of the envelope.
    fn in_row(self, path: &Path) -> Option<&Path> {
        if !self.demands.is_envelope {
            return Some(path);
        }
        let (first, rest) = path.split_first()?;
        matches!(self.name(first), "before" | "after").then_some(rest)
    }

    /// Whether `path` is one of `members`, or leads to one.
    fn is_among(self, path: &Path, members: &[Vec<String>]) -> bool {
        self.in_row(path).is_some_and(|path| {
            members.iter().any(|steps| {
                path.len() <= steps.len() && path.iter().zip(steps).all(|(a, b)| self.name(a) == b)
            })
        })
    }

    fn leads_to_record(self, path: &Path) -> bool {
        path.last().is_some_and(|&(record, field)| {
            matches!(
                self.types.schema[self.types.records[record].list[field].kind],
                Type::Record { .. }
            )
        })
    }

    fn is_wanted(self, path: &Path) -> bool {
        let is_operation =
            matches!(path, [only] if self.demands.is_envelope && self.name(only) == "op");
        is_operation || self.is_among(path, &self.demands.wanted)
    }

    fn remark(self, about: impl Hash, work: &mut Workspace, text: impl FnOnce(&Path) -> String) {
        let hash = FixedState::default().hash_one((self.types.id, about));
        if work.remarked.len() < MAX_REMARKS && work.remarked.insert(hash) {
            let remark = text(self.in_row(&work.path).unwrap_or(&work.path));
            work.remarks.push(remark);
        }
    }

    /// Notes the place of the envelope's member that was just read, if it is an image of the row.
    #[inline]
    pub(super) fn note_image(self, place: Range<usize>, work: &mut Workspace) {
        match work.path.first().map(|step| self.name(step)) {
            Some("after") => work.images[0] = place,
            Some("before") => work.images[1] = place,
            _ => {}
        }
    }

    pub(super) fn unknown_member(
        self,
        record: TypeId,
        name: &str,
        work: &mut Workspace,
    ) -> Result<(), String> {
        let Some(parents) = self.in_row(&work.path) else {
            return Ok(());
        };
        if parents.is_empty() && self.demands.reserved.iter().any(|own| own == name) {
            return Err(format!(
                "the row has a member {name:?} that its schema lacks, and a keyed row adds one of \
                 that name"
            ));
        }
        work.has_unknown_member = true;
        self.remark((record, name), work, |parents| {
            let dot = if parents.is_empty() { "" } else { "." };
            let name = printable(&format!("{}{dot}{name}", self.dotted(parents)), 200);
            format!("the schema lacks the member \"{name}\", so the writer drops it")
        });
        Ok(())
    }

    #[cold]
    pub(super) fn repeated_member(
        self,
        work: &Workspace,
        at: usize,
    ) -> Result<(), Box<ConvertError>> {
        if !self.is_wanted(&work.path) {
            return Ok(());
        }
        let name = self.dotted(&work.path);
        let message =
            format!("the member {name:?} is repeated, so the key or the path is in doubt");
        Err(ConvertError::new(ErrorKind::Malformed, message, at))
    }

    #[cold]
    pub(super) fn missing_member(self, field: (TypeId, usize), work: &mut Workspace) {
        if self.dialect.converter.is_hudi()
            && work.missing.is_none()
            && self.in_row(&work.path).is_some()
        {
            work.missing = Some(self.dotted(&[&work.path[..], &[field]].concat()));
        }
    }

    /// Deals with the value `text`, which the writer does not store as it is.
    #[cold]
    pub(super) fn mishap(
        self,
        fate: Option<Fate>,
        kind: &Type,
        text: &[u8],
        at: usize,
        work: &mut Workspace,
    ) -> Result<(), Box<ConvertError>> {
        let converter = self.dialect.converter.name();
        let is_wanted = self.is_wanted(&work.path);
        let subject = |path: &Path| {
            let value = printable(&String::from_utf8_lossy(&text[..text.len().min(240)]), 60);
            format!("the member {:?} is {value}", self.dotted(path))
        };
        let harm = match fate {
            None => {
                let kind = scalars::describe(kind);
                let message = format!(
                    "{}, which {converter} cannot read as {kind}",
                    subject(&work.path)
                );
                return Err(ConvertError::new(ErrorKind::BadValue, message, at));
            }
            Some(Fate::Unknown(_)) if is_wanted => {
                let message = format!(
                    "{}, and lakekey does not reproduce what {converter} makes of that in a key or a path",
                    subject(&work.path)
                );
                return Err(ConvertError::new(ErrorKind::Unsupported, message, at));
            }
            Some(Fate::Kept | Fate::Unknown(None)) => return Ok(()),
            Some(Fate::Garbled(harm) | Fate::Disputed(harm) | Fate::Unknown(Some(harm))) => harm,
        };
        if is_wanted && matches!(fate, Some(Fate::Disputed(_))) {
            work.dispute = Some(subject(&work.path));
        }
        self.remark((work.path.last().copied(), harm), work, |path| {
            format!("{}, and {converter} {harm}", subject(path))
        });
        Ok(())
    }

    /// Passes on the error for a member's value, unless the member may read as null.
    #[cold]
    pub(super) fn excuse(
        self,
        error: Box<ConvertError>,
        work: &mut Workspace,
    ) -> Result<(), Box<ConvertError>> {
        let path = &work.path;
        if self.is_among(path, &self.demands.mendable) && !self.leads_to_record(path) {
            let steps = path.iter().map(|step| self.name(step).into()).collect();
            work.unreadable.push((steps, error));
            return Ok(());
        }
        // The members of `source` differ from one connector to the next.
        let is_spared = self.demands.is_lenient || self.in_row(path).is_none();
        match is_spared && !self.is_wanted(path) {
            true => Ok(()),
            false => Err(error),
        }
    }
}
