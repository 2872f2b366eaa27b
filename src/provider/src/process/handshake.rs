//! A plugin's first line of output: `1|PROTOCOL|unix|SOCKET|grpc|CERTIFICATE`.

use std::path::PathBuf;
use std::str::FromStr;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;

use crate::proto::Protocol;

#[derive(Debug, PartialEq)]
pub struct Handshake {
    pub protocol: Protocol,
    pub socket: PathBuf,
    /// DER
    pub certificate: Vec<u8>,
}

impl FromStr for Handshake {
    type Err = String;

    fn from_str(line: &str) -> Result<Self, String> {
        let line = line.trim();
        let malformed = || {
            let start = &line[..line.floor_char_boundary(200)];
            format!("it printed {start:?} in place of a plugin's handshake")
        };
        let fields: Vec<_> = line.split('|').collect();
        let ["1", version, network, socket, ref rest @ ..] = fields[..] else {
            return Err(malformed());
        };
        let protocol = version.parse::<u32>().map_err(|_| malformed())?.try_into()?;
        let ("unix", ["grpc", rest @ ..]) = (network, rest) else {
            return Err("it does not offer gRPC on a Unix socket".into());
        };
        let Some(certificate) = rest.first().filter(|field| !field.is_empty()) else {
            return Err("it offers no TLS certificate, so the connection would be open".into());
        };
        let certificate = BASE64_STANDARD_NO_PAD.decode(certificate).map_err(|_| malformed())?;
        Ok(Self { protocol, socket: socket.into(), certificate })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn later_fields_are_ignored() {
        let expected =
            Handshake { protocol: Protocol::Six, socket: "/s".into(), certificate: b"a".into() };
        assert_eq!("1|6|unix|/s|grpc|YQ|true\r\n".parse(), Ok(expected));
    }

    #[test]
    fn a_refusal_names_its_cause() {
        for (line, cause) in [
            ("Usage: tool", r#"it printed "Usage: tool""#),
            ("1|4|unix|/s|netrpc", "plugin protocol 4"),
            ("1|5|tcp|127.0.0.1:1|grpc|YQ", "Unix socket"),
            ("1|5|unix|/s|grpc|", "no TLS certificate"),
        ] {
            assert!(line.parse::<Handshake>().unwrap_err().contains(cause), "{line}");
        }
    }
}
