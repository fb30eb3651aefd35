//! The one place where a text file's bytes become UTF-8.

use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;

/// Reads a text file as UTF-8, following and removing its byte order mark if it has one.
///
/// Bytes that are not valid UTF-8 pass through unchanged, so that the caller can name their line
/// or apply its format's own rule.
pub fn decoding_reader<R: Read>(file: R) -> impl Read {
    DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(file)
}

/// Applies [`decoding_reader`] to a whole file. The error holds the bytes that passed through.
pub fn decode(file: &[u8]) -> Result<String, std::string::FromUtf8Error> {
    let mut bytes = Vec::new();
    decoding_reader(file)
        .read_to_end(&mut bytes)
        .expect("reading from memory cannot fail");
    String::from_utf8(bytes)
}
