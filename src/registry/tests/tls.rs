//! A private certificate authority and client certificates.

use std::path::PathBuf;

use openssl::asn1::Asn1Time;
use openssl::ec::{EcGroup, EcKey};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::{PKey, Private};
use openssl::ssl::{SslAcceptor, SslMethod, SslVerifyMode};
use openssl::x509::extension::{BasicConstraints, SubjectAlternativeName};
use openssl::x509::{X509, X509NameBuilder};

use super::*;

struct Party {
    certificate: X509,
    key: PKey<Private>,
}

/// A certificate for the loopback address, or a certificate authority if there is no issuer.
fn party(common_name: &str, issuer: Option<&Party>) -> Result<Party, openssl::error::ErrorStack> {
    let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1)?;
    let key = PKey::from_ec_key(EcKey::generate(&curve)?)?;
    let mut name = X509NameBuilder::new()?;
    name.append_entry_by_text("CN", common_name)?;
    let name = name.build();

    let mut draft = X509::builder()?;
    draft.set_version(2)?;
    draft.set_subject_name(&name)?;
    draft.set_issuer_name(issuer.map_or(&name, |issuer| issuer.certificate.subject_name()))?;
    draft.set_pubkey(&key)?;
    draft.set_not_before(&*Asn1Time::from_unix(0)?)?;
    draft.set_not_after(&*Asn1Time::days_from_now(1)?)?;
    let extension = match issuer {
        Some(_) => SubjectAlternativeName::new()
            .ip("127.0.0.1")
            .build(&draft.x509v3_context(None, None))?,
        None => BasicConstraints::new().critical().ca().build()?,
    };
    draft.append_extension(extension)?;
    draft.sign(
        issuer.map_or(&key, |issuer| &issuer.key),
        MessageDigest::sha256(),
    )?;
    Ok(Party {
        certificate: draft.build(),
        key,
    })
}

fn tls_server(authority: &Party, verify: SslVerifyMode) -> (Server, RegistrySettings) {
    let identity = party("registry", Some(authority)).unwrap();
    let mut tls = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls()).unwrap();
    tls.set_certificate(&identity.certificate).unwrap();
    tls.set_private_key(&identity.key).unwrap();
    tls.cert_store_mut()
        .add_cert(authority.certificate.clone())
        .unwrap();
    tls.set_verify(verify);
    let server = Server::start_with(Some(tls.build()), |_| schema(ORDER));
    let settings = settings(&format!("https://{}", server.address));
    (server, settings)
}

fn save(folder: &tempfile::TempDir, name: &str, bytes: &[u8]) -> Option<PathBuf> {
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    Some(path)
}

#[test]
fn a_private_authority_is_trusted_only_when_it_is_given() {
    let folder = tempfile::tempdir().unwrap();
    let authority = party("authority", None).unwrap();
    let (_server, mut settings) = tls_server(&authority, SslVerifyMode::NONE);
    let cause = outage(&connect(&settings), ONE);
    assert!(cause.contains("certificate"), "{cause}");

    let other = party("other", None).unwrap();
    let bundle = [
        other.certificate.to_pem().unwrap(),
        authority.certificate.to_pem().unwrap(),
    ]
    .concat();
    settings.ca_file = save(&folder, "ca.pem", &bundle);
    assert_eq!(fields(&connect(&settings), ONE), ["id"]);
}

#[test]
fn a_client_certificate_opens_a_registry_that_demands_one() {
    let folder = tempfile::tempdir().unwrap();
    let authority = party("authority", None).unwrap();
    let (server, mut settings) = tls_server(
        &authority,
        SslVerifyMode::PEER | SslVerifyMode::FAIL_IF_NO_PEER_CERT,
    );
    settings.ca_file = save(&folder, "ca.pem", &authority.certificate.to_pem().unwrap());
    outage(&connect(&settings), ONE);
    assert!(server.calls().is_empty());

    let client = party("client", Some(&authority)).unwrap();
    let certificate = client.certificate.to_pem().unwrap();
    let key = client.key.private_key_to_pem_pkcs8().unwrap();
    settings.cert_file = save(&folder, "both.pem", &[&certificate[..], &key].concat());
    assert_eq!(fields(&connect(&settings), ONE), ["id"]);

    settings.cert_file = save(&folder, "cert.pem", &certificate);
    settings.key_file = save(&folder, "key.pem", &key);
    assert_eq!(fields(&connect(&settings), ONE), ["id"]);

    let old_form = client.key.ec_key().unwrap().private_key_to_pem().unwrap();
    settings.key_file = save(&folder, "old.pem", &old_form);
    assert!(refusal(&settings).contains("openssl pkcs8"));
}

#[test]
fn a_ca_file_without_a_certificate_is_refused_at_start() {
    let folder = tempfile::tempdir().unwrap();
    let settings = RegistrySettings {
        ca_file: save(&folder, "ca.pem", b"hello"),
        ..settings("https://127.0.0.1")
    };
    assert!(refusal(&settings).contains("no PEM certificate"));
}
