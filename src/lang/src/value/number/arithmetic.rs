//! Arithmetic, with the signed zeros and infinities of IEEE 754. What would be NaN is an error.

use super::{Float, Form, INTEGER_BITS, Number, NumberError, TEXT_BITS};

impl Number {
    pub fn plus(&self, other: &Self) -> Result<Self, NumberError> {
        let bits = self.bits().max(other.bits());
        if let Some(sum) = self.small_result(other, bits, i64::checked_add) {
            return Ok(sum);
        }
        let same_sign = self.has_minus_sign() == other.has_minus_sign();
        match (self.to_float(), other.to_float()) {
            (None, None) if !same_sign => Err(NumberError("opposite infinities have no sum")),
            (None, _) => Ok(self.clone()),
            (_, None) => Ok(other.clone()),
            _ if self.is_zero() && other.is_zero() => {
                Ok(Self::zero(same_sign && self.has_minus_sign(), bits))
            }
            (Some(left), Some(right)) => Self::rounded(left + right, bits).within_range(),
        }
    }

    pub fn minus(&self, other: &Self) -> Result<Self, NumberError> {
        self.plus(&other.negated())
    }

    /// A product takes more precision than its operands had where it needs it.
    pub fn times(&self, other: &Self) -> Result<Self, NumberError> {
        let bits = self.bits().max(other.bits());
        let negative = self.has_minus_sign() != other.has_minus_sign();
        if self.is_zero() || other.is_zero() {
            if self.is_infinite() || other.is_infinite() {
                return Err(NumberError("zero and infinity have no product"));
            }
            return Ok(Self::zero(negative, bits));
        }
        if let Some(product) = self.small_result(other, bits, i64::checked_mul) {
            return Ok(product);
        }
        let (Some(left), Some(right)) = (self.to_float(), other.to_float()) else {
            return Ok(Self::infinity(negative));
        };
        let product = (left * right).with_precision(TEXT_BITS as usize).value();
        let bits = bits.max(product.digits() as u32);
        Self::rounded(product, bits).within_range()
    }

    pub fn divided_by(&self, other: &Self) -> Result<Self, NumberError> {
        let bits = self.bits().max(other.bits());
        let negative = self.has_minus_sign() != other.has_minus_sign();
        if self.is_zero() && other.is_zero() {
            return Err(NumberError("zero cannot be divided by zero"));
        }
        if self.is_zero() || (other.is_infinite() && !self.is_infinite()) {
            return Ok(Self::zero(negative, bits));
        }
        let exactly = |left: i64, right| (left.checked_rem(right)? == 0).then(|| left / right);
        if let Some(quotient) = self.small_result(other, bits, exactly) {
            return Ok(quotient);
        }
        match (self.to_float(), other.to_float()) {
            (None, None) => Err(NumberError("infinity cannot be divided by infinity")),
            (Some(left), Some(right)) if !other.is_zero() => {
                Self::rounded(left / right, bits).within_range()
            }
            _ => Ok(Self::infinity(negative)),
        }
    }

    /// What truncating division leaves, at the dividend's precision. Modulo zero changes nothing.
    pub fn modulo(&self, other: &Self) -> Result<Self, NumberError> {
        let bits = self.bits();
        if other.is_zero() || (self.is_zero() && !other.is_infinite()) {
            return Ok(self.clone());
        }
        if bits >= INTEGER_BITS
            && let Some(remainder) = self.small_result(other, bits, i64::checked_rem)
        {
            return Ok(remainder);
        }
        let (Some(dividend), Some(divisor), Some(quotient)) =
            (self.to_float(), other.to_float(), self.divided_by(other)?.to_float())
        else {
            return Err(NumberError("there is no remainder where an operand is infinite"));
        };
        let narrowed = |float: Float| float.with_precision(bits as usize).value();
        let taken = narrowed(divisor * narrowed(quotient.trunc()));
        Self::rounded(dividend - taken, bits).within_range()
    }

    pub fn negated(&self) -> Self {
        match &self.0 {
            Form::Small(0, bits) => Self::zero(true, *bits),
            Form::NegativeZero(bits) => Self::zero(false, *bits),
            Form::Small(i64::MIN, bits) => Self::rounded(-Float::from(i64::MIN), *bits),
            Form::Small(value, bits) => Self(Form::Small(-value, *bits)),
            Form::Large(float) => Self::rounded(-Float::clone(float), self.bits()),
            Form::Infinite { negative } => Self::infinity(!negative),
        }
    }

    pub fn floor(&self) -> Self {
        self.made_whole(Float::floor)
    }

    pub fn ceil(&self) -> Self {
        self.made_whole(Float::ceil)
    }

    fn made_whole(&self, round: fn(&Float) -> Float) -> Self {
        match &self.0 {
            Form::Large(float) => Self::rounded(round(float), self.bits()),
            Form::NegativeZero(bits) => Self::zero(false, *bits),
            Form::Small(..) | Form::Infinite { .. } => self.clone(),
        }
    }

    fn small_result(
        &self,
        other: &Self,
        bits: u32,
        operate: fn(i64, i64) -> Option<i64>,
    ) -> Option<Self> {
        let (Form::Small(left, _), Form::Small(right, _)) = (&self.0, &other.0) else {
            return None;
        };
        Self::small(operate(*left, *right)?, bits)
    }
}
