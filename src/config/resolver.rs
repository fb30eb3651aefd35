//! Reads settings whose variables may be unset, and collects what is missing.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::de::Deferred;
use super::expand::label;
use super::file::{File, Properties};
use crate::error::Error;

/// Treats an empty string, which `${VAR:-}` gives, as absent.
pub(super) fn non_empty(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}

/// Reads the settings that one command needs, and collects the missing ones to report them
/// together.
pub(super) struct Resolver<'a> {
    pub file: &'a File,
    pub folder: &'a Path,
    missing: Vec<String>,
}

impl<'a> Resolver<'a> {
    pub(super) fn new(file: &'a File, folder: &'a Path) -> Self {
        Self {
            file,
            folder,
            missing: Vec::new(),
        }
    }

    /// Returns `value`, or an error that lists every missing setting.
    pub(super) fn finish<T>(self, value: Option<T>) -> Result<T, Error> {
        match value {
            Some(value) if self.missing.is_empty() => Ok(value),
            _ => Err(Error::Usage(self.missing.join("\n"))),
        }
    }

    pub(super) fn get<T: Clone>(&mut self, setting: &Deferred<T>) -> Option<T> {
        match setting {
            Deferred::Set(value) => return Some(value.clone()),
            Deferred::Unset(message) if !self.missing.contains(message) => {
                self.missing.push(message.clone());
            }
            Deferred::Unset(_) | Deferred::Absent => {}
        }
        None
    }

    pub(super) fn text(&mut self, setting: &Deferred<String>) -> Option<String> {
        non_empty(self.get(setting))
    }

    pub(super) fn path(&mut self, setting: &Deferred<String>) -> Option<PathBuf> {
        self.text(setting).map(|path| self.folder.join(path))
    }

    fn report_missing(&mut self, path @ [_, key]: [&str; 2], example: &str) {
        let label = label(&path);
        self.missing
            .push(format!("{label} is required, such as {key} = {example}"));
    }

    pub(super) fn required<T: Clone>(
        &mut self,
        setting: &Deferred<T>,
        path: [&str; 2],
        example: &str,
    ) -> Option<T> {
        if matches!(setting, Deferred::Absent) {
            self.report_missing(path, example);
        }
        self.get(setting)
    }

    pub(super) fn required_list<T: Clone>(
        &mut self,
        items: &[Deferred<T>],
        path: [&str; 2],
        example: &str,
    ) -> Option<Vec<T>> {
        if items.is_empty() {
            self.report_missing(path, example);
        }
        let values: Vec<_> = items.iter().filter_map(|item| self.get(item)).collect();
        (!values.is_empty()).then_some(values)
    }

    pub(super) fn properties(&mut self, properties: &Properties) -> BTreeMap<String, String> {
        let resolve = |(name, value): (&String, _)| {
            let mut value: String = self.get(value)?;
            if name.ends_with(".location") && !matches!(value.as_str(), "" | "probe") {
                value = self.folder.join(value).to_string_lossy().into_owned();
            }
            Some((name.clone(), value))
        };
        properties.iter().filter_map(resolve).collect()
    }
}
