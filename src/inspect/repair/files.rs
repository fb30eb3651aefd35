//! Writes the rows that a repair deletes, and the plan for Spark. Both are JSON Lines.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use lakekey_core::audit::table::source::Channel;
use lakekey_core::json::Json;
use serde_json::json;

use super::fix::{Fix, Upsert, WholeCopy};
use super::plan::Plan;
use crate::error::Error;

const PLAN_FORMAT: u32 = 1;

impl Plan {
    /// Saves each row that the events will delete. It never replaces an earlier file.
    pub(crate) fn save_deleted_rows(&self, path: &Path) -> Result<(), Error> {
        write(path, File::create_new(path), |out| {
            for fix in self.by_events() {
                fix.deletes
                    .iter()
                    .try_for_each(|copy| step(out, "delete", fix, copy))?;
            }
            Ok(())
        })
    }

    /// The file that `examples/spark/repair.py` applies.
    pub(crate) fn write_for_spark(&self, path: &Path) -> Result<(), Error> {
        let rules = &self.comparison.input.rules;
        let fixes = || {
            self.fixes
                .iter()
                .filter(|fix| !matches!(fix.channel, Channel::None(_)))
        };
        let header = json!({
            "plan": format!("{:016x}", fastrand::u64(..)),
            "format": PLAN_FORMAT,
            "last_write": self.comparison.table.last_write(),
            "has_global_index": rules.table().is_global(),
            "rewrites_rows": fixes().any(|fix| fix.channel != Channel::Events),
        });
        let mut maker = self.maker();
        let mut upserts = Vec::new();
        for fix in fixes() {
            let written = match &fix.upsert {
                Some(Upsert::Stored(copy)) => Some(copy.clone()),
                _ => maker.observe(fix, |seen| {
                    Some(WholeCopy {
                        path: seen.partition_path?.into(),
                        row: seen.stored_row(rules, fix.offset)?.to_string(),
                    })
                })?,
            };
            // A fix whose row cannot be written must delete nothing either.
            if written.is_some() == fix.upsert.is_some() {
                upserts.push((fix, written));
            }
        }
        write(path, File::create(path), |out| {
            writeln!(out, "{header}")?;
            for (fix, written) in &upserts {
                fix.deletes
                    .iter()
                    .try_for_each(|copy| step(out, "delete", fix, copy))?;
                written
                    .iter()
                    .try_for_each(|copy| step(out, "upsert", fix, copy))?;
            }
            Ok(())
        })
    }
}

fn step(out: &mut dyn Write, action: &str, fix: &Fix, copy: &WholeCopy) -> io::Result<()> {
    let [key, path] = [&fix.record_key, &copy.path].map(|text| Json::String(text.into()));
    let row = &copy.row;
    writeln!(
        out,
        r#"{{"action":"{action}","record_key":{key},"partition_path":{path},"row":{row}}}"#
    )
}

fn write(
    path: &Path,
    file: io::Result<File>,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Error> {
    let written = file.and_then(|file| {
        let mut out = BufWriter::new(file);
        fill(&mut out)?;
        let file = out.into_inner()?;
        match file.metadata()?.is_file() {
            true => file.sync_all(),
            false => Ok(()),
        }
    });
    written.map_err(|error| Error::Failed(format!("cannot write {}: {error}", path.display())))
}
