//! Confluent's schema registry, and those that copy its API.

mod client;
mod resolve;
mod rights;
mod rules;
mod subjects;

use super::Settings;
use super::http::{self, Http};
use super::source::{Answer, Attempt, Registered, SchemaSource, Text, Version, Wanted};
use client::{Client, Reply};
use rights::Rights;

pub(super) struct Confluent {
    client: Client,
    rights: Rights,
}

impl Confluent {
    pub(super) fn new(settings: &Settings) -> Result<Self, String> {
        let credentials = http::credentials(settings)?;
        let endpoints = http::endpoints(&settings.urls, &credentials)?;
        Ok(Self {
            client: Client(Http::new(settings, endpoints, credentials)?),
            rights: Rights::default(),
        })
    }
}

impl SchemaSource for Confluent {
    fn fetch<'a>(&'a self, wanted: &'a Wanted) -> Attempt<'a, Answer> {
        Box::pin(async move {
            let (client, rights) = (&self.client, &self.rights);
            match resolve::by_id(client, wanted).await? {
                Reply::Found(found) => {
                    rights.note_found(wanted);
                    return resolve::complete(client, found).await;
                }
                Reply::TooLarge => return Ok(Answer::too_large()),
                Reply::NotFound | Reply::Refused(_) => {
                    rights.confirm_not_found(client, wanted).await?
                }
                Reply::Forbidden => rights.explain_forbidden(client, wanted).await?,
            }
            Ok(Answer::NotFound)
        })
    }

    fn versions<'a>(&'a self, subject: &'a str) -> Attempt<'a, Vec<String>> {
        Box::pin(subjects::versions(&self.client, subject))
    }

    fn version<'a>(
        &'a self,
        subject: &'a str,
        name: Option<&'a str>,
    ) -> Attempt<'a, Option<Version>> {
        Box::pin(resolve::by_version(&self.client, subject, name))
    }

    fn register<'a>(&'a self, subject: &'a str, schema: &'a Text) -> Attempt<'a, Registered> {
        Box::pin(subjects::register(&self.client, subject, schema))
    }

    fn admits<'a>(&'a self, subject: &'a str, schema: &'a Text) -> Attempt<'a, Option<bool>> {
        Box::pin(subjects::admits(&self.client, subject, schema))
    }

    fn http(&self) -> &Http {
        &self.client.0
    }
}
