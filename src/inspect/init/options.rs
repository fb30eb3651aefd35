//! Sets a draft's write options.

use super::draft::{ConfigDraft, quoted};

const WRITE: &str = "hoodie.datasource.write";

pub(super) fn key_by_offset(draft: &mut ConfigDraft) {
    draft.set(
        "hudi",
        "surrogate_key",
        quoted("kafka-offset"),
        "The records have no key, so each is a row.",
    );
    set_option(draft, "keygenerator.type", "NON_PARTITION", "");
}

pub(super) fn set_option(draft: &mut ConfigDraft, name: &str, value: &str, comment: &str) {
    draft.set(
        "hudi.options",
        &format!("{WRITE}.{name}"),
        quoted(value),
        comment,
    );
}
