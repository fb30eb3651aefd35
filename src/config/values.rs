//! The kinds of value that keys take. Each error says what was expected.

use std::ffi::CString;
use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;

use lakekey_core::enrich::dead_letter;
use lakekey_core::framing::{Apicurio, Framing};
use lakekey_core::route::{Routing, Template, check_topic_name};
use lakekey_core::table::event_time::BAD_TIMESTAMP_HEADER;
use serde::Deserialize;
use strum::IntoStaticStr;

/// Declares a type that serde reads from text through `$parse`.
macro_rules! parsed {
    ($name:ident($inner:ty) = $parse:expr) => {
        #[derive(Clone, Deserialize)]
        #[serde(try_from = "String")]
        pub(super) struct $name(pub $inner);

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                $parse(text.as_str()).map(Self).map_err(String::from)
            }
        }
    };
}

parsed!(TopicName(String) = topic_name);
parsed!(HeaderName(CString) = header_name);
parsed!(FieldName(String) = field_name);
parsed!(Span(Duration) = duration);
parsed!(InstantMs(i64) = instant_ms);
parsed!(Share(f64) = share);
parsed!(Address(SocketAddr) = address);

#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct TopicOrTemplate {
    pub text: String,
    pub template: Option<Template>,
}

impl TryFrom<String> for TopicOrTemplate {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Template::parse(&text).map(|template| Self { text, template })
    }
}

/// A whole number within bounds.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Count<const MIN: u32, const MAX: u32>(pub u32);

impl<const MIN: u32, const MAX: u32> TryFrom<String> for Count<MIN, MAX> {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
            .ok()
            .filter(|number| (MIN..=MAX).contains(number))
            .map(Self)
            .ok_or_else(|| format!("expected a whole number from {MIN} to {MAX}"))
    }
}

#[derive(Clone, Copy, Default, Deserialize)]
pub(super) enum Switch {
    #[default]
    #[serde(rename = "true")]
    On,
    #[serde(rename = "false")]
    Off,
}

#[derive(Clone, Copy, Default, Deserialize)]
pub(super) enum AutoSwitch {
    #[default]
    #[serde(rename = "auto")]
    Auto,
    #[serde(rename = "true")]
    On,
    #[serde(rename = "false")]
    Off,
}

#[derive(Clone, Copy, PartialEq, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum OutputValue {
    #[default]
    Original,
    KeyedRow,
}

#[derive(Clone, Copy, PartialEq, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum InputFormat {
    #[default]
    Avro,
    Json,
}

#[derive(Clone, Copy, PartialEq, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum RegistryKind {
    #[default]
    Confluent,
    Apicurio,
    Glue,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum RoutingChoice {
    #[default]
    Auto,
    PartitionPath,
    Bucket,
    RecordKey,
    InputPartition,
}

impl RoutingChoice {
    /// `None` lets the table's index choose.
    pub(super) fn routing(self) -> Option<Routing> {
        match self {
            Self::Auto => None,
            Self::PartitionPath => Some(Routing::PartitionPath),
            Self::Bucket => Some(Routing::Bucket),
            Self::RecordKey => Some(Routing::RecordKey),
            Self::InputPartition => Some(Routing::InputPartition),
        }
    }
}

/// What to do when the broker has deleted records that were not yet read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum OnLostOffsets {
    #[default]
    Fail,
    Continue,
}

/// How often a record may reach the output.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Deserialize, IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Guarantee {
    #[default]
    AtLeastOnce,
    ExactlyOnce,
}

impl Guarantee {
    pub(crate) fn as_str(self) -> &'static str {
        self.into()
    }
}

/// What to do when a template names a topic that does not exist.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum MissingTopic {
    #[default]
    DeadLetter,
    Create,
}

fn topic_name(text: &str) -> Result<String, String> {
    check_topic_name(text).map(|()| text.into())
}

fn header_name(text: &str) -> Result<CString, &'static str> {
    let name = CString::new(text)
        .ok()
        .filter(|name| !name.is_empty())
        .ok_or("expected a header name")?;
    let framings = [Framing::Confluent, Framing::Apicurio(Apicurio::default())];
    let is_taken = name.as_c_str() == BAD_TIMESTAMP_HEADER
        || framings
            .iter()
            .any(|framing| framing.value_headers().contains(&name.as_c_str()))
        || dead_letter::HEADER_PREFIXES
            .iter()
            .any(|prefix| text.starts_with(prefix));
    if is_taken {
        return Err("that header has another use");
    }
    Ok(name)
}

fn field_name(text: &str) -> Result<String, &'static str> {
    let is_letter = |c: char| c.is_ascii_alphabetic() || c == '_';
    if !text.starts_with(is_letter) || !text.chars().all(|c| is_letter(c) || c.is_ascii_digit()) {
        return Err("expected an Avro name, of letters, digits and _, that starts with no digit");
    } else if text.to_ascii_lowercase().starts_with("_hoodie_") {
        return Err("Hudi keeps the names that start with _hoodie_ for itself");
    }
    Ok(text.into())
}

pub(crate) fn duration(text: &str) -> Result<Duration, &'static str> {
    let days = jiff::SpanRelativeTo::days_are_24_hours();
    text.parse::<jiff::Span>()
        .ok()
        .and_then(|span| span.to_duration(days).ok()?.try_into().ok())
        .ok_or("expected a duration such as 250ms, 30s, 24h or 7d")
}

/// An instant with an offset, or a date or date and time in UTC.
pub(super) fn instant_ms(text: &str) -> Result<i64, &'static str> {
    text.parse::<jiff::Timestamp>()
        .or_else(|_| jiff::tz::Offset::UTC.to_timestamp(text.parse()?))
        .map(|instant| instant.as_millisecond())
        .map_err(|_| "expected a date such as 1990-01-01, or 1990-01-01T00:00:00Z")
}

fn share(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|share| (0.0..1.0).contains(share))
        .ok_or("expected a share from 0 to below 1, such as 0.05")
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    text.to_socket_addrs()
        .ok()
        .and_then(|mut addresses| addresses.next())
        .ok_or("expected an address and a port, such as 127.0.0.1:9464")
}
