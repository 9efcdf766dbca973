//! Free ports on loopback.

use std::io;
use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::ops::Range;

/// With their bus ports, these lie below the ports that the system gives to outgoing connections.
/// Otherwise a client that keeps dialling a killed node could be given that very port.
const CANDIDATES: Range<u16> = 12_000..20_000;

/// A cluster node gossips this far above its port.
const BUS_OFFSET: u16 = 10_000;

const TRIES: usize = 200;

/// A TCP port that was free, as was its bus port.
#[derive(Debug)]
pub struct Port {
    pub number: u16,
    /// The UDP port of the same number is a lock that other labs respect. It keeps them off this
    /// port before the server has started and while it is dead.
    _claim: UdpSocket,
}

impl Port {
    pub fn claim() -> io::Result<Self> {
        let any = || Self::claim_at(rand::random_range(CANDIDATES));
        (1..TRIES).fold(any(), |port, _| port.or_else(|_| any()))
    }

    fn claim_at(number: u16) -> io::Result<Self> {
        let claim = UdpSocket::bind((Ipv4Addr::LOCALHOST, number))?;
        for port in [number, number + BUS_OFFSET] {
            TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        }
        Ok(Self { number, _claim: claim })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claimed_port_is_not_given_out_again_though_nothing_listens_on_it() {
        let port = Port::claim().unwrap();
        assert_eq!(Port::claim_at(port.number).unwrap_err().kind(), io::ErrorKind::AddrInUse);
    }
}
