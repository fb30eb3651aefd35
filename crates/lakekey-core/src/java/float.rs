//! `Double.toString` and `Float.toString` as JDK 17 prints them.
//!
//! Before JDK 19 the digits are not always the shortest that read back: `2e23` prints as
//! `1.9999999999999998E23`. The method is Steele and White's free-format one, and the extra digits
//! come from where the JDK departs from it. Each such place is marked below.

use std::ops::{Add, Div, Mul, Rem, Shl};

use num_bigint::BigInt;

use super::number::{push_integer, push_zeros};

pub(crate) fn push_double(out: &mut String, value: f64) {
    let bits = value.abs().to_bits();
    push(out, value, || Binary::new(bits, 52, 1023));
}

pub(crate) fn push_float(out: &mut String, value: f32) {
    let bits = u64::from(value.abs().to_bits());
    push(out, f64::from(value), || Binary::new(bits, 23, 127));
}

fn push(out: &mut String, value: f64, binary: impl Fn() -> Binary) {
    if value.is_nan() {
        return out.push_str("NaN");
    }
    if value.is_sign_negative() {
        out.push('-');
    }
    if value.is_infinite() {
        out.push_str("Infinity");
    } else if value == 0.0 {
        out.push_str("0.0");
    } else {
        binary().digits().push(out);
    }
}

/// A positive number: `odd` × 2^`shift`.
struct Binary {
    odd: u64,
    shift: i32,
    /// The power of two of the highest bit.
    magnitude: i32,
    /// How many bits the format keeps at this magnitude.
    precision: i32,
}

impl Binary {
    fn new(bits: u64, fraction_bits: i32, bias: i32) -> Self {
        let exponent = (bits >> fraction_bits) as i32;
        let mut mantissa = bits & ((1 << fraction_bits) - 1);
        if exponent > 0 {
            mantissa |= 1 << fraction_bits;
        }
        let unit = exponent.max(1) - bias - fraction_bits;
        let precision = mantissa.ilog2() as i32 + 1;
        let zeros = mantissa.trailing_zeros();
        Self {
            odd: mantissa >> zeros,
            shift: unit + zeros as i32,
            magnitude: unit + precision - 1,
            precision,
        }
    }

    fn digits(&self) -> Digits {
        if self.shift >= 0 && self.magnitude <= 62 {
            return self.integer_digits();
        }
        let width = self.odd.ilog2() as i32 + 1;
        let leading = self.odd as f64 / (1u64 << (width - 1)) as f64;
        // A tangent to log10 at 1.5, with the JDK's constants: it may be one too high.
        #[expect(clippy::approx_constant, reason = "the JDK rounds it so")]
        let estimate = ((leading - 1.5) * 0.289_529_654
            + 0.176_091_259
            + f64::from(self.magnitude) * 0.301_029_995_663_981)
            .floor() as i32;

        // value / 10^estimate = rest / unit, give or take margin / unit. Each is 5^a × 2^b.
        let up = (-estimate).max(0);
        let down = estimate.max(0);
        // Departure: at a power of two, the narrower gap below is used on both sides.
        let margin_twos = up + self.magnitude - self.precision - i32::from(self.odd == 1);
        let common = (up + self.shift).min(down).min(margin_twos);
        let fraction = Fraction {
            odd: self.odd,
            rest: (up, up + self.shift - common),
            unit: (down, down - common),
            margin: (up, margin_twos - common),
            estimate,
        };
        let rest_bits = width + fraction.rest.1 + bits_of_five_to(up);
        let unit_bits = fraction.unit.1 + 1 + bits_of_five_to(down + 1);
        // Departure: small cases run in int or long, where the margin can overflow.
        match rest_bits.max(unit_bits) {
            ..32 => fraction.digits(false, |n: i128| i128::from(n as i32)),
            32..64 => fraction.digits(false, |n: i128| i128::from(n as i64)),
            64..116 => fraction.digits(true, |n: i128| n),
            _ => fraction.digits(true, |n: BigInt| n),
        }
    }

    /// Departure: an integer that fits a long keeps all its digits, except those that are certainly
    /// below its precision.
    fn integer_digits(&self) -> Digits {
        let spare_bits = (self.magnitude - self.precision - 1).max(0);
        let dropped = (1u64 << spare_bits).ilog10();
        let unit = 10u64.pow(dropped);
        let rounded = ((self.odd << self.shift) + unit / 2) / unit;
        let mut buffer = itoa::Buffer::new();
        let text = buffer.format(rounded);
        let mut digits = Digits::new(text.len() as i32 + dropped as i32);
        text.trim_end_matches('0')
            .bytes()
            .for_each(|digit| digits.add(digit - b'0'));
        digits
    }
}

/// The bits in 5^`power`: exact while that fits a long, and the JDK's overestimate beyond.
fn bits_of_five_to(power: i32) -> i32 {
    match power {
        0 => 0,
        1..27 => 5u64.pow(power as u32).ilog2() as i32 + 1,
        _ => power * 3,
    }
}

trait Integer:
    Clone
    + Ord
    + From<u64>
    + TryInto<u8>
    + Add<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Rem<Output = Self>
    + Shl<i32, Output = Self>
{
}

impl Integer for i128 {}
impl Integer for BigInt {}

/// The three terms of digit generation, each as its powers of five and of two.
struct Fraction {
    odd: u64,
    rest: (i32, i32),
    unit: (i32, i32),
    margin: (i32, i32),
    estimate: i32,
}

impl Fraction {
    fn digits<N: Integer>(&self, is_bound_inclusive: bool, wrap: impl Fn(N) -> N) -> Digits {
        let term = |(fives, twos)| (0..fives).fold(N::from(1), |n, _| n * N::from(5)) << twos;
        let mut rest = term(self.rest) * N::from(self.odd);
        let mut margin = term(self.margin);
        let unit = term(self.unit);
        let whole = unit.clone() * N::from(10);

        let mut digits = Digits::new(self.estimate + 1);
        let mut first = true;
        loop {
            let digit = (rest.clone() / unit.clone()).try_into().unwrap_or(9);
            rest = rest % unit.clone() * N::from(10);
            margin = wrap(margin * N::from(10));
            let reach = wrap(rest.clone() + margin.clone());
            let overflowed = !first && margin <= N::from(0);
            let low = overflowed || rest < margin;
            let high = overflowed || reach > whole || (is_bound_inclusive && reach == whole);
            if first && digit == 0 && !high {
                digits.point -= 1;
            } else {
                digits.add(digit);
            }
            // Scientific form always shows a second digit, so the JDK computes that digit.
            let wants_more = first && !(-2..=8).contains(&digits.point);
            first = false;
            if wants_more || !(low || high) {
                continue;
            }
            let twice = rest * N::from(2);
            if high && (!low || twice > whole || (twice == whole && digit % 2 == 1)) {
                digits.round_up();
            }
            return digits;
        }
    }
}

/// 0.`digits` × 10^`point`.
struct Digits {
    digits: [u8; 24],
    len: usize,
    point: i32,
}

impl Digits {
    fn new(point: i32) -> Self {
        Self {
            digits: [0; 24],
            len: 0,
            point,
        }
    }

    fn add(&mut self, digit: u8) {
        self.digits[self.len] = digit;
        self.len += 1;
    }

    fn round_up(&mut self) {
        for digit in self.digits[..self.len].iter_mut().rev() {
            *digit = (*digit + 1) % 10;
            if *digit != 0 {
                return;
            }
        }
        self.digits[0] = 1;
        self.point += 1;
    }

    fn push(&self, out: &mut String) {
        let digits = &self.digits[..self.len];
        let push_all = |out: &mut String, digits: &[u8]| {
            out.extend(digits.iter().map(|digit| char::from(b'0' + digit)));
        };
        if (-2..=0).contains(&self.point) {
            out.push_str("0.");
            push_zeros(out, self.point.unsigned_abs() as usize);
            return push_all(out, digits);
        }
        let plain = (1..=7).contains(&self.point);
        let before_point = if plain { self.point as usize } else { 1 };
        let (whole, fraction) = digits.split_at(before_point.min(self.len));
        push_all(out, whole);
        push_zeros(out, before_point - whole.len());
        out.push('.');
        push_all(out, if fraction.is_empty() { &[0] } else { fraction });
        if !plain {
            out.push('E');
            push_integer(out, self.point - 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn double(value: f64) -> String {
        let mut out = String::new();
        push_double(&mut out, value);
        out
    }

    #[test]
    fn doubles_have_the_digits_of_jdk_17() {
        for (value, expected) in [
            (1.0, "1.0"),
            (-0.0, "-0.0"),
            (0.001, "0.001"),
            (1e-4, "1.0E-4"),
            (1e7, "1.0E7"),
            (1234.5, "1234.5"),
            (2e23, "1.9999999999999998E23"),
            (2.82879384806159e17, "2.82879384806159008E17"),
            (5e-324, "4.9E-324"),
        ] {
            assert_eq!(double(value), expected);
        }
    }

    #[test]
    fn random_doubles_read_back_unchanged() {
        let mut random = fastrand::Rng::with_seed(17);
        for _ in 0..500 {
            let value = f64::from_bits(random.u64(..f64::INFINITY.to_bits()));
            assert_eq!(double(value).parse(), Ok(value));
        }
    }
}
