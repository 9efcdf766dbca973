//! A server with settings that the lab does not offer: no password, TLS, IPv6, a unix socket.

use std::fs;
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use redis::{Connection, FromRedisValue};
use tempfile::TempDir;

use super::server::{ask, calls};
use super::wait_until;

/// It always listens on `redis.sock` in its folder.
pub struct PlainServer {
    process: Child,
    pub dir: TempDir,
}

impl PlainServer {
    pub fn start(dir: TempDir, settings: &str) -> Self {
        let process = Command::new("redis-server")
            .current_dir(&dir)
            .args(["--save", "", "--unixsocket", "redis.sock"])
            .args(settings.split(' '))
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        let server = Self { process, dir };
        wait_until(|| redis::Client::open(server.socket_url()).unwrap().get_connection().is_ok());
        server
    }

    /// The server and its port. Its folder holds `ca.pem`, `cert.pem` and `key.pem`.
    pub fn with_tls(client_certificates: &str) -> (Self, u16) {
        let (dir, port) = (TempDir::new().unwrap(), free_port("127.0.0.1"));
        write_certificates(dir.path());
        let files = "--tls-ca-cert-file ca.pem --tls-cert-file cert.pem --tls-key-file key.pem";
        let ports = format!("--bind 127.0.0.1 --port 0 --tls-port {port}");
        (
            Self::start(dir, &format!("{ports} {files} --tls-auth-clients {client_certificates}")),
            port,
        )
    }

    pub fn socket_url(&self) -> String {
        format!("redis+unix://{}", self.dir.path().join("redis.sock").display())
    }

    pub fn connect(&self) -> Connection {
        redis::Client::open(self.socket_url()).unwrap().get_connection().unwrap()
    }

    pub fn ask<T: FromRedisValue>(&self, words: &str) -> T {
        ask(&mut self.connect(), words)
    }

    pub fn calls(&self, command: &str) -> u64 {
        calls(&mut self.connect(), command)
    }
}

impl Drop for PlainServer {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

pub fn free_port(host: &str) -> u16 {
    TcpListener::bind((host, 0)).unwrap().local_addr().unwrap().port()
}

/// Writes an authority, and a certificate for `localhost` that it has signed.
pub fn write_certificates(dir: &Path) {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "test authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let certificate =
        CertificateParams::new(["localhost".into()]).unwrap().signed_by(&key, &authority).unwrap();
    for (name, pem) in [
        ("ca.pem", authority.pem()),
        ("cert.pem", certificate.pem()),
        ("key.pem", key.serialize_pem()),
    ] {
        fs::write(dir.join(name), pem).unwrap();
    }
}
