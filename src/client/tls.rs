//! TLS settings. The server's certificate is always verified.

mod verifier;

use std::fmt::Display;
use std::io;
use std::path::Path;
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{AlertDescription, CertificateError, ClientConfig, InconsistentKeys};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use verifier::Verifier;

use super::Error;
use crate::scenario::Tls;

#[derive(Clone)]
pub struct TlsClient {
    connector: TlsConnector,
    server_name: Option<String>,
}

impl TlsClient {
    pub fn new(settings: &Tls) -> Result<Self, Error> {
        let provider = provider();
        let ca = settings.ca.as_deref().map(certificates).transpose()?;
        let verifier = Verifier::new(ca, settings.server_name.is_some(), &provider);
        let config = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .expect("ring supports the default versions")
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match (&settings.cert, &settings.key) {
            (Some(cert), Some(key)) => {
                let identity = SingleCertAndKey::from(identity(cert, key, &provider)?);
                config.with_client_cert_resolver(Arc::new(identity))
            }
            _ => config.with_no_client_auth(),
        };
        // Most client libraries resume no session, so each connection costs a whole handshake.
        config.resumption = rustls::client::Resumption::disabled();
        Ok(Self { connector: Arc::new(config).into(), server_name: settings.server_name.clone() })
    }

    /// For a web server, whose certificate is checked as a browser would.
    pub fn with_system_roots() -> Self {
        let config = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .expect("ring supports the default versions")
            .with_root_certificates(verifier::roots(None))
            .with_no_client_auth();
        Self { connector: Arc::new(config).into(), server_name: None }
    }

    pub async fn connect(&self, host: &str, tcp: TcpStream) -> io::Result<TlsStream<TcpStream>> {
        let name = self.server_name.as_deref().unwrap_or(host).to_owned();
        self.connector.connect(ServerName::try_from(name).map_err(io::Error::other)?, tcp).await
    }
}

fn provider() -> Arc<CryptoProvider> {
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds anywhere")]
    Arc::new(rustls::crypto::ring::default_provider())
}

/// What went wrong and how to fix it, if `error` came from TLS.
pub(super) fn explain(error: &io::Error) -> Option<String> {
    use AlertDescription::{
        BadCertificate, CertificateExpired, CertificateRequired, CertificateUnknown, DecryptError,
        HandshakeFailure, UnknownCA, UnsupportedCertificate,
    };
    let error = error.get_ref()?.downcast_ref::<rustls::Error>()?;
    Some(match error {
        rustls::Error::InvalidCertificate(CertificateError::Other(rejection)) => {
            rejection.to_string()
        }
        rustls::Error::AlertReceived(CertificateRequired | HandshakeFailure) => format!(
            "{error}. If the server wants a client certificate, give `redis.tls.cert` and \
             `redis.tls.key`"
        ),
        rustls::Error::AlertReceived(
            BadCertificate
            | CertificateExpired
            | CertificateUnknown
            | DecryptError
            | UnknownCA
            | UnsupportedCertificate,
        ) => format!(
            "it rejected the client certificate in `redis.tls.cert` ({error}). Make that again, for \
             clients, signed by the authority in the server's tls-ca-cert-file"
        ),
        _ => format!("{error}. Check that this port speaks TLS; without TLS, the URL is redis://"),
    })
}

/// It is for the server to judge the client's certificate, so one that rustls cannot read, such as
/// X.509 version 1, is sent all the same.
fn identity(cert: &Path, key: &Path, provider: &CryptoProvider) -> Result<CertifiedKey, Error> {
    let secret = PrivateKeyDer::from_pem_file(key).map_err(|error| unusable(key, error))?;
    let signer = provider.key_provider.load_private_key(secret);
    let signer = signer.map_err(|error| unusable(key, error))?;
    let identity = CertifiedKey::new(certificates(cert)?, signer);
    if identity.keys_match() == Err(InconsistentKeys::KeyMismatch.into()) {
        return Err(unusable(key, format_args!("it is not the key of {}", cert.display())));
    }
    Ok(identity)
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
    let found =
        CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let found = found.map_err(|error| unusable(path, error))?;
    if found.is_empty() { Err(unusable(path, "it holds no certificate")) } else { Ok(found) }
}

fn unusable(path: &Path, reason: impl Display) -> Error {
    Error::TlsFile { path: path.into(), reason: reason.to_string() }
}
