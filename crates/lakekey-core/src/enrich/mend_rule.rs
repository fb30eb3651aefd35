//! The rules of `[mend.FIELD]`, and what is reported of their use.

use std::ffi::CStr;

use strum::IntoStaticStr;

use crate::java::date_pattern::{Parser, Pattern};
use crate::table::event_time::Unit;

/// Holds a JSON object with the original value of each mended field.
pub const MENDED_HEADER: &CStr = c"lakekey.mended";

/// What a bad value of one field should have been.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct MendRule {
    /// A dotted name within the row.
    pub field: String,
    pub units: Vec<Unit>,
    /// In Joda-Time's patterns, as Hudi's input formats are.
    pub formats: Vec<String>,
    pub from: Option<String>,
    pub value: Option<String>,
}

/// The key of the rule that has mended a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Remedy {
    Units,
    Formats,
    From,
    Value,
}

/// One field of a record that was mended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mend {
    /// The index of the field's rule in the settings.
    pub rule: usize,
    pub remedy: Remedy,
}

/// A rule with its formats compiled.
pub(crate) struct CompiledRule {
    pub rule: MendRule,
    pub formats: Vec<(Pattern, Parser)>,
}

impl MendRule {
    /// The keys that it sets.
    pub fn remedies(&self) -> impl Iterator<Item = Remedy> {
        let keys = [
            (Remedy::Units, !self.units.is_empty()),
            (Remedy::Formats, !self.formats.is_empty()),
            (Remedy::From, self.from.is_some()),
            (Remedy::Value, self.value.is_some()),
        ];
        keys.into_iter()
            .filter_map(|(remedy, is_set)| is_set.then_some(remedy))
    }

    pub(crate) fn compile(&self, now_ms: i64) -> Result<CompiledRule, String> {
        let table = format!("[mend.{}]", self.field);
        if self.remedies().next().is_none() {
            return Err(format!(
                "{table} has no rule; give it units, formats, from or value"
            ));
        }
        if self.from.as_ref() == Some(&self.field) {
            return Err(format!("`from` in {table} must name another field"));
        }
        let compile = |format: &String| {
            let compiled = Pattern::compile(format).and_then(|pattern| {
                let parser = Parser::new(&pattern, now_ms.div_euclid(86_400_000))?;
                Ok((pattern, parser))
            });
            compiled.map_err(|why| format!("`formats` in {table} holds {format:?}: {why}"))
        };
        Ok(CompiledRule {
            formats: self.formats.iter().map(compile).collect::<Result<_, _>>()?,
            rule: self.clone(),
        })
    }
}
