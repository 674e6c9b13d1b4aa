//! Fractions that are reduced only when they must be, since a gcd costs more than all else in a link.

use num_integer::Integer;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Fraction {
    pub(crate) numerator: u128,
    pub(crate) denominator: u128,
}

impl Fraction {
    pub(crate) fn whole(numerator: u128) -> Self {
        Self { numerator, denominator: 1 }
    }

    fn reduced(self) -> Self {
        let common = self.numerator.gcd(&self.denominator).max(1);
        Self { numerator: self.numerator / common, denominator: self.denominator / common }
    }

    pub(crate) fn times(self, other: Self) -> Self {
        let numerator = self.numerator.checked_mul(other.numerator);
        let denominator = self.denominator.checked_mul(other.denominator);
        if let (Some(numerator), Some(denominator)) = (numerator, denominator) {
            return Self { numerator, denominator };
        }
        let (own, other) = (self.reduced(), other.reduced());
        let first = Self { numerator: own.numerator, denominator: other.denominator }.reduced();
        let second = Self { numerator: other.numerator, denominator: own.denominator }.reduced();
        Self {
            numerator: first.numerator.saturating_mul(second.numerator),
            denominator: first.denominator.saturating_mul(second.denominator),
        }
    }

    pub(crate) fn over(self, other: Self) -> Self {
        self.times(Self { numerator: other.denominator, denominator: other.numerator.max(1) }).reduced()
    }

    pub(crate) fn ceil(self) -> u64 {
        let whole =
            if self.denominator == 1 { self.numerator } else { self.numerator.div_ceil(self.denominator) };
        whole.try_into().unwrap_or(u64::MAX)
    }
}
