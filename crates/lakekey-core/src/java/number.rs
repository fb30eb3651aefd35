//! Integers, bytes and `BigDecimal` as text.

use num_bigint::BigInt;

#[inline]
pub(crate) fn push_integer(out: &mut String, value: impl itoa::Integer) {
    out.push_str(itoa::Buffer::new().format(value));
}

/// Appends at least `width` digits. A minus sign comes before the zeros and does not count.
#[inline(always)]
pub(crate) fn push_padded(out: &mut String, value: i64, width: usize) {
    match (value, width) {
        (0..100, 2) => push_pair(out, value as usize),
        (0..10_000, 4) => {
            push_pair(out, value as usize / 100);
            push_pair(out, value as usize % 100);
        }
        _ => push_any_padded(out, value, width),
    }
}

/// A copy of constant length compiles to one store, where others call `memcpy`.
#[inline(always)]
fn push_pair(out: &mut String, value: usize) {
    const PAIRS: &str = "\
        00010203040506070809101112131415161718192021222324252627282930313233343536373839\
        40414243444546474849505152535455565758596061626364656667686970717273747576777879\
        8081828384858687888990919293949596979899";
    out.push_str(&PAIRS[2 * value..2 * value + 2]);
}

fn push_any_padded(out: &mut String, value: i64, width: usize) {
    if value < 0 {
        out.push('-');
    }
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(value.unsigned_abs());
    push_zeros(out, width.saturating_sub(digits.len()));
    out.push_str(digits);
}

pub(crate) fn push_zeros(out: &mut String, count: usize) {
    out.extend(std::iter::repeat_n('0', count));
}

pub(crate) fn push_hex(out: &mut String, bytes: &[u8]) {
    const DIGITS: &[u8; 16] = b"0123456789abcdef";
    for byte in bytes {
        out.push(char::from(DIGITS[usize::from(byte >> 4)]));
        out.push(char::from(DIGITS[usize::from(byte & 15)]));
    }
}

/// Appends `Arrays.toString(byte[])`, such as `[0, -85, 16]`.
pub(crate) fn push_byte_list(out: &mut String, bytes: &[u8]) {
    out.push('[');
    for (i, &byte) in bytes.iter().enumerate() {
        if i > 0 {
            out.push_str(", ");
        }
        push_integer(out, byte as i8);
    }
    out.push(']');
}

/// Printing takes time quadratic in the length, so one corrupt value could stall a partition.
pub(crate) const MAX_DECIMAL_BYTES: usize = 4096;

/// A `BigDecimal` in Avro's encoding.
#[derive(Clone, Copy)]
pub(crate) struct Decimal<'a> {
    unscaled: &'a [u8],
    scale: u32,
}

impl<'a> Decimal<'a> {
    /// `unscaled` is big-endian two's complement. `None` if it is empty or over the limit.
    pub(crate) fn new(unscaled: &'a [u8], scale: u32) -> Option<Self> {
        (1..=MAX_DECIMAL_BYTES)
            .contains(&unscaled.len())
            .then_some(Self { unscaled, scale })
    }

    fn to_i128(self) -> Option<i128> {
        let sign = if self.unscaled[0] < 0x80 { 0 } else { 0xFF };
        let (padding, low) = self
            .unscaled
            .split_at(self.unscaled.len().saturating_sub(16));
        let mut bytes = [sign; 16];
        bytes[16 - low.len()..].copy_from_slice(low);
        let fits = padding.iter().all(|byte| *byte == sign) && (bytes[0] ^ sign) < 0x80;
        fits.then(|| i128::from_be_bytes(bytes))
    }

    /// Appends `BigDecimal.toString`.
    pub(crate) fn push(self, out: &mut String) {
        match self.to_i128() {
            Some(value) => self.push_scaled(out, itoa::Buffer::new().format(value)),
            None => self.push_scaled(
                out,
                &BigInt::from_signed_bytes_be(self.unscaled).to_string(),
            ),
        }
    }

    /// Appends `BigDecimal.toPlainString`, for a value of up to 38 digits.
    pub(crate) fn push_plain(self, out: &mut String) {
        let value = self.to_i128().unwrap_or_default();
        let scale = self.scale as usize;
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(value.unsigned_abs());
        if digits.len() > scale {
            return self.push(out);
        }
        out.push_str(if value < 0 { "-0." } else { "0." });
        push_zeros(out, scale - digits.len());
        out.push_str(digits);
    }

    /// Whether it has at most `precision` digits, which must be 38 or fewer.
    pub(crate) fn fits(self, precision: u32) -> bool {
        self.to_i128()
            .is_some_and(|value| value.unsigned_abs() < 10u128.pow(precision))
    }

    fn push_scaled(self, out: &mut String, integer: &str) {
        let digits = integer.trim_start_matches('-');
        out.push_str(&integer[..integer.len() - digits.len()]);
        let before_point = digits.len() as i64 - i64::from(self.scale);
        if (-5..=0).contains(&before_point) {
            out.push_str("0.");
            push_zeros(out, before_point.unsigned_abs() as usize);
            out.push_str(digits);
            return;
        }
        let (whole, fraction) = digits.split_at(before_point.max(1) as usize);
        out.push_str(whole);
        if !fraction.is_empty() {
            out.push('.');
            out.push_str(fraction);
        }
        if before_point < 0 {
            out.push('E');
            push_integer(out, before_point - 1);
        }
    }

    /// `BigDecimal.longValue`: the low 64 bits of the integer part.
    pub(crate) fn long_value(self) -> i64 {
        if let Some(value) = self.to_i128() {
            return 10i128
                .checked_pow(self.scale)
                .map_or(0, |unit| (value / unit) as i64);
        }
        // A byte holds under three digits, so such a scale leaves no integer part.
        if self.scale as usize > 3 * self.unscaled.len() {
            return 0;
        }
        let whole = BigInt::from_signed_bytes_be(self.unscaled) / BigInt::from(10).pow(self.scale);
        let low = whole.iter_u64_digits().next().unwrap_or(0) as i64;
        if whole < BigInt::ZERO {
            low.wrapping_neg()
        } else {
            low
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_turn_scientific_below_a_millionth() {
        for (unscaled, scale, expected) in [
            (12300i32, 2, "123.00"),
            (0, 6, "0.000000"),
            (0, 8, "0E-8"),
            (1, 7, "1E-7"),
            (-123, 10, "-1.23E-8"),
            (12345, 10, "0.0000012345"),
            (-5, 0, "-5"),
        ] {
            let mut out = String::new();
            Decimal::new(&unscaled.to_be_bytes(), scale)
                .unwrap()
                .push(&mut out);
            assert_eq!(out, expected);
        }
    }

    #[test]
    fn a_huge_scale_costs_nothing() {
        assert_eq!(Decimal::new(&[0x7F; 20], u32::MAX).unwrap().long_value(), 0);
    }
}
