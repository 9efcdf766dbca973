//! Numbers as a reader wants them: short, and never rounded in a way that misleads.

/// `25,200`.
pub fn count(number: u64) -> String {
    let digits = number.to_string();
    let mut text = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// `1 node`, `3 nodes`.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// `62%`, `99.96%`, `0.04%`. Only all is `100%`, and only none is `0%`.
pub fn percent(share: f64) -> String {
    let value = share * 100.0;
    if value > 0.0 && value < 0.001 {
        "<0.001%".into()
    } else if (90.0..100.0).contains(&value) {
        // Cut, not rounded, so that a miss of 99.9% never reads as 99.9%.
        let places = [99.0, 99.9, 99.99, 99.999].iter().filter(|&&nines| value > nines).count();
        let scale = 10f64.powi(places.max(1) as i32);
        let cut = ((value * scale + 1e-6).floor()).min(100.0 * scale - 1.0) / scale;
        format!("{cut}%")
    } else if value < 1.0 {
        format!("{}%", digits(value, 1))
    } else {
        format!("{}%", digits(value, 2))
    }
}

/// `0.42 ms`, `6.1 ms`, `250 ms`, `1.2 s`.
pub fn millis(ms: f64) -> String {
    if ms < 999.5 { format!("{} ms", digits(ms, 2)) } else { format!("{} s", digits(ms / 1e3, 2)) }
}

pub fn seconds(s: f64) -> String {
    format!("{} s", digits(s, 2))
}

/// A measured amount, to three digits: `25,200`, `4.5`.
pub fn amount(value: f64) -> String {
    if value < 1000.0 {
        return digits(value, 2);
    }
    let unit = 10f64.powf(value.log10().floor() - 2.0);
    count(((value / unit).round() * unit) as u64)
}

/// `25,200/s`.
pub fn rate(per_second: f64) -> String {
    format!("{}/s", amount(per_second))
}

/// `15k`, `1.5M`: for axes.
pub fn short(value: f64) -> String {
    match value {
        1e6.. => format!("{}M", digits(value / 1e6, 3)),
        1e3.. => format!("{}k", digits(value / 1e3, 3)),
        _ => digits(value, 3),
    }
}

pub fn bytes(bytes: u64) -> String {
    bytesize::ByteSize(bytes).display().si().to_string()
}

/// At least `significant` digits and all of the whole part, with no trailing zeros.
pub fn digits(value: f64, significant: i32) -> String {
    let magnitude = if value == 0.0 { 0.0 } else { value.abs().log10().floor() };
    let places = (f64::from(significant - 1) - magnitude).clamp(0.0, 9.0) as usize;
    let text = format!("{value:.places$}");
    if places == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_is_never_rounded_to_all_or_none() {
        let shares = [0.0, 1e-7, 0.0004, 0.062, 0.62, 0.9, 0.996, 0.99899, 0.999, 0.9996, 1.0];
        let expected = "0% <0.001% 0.04% 6.2% 62% 90% 99.6% 99.8% 99.9% 99.96% 100%";
        assert_eq!(shares.map(percent).join(" "), expected);
        assert_eq!(percent(1.0 - 1e-12), "99.9999%");
    }

    #[test]
    fn times_and_amounts_keep_the_digits_that_matter() {
        assert_eq!([0.423, 6.08, 250.4, 999.7].map(millis), ["0.42 ms", "6.1 ms", "250 ms", "1 s"]);
        assert_eq!([0.0, 4.52, 25_249.0].map(amount), ["0", "4.5", "25,200"]);
        assert_eq!([500.0, 12_500.0, 2e6].map(short), ["500", "12.5k", "2M"]);
        assert_eq!(count(1_234_567), "1,234,567");
    }
}
