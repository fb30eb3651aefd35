//! Signature Version 4, in a request's headers or in its URL.

use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    self, SignableBody, SignableRequest, SignatureLocation, SigningInstructions, SigningSettings,
};
use aws_sigv4::sign::v4::SigningParams;
use reqwest::header::HeaderValue;
use reqwest::{Method, Request, Url};

/// A region and a service.
type Scope<'a> = (&'a str, &'a str);

pub(crate) fn sign(
    request: &mut Request,
    credentials: &Credentials,
    scope: Scope<'_>,
) -> Result<(), String> {
    let settings = SigningSettings::default();
    let signature = signature(request, credentials, scope, settings, SystemTime::now())?;
    for header in signature.into_parts().0 {
        let mut value = HeaderValue::from_str(header.value())
            .map_err(|_| "the AWS credentials hold a control character")?;
        value.set_sensitive(true);
        request.headers_mut().insert(header.name(), value);
    }
    Ok(())
}

/// A URL that lets anyone make a GET request with the signer's rights, for `life` from `at`.
pub(crate) fn presign(
    mut url: Url,
    credentials: &Credentials,
    scope: Scope<'_>,
    (at, life): (SystemTime, Duration),
) -> Result<Url, String> {
    let mut settings = SigningSettings::default();
    settings.signature_location = SignatureLocation::QueryParams;
    settings.expires_in = Some(life);
    let request = Request::new(Method::GET, url.clone());
    let signature = signature(&request, credentials, scope, settings, at)?;
    url.query_pairs_mut().extend_pairs(signature.params());
    Ok(url)
}

fn signature(
    request: &Request,
    credentials: &Credentials,
    (region, service): Scope<'_>,
    settings: SigningSettings,
    at: SystemTime,
) -> Result<SigningInstructions, String> {
    let failed = |error: &dyn std::fmt::Display| format!("cannot sign a request to AWS: {error}");
    let identity = credentials.clone().into();
    let parameters = SigningParams::builder()
        .identity(&identity)
        .region(region)
        .name(service)
        .time(at)
        .settings(settings)
        .build()
        .map_err(|error| failed(&error))?;
    let headers = request
        .headers()
        .iter()
        .filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
    let body = request.body().and_then(|body| body.as_bytes());
    let body = SignableBody::Bytes(body.unwrap_or_default());
    SignableRequest::new(
        request.method().as_str(),
        request.url().as_str(),
        headers,
        body,
    )
    .and_then(|request| http_request::sign(request, &parameters.into()))
    .map(|output| output.into_parts().0)
    .map_err(|error| failed(&error))
}
