//! The source of schemas for JSON input, which has no registry.

use async_trait::async_trait;
use lakekey_core::framing::SchemaRef;

use super::error::{Outage, RegisterError};
use super::http::Http;
use super::schema_text::SchemaText;
use super::source::{Answer, SchemaKey, SchemaSource, Version};

pub(super) struct NoRegistry;

#[async_trait]
impl SchemaSource for NoRegistry {
    async fn fetch(&self, _: &SchemaKey) -> Result<Answer, Outage> {
        Ok(Answer::NotFound)
    }

    async fn versions(&self, _: &str) -> Result<Vec<String>, Outage> {
        Ok(Vec::new())
    }

    async fn version(&self, _: &str, _: Option<&str>) -> Result<Option<Version>, Outage> {
        Ok(None)
    }

    async fn register(&self, _: &str, _: &SchemaText) -> Result<Vec<SchemaRef>, RegisterError> {
        Err(RegisterError::Refused("JSON input has no registry".into()))
    }

    async fn is_compatible(&self, _: &str, _: &SchemaText) -> Result<Option<bool>, Outage> {
        Ok(None)
    }

    fn http(&self) -> Option<&Http> {
        None
    }
}
