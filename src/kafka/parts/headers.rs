//! The headers that mark the records of a dead letter in parts.

use std::ffi::CStr;

/// On a part: `ID/NUMBER`, counted from 0.
pub(super) const PART: &CStr = c"lakekey.error.part";
/// On a head: `ID/COUNT`.
pub(super) const PARTS: &CStr = c"lakekey.error.parts";
