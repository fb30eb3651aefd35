//! A JSON number as Java's `BigDecimal` holds it, with all of its digits.

use num_bigint::{BigInt, Sign};

/// Keeps `1e999999999` from being multiplied out. Jackson refuses a longer number too.
const MAX_DIGITS: usize = 1_000;

pub(super) struct BigDecimal {
    pub unscaled: BigInt,
    pub scale: i64,
}

pub(super) fn is_integer(number: &str) -> bool {
    !number.contains(['.', 'e', 'E'])
}

impl BigDecimal {
    /// Takes what `new BigDecimal(text)` takes, in ASCII digits.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let scale = fraction.len() as i64 - i64::from(exponent.parse::<i32>().ok()?);
        let unsigned = whole.strip_prefix(['-', '+']).unwrap_or(whole);
        let mut digits = unsigned.bytes().chain(fraction.bytes());
        if text.len().max(scale.unsigned_abs() as usize) > MAX_DIGITS
            || !digits.all(|byte| byte.is_ascii_digit())
        {
            return None;
        }
        let unscaled = format!("{whole}{fraction}").parse().ok()?;
        Some(Self { unscaled, scale })
    }

    /// The unscaled value at another scale, cut toward zero, and whether that lost nothing.
    pub(super) fn at_scale(&self, scale: u32) -> (BigInt, bool) {
        let shift = i64::from(scale) - self.scale;
        let power = BigInt::from(10).pow(shift.unsigned_abs() as u32);
        match shift {
            0.. => (&self.unscaled * power, true),
            _ => (
                &self.unscaled / &power,
                &self.unscaled % &power == BigInt::ZERO,
            ),
        }
    }

    pub(super) fn precision(&self) -> i64 {
        self.unscaled.magnitude().to_string().len() as i64
    }

    fn sign(&self) -> &'static str {
        match self.unscaled.sign() {
            Sign::Minus => "-",
            Sign::NoSign | Sign::Plus => "",
        }
    }

    /// `toPlainString`, for a scale that is not negative.
    pub(super) fn plain(&self) -> String {
        let scale = self.scale as usize;
        let digits = self.unscaled.magnitude().to_string();
        let digits = "0".repeat((scale + 1).saturating_sub(digits.len())) + &digits;
        let (whole, fraction) = digits.split_at(digits.len() - scale);
        let point = if scale == 0 { "" } else { "." };
        format!("{}{whole}{point}{fraction}", self.sign())
    }

    /// `toString`.
    pub(super) fn java_text(&self) -> String {
        let exponent = self.precision() - 1 - self.scale;
        if self.scale >= 0 && exponent >= -6 {
            return self.plain();
        }
        let digits = self.unscaled.magnitude().to_string();
        let (first, rest) = digits.split_at(1);
        let point = if rest.is_empty() { "" } else { "." };
        format!("{}{first}{point}{rest}E{exponent:+}", self.sign())
    }
}

/// `BigInteger.longValue`, which keeps the low 64 bits.
pub(super) fn wrapped(number: &BigInt) -> i64 {
    let low = number.iter_u64_digits().next().unwrap_or(0).cast_signed();
    match number.sign() {
        Sign::Minus => low.wrapping_neg(),
        Sign::NoSign | Sign::Plus => low,
    }
}

/// The two's complement of `number` in exactly `size` bytes.
pub(super) fn padded(number: &BigInt, size: usize) -> Option<Vec<u8>> {
    let bytes = number.to_signed_bytes_be();
    let padding = size.checked_sub(bytes.len()).filter(|n| *n <= MAX_DIGITS)?;
    let fill = if number.sign() == Sign::Minus {
        0xff
    } else {
        0
    };
    Some([vec![fill; padding], bytes].concat())
}
