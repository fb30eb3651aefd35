//! `lakekey health`: a probe for container images that have no curl.

use std::time::Duration;

use lakekey_core::text::printable;

use crate::cli::output::print;
use crate::error::Error;
use crate::runtime;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  lakekey health --url http://127.0.0.1:9464/healthz")]
pub(crate) struct Args {
    /// The endpoint that must answer with success
    #[arg(long, default_value = "http://127.0.0.1:9464/readyz")]
    url: reqwest::Url,
}

pub(crate) fn execute(args: &Args) -> Result<(), Error> {
    let ask = async {
        let client = reqwest::Client::builder()
            .no_proxy()
            .timeout(Duration::from_secs(3))
            .build()?;
        let response = client.get(args.url.clone()).send().await?;
        Ok::<_, reqwest::Error>((response.status(), response.text().await?))
    };
    match runtime::new()?.block_on(ask) {
        Ok((status, _)) if status.is_success() => print("ok\n"),
        Ok((status, body)) => Err(Error::Failed(format!(
            "{status}: {}",
            printable(body.trim(), 500)
        ))),
        Err(error) => Err(Error::Failed(format!("no answer: {error}"))),
    }
}
