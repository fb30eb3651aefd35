//! Parses a registry's URLs, with errors that show no secret.

use std::net::IpAddr;

use reqwest::Url;

pub(crate) struct Endpoint {
    /// reqwest decodes credentials in a URL and moves them to a header.
    pub url: Url,
    /// The URL without credentials, for messages.
    pub display_url: String,
}

impl Endpoint {
    pub(super) fn is_loopback(&self) -> bool {
        let host = self
            .url
            .host_str()
            .unwrap_or_default()
            .trim_matches(['[', ']']);
        host == "localhost"
            || host
                .parse::<IpAddr>()
                .is_ok_and(|address| address.is_loopback())
    }
}

/// Each of `urls` may be a comma-separated list. `keep_userinfo` keeps the logins in the URLs.
pub(crate) fn parse_endpoints(
    urls: &[String],
    keep_userinfo: bool,
) -> Result<Vec<Endpoint>, String> {
    let endpoints: Vec<_> = (1..)
        .zip(urls.iter().flat_map(|list| split_urls(list)))
        .map(|(number, url)| {
            parse_endpoint(url, keep_userinfo)
                .map_err(|cause| format!("registry URL number {number} {cause}"))
        })
        .collect::<Result<_, _>>()?;
    if endpoints.is_empty() {
        return Err("no registry URL is set".to_owned());
    }
    Ok(endpoints)
}

/// Confluent's clients take several URLs in one string, so users paste them that way. A password
/// can also contain a comma, so a comma separates only if a scheme follows it.
fn split_urls(list: &str) -> Vec<&str> {
    let mut urls = Vec::new();
    let mut start = 0;
    for (at, _) in list.match_indices(',') {
        let next = list[at + 1..].trim_start();
        if next.starts_with("http://") || next.starts_with("https://") {
            urls.push(&list[start..at]);
            start = at + 1;
        }
    }
    urls.push(&list[start..]);
    urls
}

/// An error never quotes the URL, because a malformed one may hold a password anywhere.
pub(super) fn parse_endpoint(text: &str, keep_userinfo: bool) -> Result<Endpoint, String> {
    const ENCODE: &str = "percent-encode the password, or use the username and password settings";

    let url = match Url::parse(text.trim()) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => url,
        Err(error) if text.contains('@') => {
            return Err(format!("is not valid ({error}); {ENCODE}"));
        }
        Err(error) if text.contains("://") => return Err(format!("is not valid ({error})")),
        _ => return Err("must start with http:// or https://".to_owned()),
    };
    if url.path().contains('@') || url.query().is_some() || url.fragment().is_some() {
        return Err(format!("has '@', '?' or '#' after the host; {ENCODE}"));
    }
    let mut bare = url.clone();
    // Neither can fail on an http URL.
    let _ = bare.set_username("");
    let _ = bare.set_password(None);
    let display_url = bare.as_str().trim_end_matches('/').to_owned();
    Ok(Endpoint {
        url: if keep_userinfo { url } else { bare },
        display_url,
    })
}
