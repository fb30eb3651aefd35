//! Finds the payload and the types of a JSON value, and converts it.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::Arc;

use lru::LruCache;

use super::rules::JsonRules;
use crate::convert::{
    ConvertError, ErrorKind, JsonTypes, Workspace, Wrapper, check_size, without_bom,
};
use crate::enrich::rejection::{Reason, Rejection};

const MAX_SCHEMAS: NonZeroUsize = NonZeroUsize::new(256).unwrap();

/// One thread's cache of embedded schemas, and its buffers.
pub(crate) struct JsonReader {
    /// By the text that they were made from.
    compiled: LruCache<Box<[u8]>, Result<Arc<JsonTypes>, String>>,
    /// The embedded schema of the latest value that had one.
    pub latest: Option<(Box<[u8]>, Arc<JsonTypes>)>,
    pub work: Workspace,
}

impl Default for JsonReader {
    fn default() -> Self {
        Self {
            compiled: LruCache::sparse(MAX_SCHEMAS),
            latest: None,
            work: Workspace::default(),
        }
    }
}

/// A value whose wrapper, if any, has been opened.
pub(crate) struct Opened<'a> {
    pub text: &'a [u8],
    pub payload: Range<usize>,
    /// Whether its types are [`JsonReader::latest`].
    pub is_embedded: bool,
}

impl Opened<'_> {
    #[inline]
    pub(crate) fn payload(&self) -> &[u8] {
        &self.text[self.payload.clone()]
    }

    /// Connect writes `null`, and no tombstone, for a null value that has a schema.
    #[inline]
    pub(crate) fn is_null(&self) -> bool {
        self.payload().trim_ascii() == b"null"
    }

    #[cold]
    pub(crate) fn reject(&self, error: &ConvertError) -> Rejection {
        let reason = match (error.kind, self.text) {
            (_, [0, _, _, _, _, b'{', ..]) => {
                let why =
                    "the value starts with a registry's schema id, and JSON is read only bare";
                return Rejection::new(Reason::BadFraming, why);
            }
            (_, [0 | 3, ..]) => {
                let why = "the value looks like framed Avro, and [input] format is \"json\"";
                return Rejection::new(Reason::BadFraming, why);
            }
            (_, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) => {
                return Rejection::new(
                    Reason::DecodeError,
                    "the value is UTF-16, and JSON must be UTF-8",
                );
            }
            (ErrorKind::Malformed, _) => Reason::DecodeError,
            (ErrorKind::BadValue, _) => Reason::BadValue,
            (ErrorKind::Unsupported, _) => Reason::UnsupportedType,
        };
        Rejection::new(reason, error.describe(self.text, self.payload.start))
    }
}

impl JsonReader {
    #[inline]
    pub(crate) fn open<'a>(
        &mut self,
        rules: &JsonRules,
        value: &'a [u8],
    ) -> Result<Opened<'a>, Rejection> {
        let text = without_bom(value);
        if text.is_empty() {
            let why = "the value is empty (zero bytes, which is not a tombstone)";
            return Err(Rejection::new(Reason::EmptyValue, why));
        }
        check_size(text).map_err(|why| Rejection::new(Reason::DecodeError, why))?;
        let opened = |payload, is_embedded| {
            Ok(Opened {
                text,
                payload,
                is_embedded,
            })
        };
        if let Some((schema, _)) = &self.latest
            && let Some(payload) = Wrapper::payload_after(schema, text)
        {
            return opened(payload, true);
        }
        match Wrapper::open(text).filter(|_| {
            !rules
                .types
                .as_ref()
                .is_some_and(|row| row.has_wrapper_names())
        }) {
            None => opened(0..text.len(), false),
            Some(Wrapper {
                schema: None,
                payload,
            }) => opened(payload, false),
            Some(Wrapper {
                schema: Some(schema),
                payload,
            }) => {
                match self.compile(schema, || JsonTypes::of_connect(schema)) {
                    Ok(types) => self.latest = Some((schema.into(), types)),
                    Err(_) if &text[payload.clone()] == b"null" => return opened(payload, false),
                    Err(why) => {
                        let why = format!("the schema beside the payload cannot be used: {why}");
                        return Err(Rejection::new(Reason::BadSchema, why));
                    }
                }
                opened(payload, true)
            }
        }
    }

    pub(super) fn compile(
        &mut self,
        source: &[u8],
        compile: impl FnOnce() -> Result<JsonTypes, String>,
    ) -> Result<Arc<JsonTypes>, String> {
        if let Some(known) = self.compiled.get(source) {
            return known.clone();
        }
        let types = compile().map(Arc::new);
        self.compiled.put(source.into(), types.clone());
        types
    }

    #[inline]
    pub(crate) fn types<'a>(
        &'a self,
        rules: &'a JsonRules,
        opened: &Opened<'_>,
    ) -> Option<&'a Arc<JsonTypes>> {
        match &self.latest {
            Some((_, types)) if opened.is_embedded => Some(types),
            _ => rules.types.as_ref(),
        }
    }

    /// Fills `work`, and returns the value's types.
    #[inline]
    pub(crate) fn convert(
        &mut self,
        rules: &JsonRules,
        opened: &Opened<'_>,
    ) -> Result<Arc<JsonTypes>, Rejection> {
        let types = self
            .types(rules, opened)
            .ok_or_else(|| without_types(opened))?
            .clone();
        let dialect = rules.dialect(opened.is_embedded);
        match types.convert(opened.payload(), dialect, &rules.demands, &mut self.work) {
            Ok(()) => Ok(types),
            Err(error) => Err(opened.reject(&error)),
        }
    }
}

#[cold]
fn without_types(opened: &Opened<'_>) -> Rejection {
    if let Err(error) = ConvertError::check_syntax(opened.payload()) {
        return opened.reject(&error);
    }
    let why = "the JSON has no schema of its own; name an .avsc file with [input] schema, which \
               `lakekey init` can infer";
    Rejection::new(Reason::BadSchema, why)
}
