//! A date pattern, a line break and a text. Nothing may panic, and a pattern's canonical spelling
//! must print and parse as the pattern does.

#![no_main]

use lakekey_core::java::date_pattern::{Parser, Pattern};
use lakekey_core::java::zone::Zone;

/// 1 March 2026, in days since 1970.
const TODAY: i64 = 20_513;
const ZONES: [&str; 4] = ["UTC", "GMT-3:30", "Pacific/Apia", "America/Sao_Paulo"];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((instant, input)) = input.split_first_chunk() else {
        return;
    };
    let zone = Zone::from_java_id(ZONES[usize::from(instant[0]) % ZONES.len()]).unwrap();
    let mut parts = input.splitn(2, |byte| *byte == b'\n');
    let source = String::from_utf8_lossy(parts.next().unwrap_or_default());
    let text = parts.next().unwrap_or_default();
    let _ = Zone::from_java_id(&source);
    let Ok(pattern) = Pattern::compile(&source) else {
        return;
    };
    let canonical = Pattern::compile(&pattern.canonical()).unwrap();

    let [ours, theirs] = [pattern, canonical].map(|pattern| {
        let mut printed = String::new();
        pattern.print(&mut printed, i64::from_le_bytes(*instant), &zone);
        let read = Parser::new(&pattern, TODAY).map(|parser| {
            [text, printed.as_bytes()].map(|text| Some(parser.parse(text, &zone).ok()?.instant_ms))
        });
        (printed, read)
    });
    assert_eq!(ours, theirs);
});
