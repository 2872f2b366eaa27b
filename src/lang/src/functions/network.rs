//! The `cidr` functions.

use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr};

use dashu_int::IBig;

use super::collections::string_list;
use super::signature::{Call, Function, Outcome, failure, fault, number, string};
use crate::{Type, Value};

pub(super) fn functions() -> Vec<Function> {
    vec![
        Function::new("cidrhost", [string(), number()], Type::String, cidrhost),
        Function::of_text("cidrnetmask", cidrnetmask),
        Function::new("cidrsubnet", [string(), number(), number()], Type::String, cidrsubnet),
        Function::new("cidrsubnets", [string()], Type::list(Type::String), cidrsubnets)
            .variadic(number()),
        Function::new("cidrcontains", [string(), string()], Type::Bool, cidrcontains).nullable(),
    ]
}

/// A negative number counts back from the end.
fn cidrhost(call: &Call) -> Outcome {
    let (network, host) = (network(call, 0)?, whole_number(call, 1)?);
    let size = IBig::from(network.host_mask()) + 1;
    let host = u128::try_from(if host < IBig::ZERO { host + size } else { host }).ok();
    let host = host.filter(|host| *host <= network.host_mask()).ok_or_else(|| {
        fault(1, format!("a /{} network has no host with this number", network.length))
    })?;
    let host = Network { start: network.start | host, length: network.width, ..network };
    Ok(Value::string(host.unmapped().address()))
}

fn cidrnetmask(call: &Call) -> Outcome {
    let network = network(call, 0)?;
    if network.width != 32 {
        return Err(fault(0, "only an IPv4 network has a netmask"));
    }
    Ok(Value::string(Ipv4Addr::from(!network.host_mask() as u32).to_string()))
}

fn cidrsubnet(call: &Call) -> Outcome {
    let (network, bits, number) = (network(call, 0)?, call.integer(1)?, whole_number(call, 2)?);
    let length = extended_length(network, bits, 1)?;
    let last = low_bits(length.saturating_sub(network.length));
    let number = u128::try_from(number).ok().filter(|number| *number <= last).ok_or_else(|| {
        fault(2, format!("with this many new bits, subnets are numbered from 0 to {last}"))
    })?;
    let start = network.start | number.unbounded_shl(network.width - length);
    Ok(Value::string(Network { start, length, ..network }.to_string()))
}

/// Each subnet takes the first place after the one before that is aligned to its size.
fn cidrsubnets(call: &Call) -> Outcome {
    let network = network(call, 0)?;
    let mut subnets: Vec<Network> = Vec::new();
    for position in 1..call.arguments.len() {
        let bits = call.integer(position)?;
        if !(1..=32).contains(&bits) {
            return Err(fault(position, "the number of new bits must be from 1 to 32"));
        }
        let first = Network { length: extended_length(network, bits, position)?, ..network };
        let start = match subnets.last() {
            Some(previous) => (previous.end() | first.host_mask()).checked_add(1),
            None => Some(first.start),
        };
        let start = start.filter(|start| *start <= network.end()).ok_or_else(|| {
            fault(position, format!("no room is left for a /{} subnet", first.length))
        })?;
        subnets.push(Network { start, ..first });
    }
    Ok(string_list(subnets.iter().map(Network::to_string)))
}

fn cidrcontains(call: &Call) -> Outcome {
    let outer = network(call, 0)?.unmapped();
    let inner = parse_address(call.text(1)).or_else(|| Network::parse(call.text(1)));
    let inner = inner
        .map(Network::unmapped)
        .ok_or_else(|| fault(1, format!("{} is not an IP address or network", call.shown(1))))?;
    if inner.width != outer.width {
        return Err(failure("one argument is IPv4 and the other IPv6"));
    }
    Ok(Value::bool(outer.start <= inner.start && inner.end() <= outer.end()))
}

fn network(call: &Call, position: usize) -> Outcome<Network> {
    Network::parse(call.text(position)).ok_or_else(|| {
        fault(position, format!("{} is not a network such as 10.0.0.0/16", call.shown(position)))
    })
}

fn whole_number(call: &Call, position: usize) -> Outcome<IBig> {
    let number = call.number(position);
    let whole = number.to_big_integer().filter(|_| number.is_integer());
    whole.ok_or_else(|| fault(position, "a whole number is required"))
}

fn extended_length(network: Network, bits: i64, position: usize) -> Outcome<u32> {
    let length = u32::try_from(bits.saturating_add(network.length.into())).ok();
    length.filter(|length| *length <= network.width).ok_or_else(|| {
        let (length, spare) = (network.length, network.width - network.length);
        fault(position, format!("a /{length} network can be extended by 0 to {spare} bits"))
    })
}

#[derive(Clone, Copy)]
struct Network {
    start: u128,
    /// Of the prefix, in bits.
    length: u32,
    /// Of an address: 32 or 128.
    width: u32,
}

impl Network {
    fn parse(text: &str) -> Option<Self> {
        let (address, length) = text.split_once('/')?;
        let host = parse_address(address)?;
        let length = decimal(length).filter(|length| *length <= host.width)?;
        Some(Self { start: host.start & !low_bits(host.width - length), length, ..host })
    }

    fn host_mask(self) -> u128 {
        low_bits(self.width - self.length)
    }

    fn end(self) -> u128 {
        self.start | self.host_mask()
    }

    /// What lies within `::ffff:0:0/96` is IPv4.
    fn unmapped(self) -> Self {
        if self.start >> 32 != 0xFFFF || self.length < 96 {
            return self;
        }
        Self { start: self.start & low_bits(32), length: self.length - 96, width: 32 }
    }

    fn address(self) -> String {
        match self.width {
            32 => Ipv4Addr::from(self.start as u32).to_string(),
            _ => Ipv6Addr::from(self.start).to_string(),
        }
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let network = self.unmapped();
        write!(f, "{}/{}", network.address(), network.length)
    }
}

fn low_bits(count: u32) -> u128 {
    u128::MAX.unbounded_shr(128 - count)
}

/// The network of one address. Leading zeros are allowed in any part, and do not mean octal.
fn parse_address(text: &str) -> Option<Network> {
    let mut plain = String::new();
    for part in text.split_inclusive([':', '.']) {
        let padding = part
            .as_bytes()
            .windows(2)
            .take_while(|pair| pair[0] == b'0' && pair[1].is_ascii_hexdigit());
        plain.push_str(&part[padding.count()..]);
    }
    let (start, width) = match plain.parse().ok()? {
        std::net::IpAddr::V4(address) => (u32::from(address).into(), 32),
        std::net::IpAddr::V6(address) => (address.into(), 128),
    };
    Some(Network { start, length: width, width })
}

fn decimal(text: &str) -> Option<u32> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}
