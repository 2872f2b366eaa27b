//! Numbers as OpenTofu has them: binary floats of 512 bits, and the two infinities.

use std::fmt;

use dashu_int::IBig;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Number(i64);

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct NumberError(pub &'static str);

impl Number {
    /// Reads decimal text, with an optional sign, fraction and exponent.
    pub fn parse(_text: &str) -> Result<Self, NumberError> {
        todo!()
    }
    /// `None` for NaN.
    pub fn from_f64(_value: f64) -> Option<Self> {
        todo!()
    }
    /// `Some` only for a whole number that fits.
    pub fn to_i64(&self) -> Option<i64> {
        todo!()
    }
    /// `Some` only for a whole number that fits.
    pub fn to_usize(&self) -> Option<usize> {
        todo!()
    }
    /// The nearest `f64`.
    pub fn to_f64(&self) -> f64 {
        todo!()
    }
    /// `Some` only where nothing is lost.
    pub fn to_exact_f64(&self) -> Option<f64> {
        todo!()
    }
    /// Truncated towards zero; `None` for an infinity.
    pub fn to_big_integer(&self) -> Option<IBig> {
        todo!()
    }
    /// The exact value as `significand * 2^exponent`; `None` for an infinity.
    pub fn to_binary_parts(&self) -> Option<(IBig, isize)> {
        todo!()
    }
    pub fn is_integer(&self) -> bool {
        todo!()
    }
    pub fn is_infinite(&self) -> bool {
        todo!()
    }
    pub fn is_negative(&self) -> bool {
        todo!()
    }
    pub fn plus(&self, _other: &Self) -> Result<Self, NumberError> {
        todo!()
    }
    pub fn minus(&self, _other: &Self) -> Result<Self, NumberError> {
        todo!()
    }
    pub fn times(&self, _other: &Self) -> Result<Self, NumberError> {
        todo!()
    }
    pub fn divided_by(&self, _other: &Self) -> Result<Self, NumberError> {
        todo!()
    }
    pub fn modulo(&self, _other: &Self) -> Result<Self, NumberError> {
        todo!()
    }
    pub fn negated(&self) -> Self {
        todo!()
    }
    pub fn floor(&self) -> Self {
        todo!()
    }
    pub fn ceil(&self) -> Self {
        todo!()
    }
}

impl From<i64> for Number {
    fn from(value: i64) -> Self {
        Self(value)
    }
}
impl From<i32> for Number {
    fn from(value: i32) -> Self {
        Self(value.into())
    }
}
impl From<u64> for Number {
    fn from(_value: u64) -> Self {
        todo!()
    }
}
impl From<usize> for Number {
    fn from(_value: usize) -> Self {
        todo!()
    }
}
impl From<IBig> for Number {
    fn from(_value: IBig) -> Self {
        todo!()
    }
}

/// The shortest decimal text that reads back as this number, with no exponent.
impl fmt::Display for Number {
    fn fmt(&self, _f: &mut fmt::Formatter<'_>) -> fmt::Result {
        todo!()
    }
}
