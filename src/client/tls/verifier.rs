//! Decides whether to trust a server's certificate, and says what is wrong with one that fails.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, DigitallySignedStruct, Error, OtherError, RootCertStore, SignatureScheme,
};
use x509_parser::prelude::{FromDer, GeneralName, X509Certificate};

#[derive(Debug)]
pub struct Verifier {
    roots: RootCertStore,
    /// The certificates in `tls.ca`. A server that holds the key of one needs no other proof.
    pinned: Vec<CertificateDer<'static>>,
    /// Whether the user has said what name every certificate must bear, even a pinned one.
    requires_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

/// Names the certificate at fault, and the fix.
#[derive(Debug, thiserror::Error)]
#[error("its certificate ({subject}) {flaw}")]
struct Rejection {
    subject: String,
    flaw: String,
}

/// With no `ca`, the system's.
pub fn roots(ca: Option<Vec<CertificateDer<'static>>>) -> RootCertStore {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(
        ca.unwrap_or_else(|| rustls_native_certs::load_native_certs().certs),
    );
    roots
}

impl Verifier {
    pub fn new(
        ca: Option<Vec<CertificateDer<'static>>>,
        requires_name: bool,
        provider: &CryptoProvider,
    ) -> Self {
        let roots = roots(ca.clone());
        let algorithms = provider.signature_verification_algorithms;
        Self { roots, pinned: ca.unwrap_or_default(), requires_name, algorithms }
    }

    fn is_pinned(&self, certificate: &CertificateDer<'_>) -> bool {
        self.pinned.iter().any(|pinned| pinned == certificate)
    }

    fn verify(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        now: UnixTime,
    ) -> Result<(), Error> {
        let is_pinned = self.is_pinned(certificate);
        if is_pinned && !self.requires_name {
            return Ok(());
        }
        let parsed = ParsedCertificate::try_from(certificate)?;
        if !is_pinned {
            let roots = &self.roots;
            let algorithms = self.algorithms.all;
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                roots,
                intermediates,
                now,
                algorithms,
            )?;
        }
        verify_server_name(&parsed, name)
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let fields = parse(certificate)?;
        let (from, until) = (fields.validity().not_before, fields.validity().not_after);
        let is_current =
            (from.timestamp()..=until.timestamp()).contains(&now.as_secs().cast_signed());
        let flaw = match self.verify(certificate, intermediates, name, now) {
            _ if !is_current => format!("is valid only from {from} to {until}. {}", remake(name)),
            Ok(()) => return Ok(ServerCertVerified::assertion()),
            Err(error) => flaw(&fields, name, &error, self.is_pinned(certificate)),
        };
        let rejection = Rejection { subject: fields.subject().to_string(), flaw };
        Err(CertificateError::Other(OtherError(Arc::new(rejection))).into())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    /// By the bare key, because a pinned certificate may be one that rustls cannot read.
    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let fields = parse(certificate)?;
        let key = fields.public_key().raw.into();
        crypto::verify_tls13_signature_with_raw_key(message, &key, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn parse<'a>(certificate: &'a CertificateDer<'_>) -> Result<X509Certificate<'a>, Error> {
    let parsed = X509Certificate::from_der(certificate);
    parsed.map(|(_, fields)| fields).map_err(|_| CertificateError::BadEncoding.into())
}

fn flaw(
    fields: &X509Certificate<'_>,
    name: &ServerName<'_>,
    error: &Error,
    pinned: bool,
) -> String {
    use CertificateError::{BadSignature, NotValidForNameContext, UnknownIssuer};
    let names = names_in(fields);
    match error {
        _ if fields.subject() == fields.issuer() && !pinned => {
            "is self-signed. To trust it, give that certificate as `redis.tls.ca`".into()
        }
        _ if names.is_empty() => format!(
            "has no subjectAltName, so it names no host. Give that very certificate as \
             `redis.tls.ca`, with no `redis.tls.server_name`. Or: {}",
            remake(name)
        ),
        Error::InvalidCertificate(UnknownIssuer | BadSignature) => format!(
            "was signed by an authority that is not trusted ({}). Give that authority's \
             certificate as `redis.tls.ca`",
            fields.issuer()
        ),
        Error::InvalidCertificate(NotValidForNameContext { .. }) => format!(
            "is not valid for name {:?}, only for {}. Set `redis.tls.server_name` to one of these",
            name.to_str(),
            names.join(", ")
        ),
        _ => format!("cannot be used ({error}). {}", remake(name)),
    }
}

fn names_in(fields: &X509Certificate<'_>) -> Vec<String> {
    let extension = fields.subject_alternative_name().ok().flatten();
    let names = extension.iter().flat_map(|extension| &extension.value.general_names);
    let host = |name: &GeneralName<'_>| match *name {
        GeneralName::DNSName(host) => Some(host.to_owned()),
        GeneralName::IPAddress(&[a, b, c, d]) => Some(Ipv4Addr::new(a, b, c, d).to_string()),
        GeneralName::IPAddress(ip) => Some(Ipv6Addr::from_octets(ip.try_into().ok()?).to_string()),
        _ => None,
    };
    names.filter_map(host).collect()
}

fn remake(name: &ServerName<'_>) -> String {
    let kind = if matches!(name, ServerName::IpAddress(_)) { "IP" } else { "DNS" };
    format!(
        "Make the server's tls-cert-file again, as in `openssl req -x509 -days 365 -key redis.key \
         -CA ca.crt -CAkey ca.key -subj /CN=redis -addext basicConstraints=CA:FALSE -addext \
         subjectAltName={kind}:{} -out redis.crt`",
        name.to_str()
    )
}
