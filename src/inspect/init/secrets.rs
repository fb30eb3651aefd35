//! Keeps the secrets of the command line out of the file, which is meant to be shared.

use super::draft::{ConfigDraft, quoted};
use super::request::InitRequest;
use crate::error::Error;
use crate::registry::{self, Login};

/// Refuses credentials in addresses. No client would use them, and the draft would expose them.
pub(super) fn refuse_unusable(request: &InitRequest<'_>) -> Result<(), Error> {
    let refuse = |flag: &str, instead: &str| {
        Err(Error::Usage(format!(
            "{flag} holds a password or a token, which lakekey does not take from there; {instead}"
        )))
    };
    if request.brokers.is_some_and(|brokers| brokers.contains('@')) {
        return refuse(
            "--brokers",
            "put the login in a file, and name it with --extends",
        );
    }
    for (flag, address) in [
        ("--table", request.table),
        ("--properties", request.properties),
        ("--lake", request.lake),
        ("--extends", request.extends),
    ] {
        if address.is_some_and(has_secret) {
            return refuse(flag, "a store's credentials come from the environment");
        }
    }
    Ok(())
}

/// Azure's `container@account` has no colon. Hadoop's old `key:secret@bucket` may have a `/` in it.
fn has_secret(address: &str) -> bool {
    address.split_once("://").is_some_and(|(_, rest)| {
        let host = rest.split('/').next().unwrap_or(rest);
        let query = rest.split_once('?').map_or("", |(_, query)| query);
        (host.contains(':') && rest.contains('@')) || query.contains('=')
    })
}

/// Moves the login out of the registry's URL, and replaces its secret with a variable.
pub(super) fn move_login(draft: &mut ConfigDraft, urls: &str) -> Result<(), Error> {
    const VARIABLE: &str = "Set this variable to what the URL held, without percent-encoding.";

    let (bare, login) = registry::split_login(urls).map_err(Error::Usage)?;
    let Some(Login {
        username,
        has_password,
    }) = login
    else {
        return Ok(());
    };
    let is_overridden = draft.load()?.registry()?.has_own_login();
    draft.set("registry", "url", quoted(&bare), "");
    let variable = |name: &str| format!("\"${{{name}}}\"");
    match has_password {
        _ if is_overridden => {}
        true => {
            draft.set("registry", "username", quoted(&username), "");
            draft.set(
                "registry",
                "password",
                variable("REGISTRY_PASSWORD"),
                VARIABLE,
            );
        }
        // A user name with no password is a token, and so is the secret.
        false => draft.set(
            "registry",
            "username",
            variable("REGISTRY_USERNAME"),
            VARIABLE,
        ),
    }
    Ok(())
}
