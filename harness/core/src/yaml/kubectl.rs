//! What a scalar means to kubectl and Helm, which read YAML 1.1 into Go's types and then write those as JSON.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use serde_json::{Number, Value};

use super::{Node, Problem, Span};

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// A tag decides whether a scalar is text, whatever its quotes.
pub fn scalar(text: String, is_plain: bool, tag: Option<&str>, span: Span) -> Result<Node, Problem> {
    Ok(match tag {
        None => Node::scalar(text, is_plain, span),
        Some("!!bool" | "!!int" | "!!float" | "!!null") => Node::scalar(text, true, span),
        Some("!!merge" | "!") if text == "<<" => Node::scalar(text, true, span),
        Some("!!binary") => {
            let bytes = BASE64.decode(text.replace(['\n', '\r'], ""));
            let bytes = bytes.map_err(|_| Problem::at(span, "this is not base64").fix("remove `!!binary`"))?;
            // Go's JSON writes a U+FFFD for each byte that is no UTF-8.
            let parts =
                bytes.utf8_chunks().map(|part| part.valid().to_owned() + &"\u{fffd}".repeat(part.invalid().len()));
            Node::scalar(parts.collect::<String>(), false, span)
        }
        Some(_) => Node::scalar(text, false, span),
    })
}

/// The value of a plain scalar, unless that is text.
pub fn value(text: &str) -> Option<Value> {
    boolean(text).map(Value::from).or_else(|| integer(text).map(Value::from)).or_else(|| {
        let float = float(text)?;
        // Go writes 1.0 as 1, which is then a whole number to the API.
        float.to_string().parse::<i64>().ok().map(Value::from).or(Number::from_f64(float).map(Value::Number))
    })
}

/// The name that a plain key gets in JSON, unless that is its text. So `on` is "true", and `1.30` is "1.3".
pub fn key(text: &str) -> Option<String> {
    let flag = boolean(text).map(|flag| flag.to_string());
    flag.or_else(|| integer(text).map(|number| number.to_string())).or_else(|| {
        let float = float(text)? as f32;
        let scientific = format!("{float:e}");
        let Some((digits, exponent)) = scientific.split_once('e') else {
            return Some(scientific.replace("inf", ".inf").replace("NaN", ".nan"));
        };
        Some(match exponent.parse::<i32>().ok()? {
            -4..6 => float.to_string(),
            exponent => format!("{digits}e{exponent:+03}"),
        })
    })
}

fn boolean(text: &str) -> Option<bool> {
    match text {
        "y" | "Y" => Some(true),
        "n" | "N" => Some(false),
        _ => super::boolean(text),
    }
}

fn starts_as_a_number(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_digit() || first == '+' || first == '-')
}

fn integer(text: &str) -> Option<i64> {
    i64::try_from(wide_integer(text)?).ok()
}

/// As in Go's source: `0644` and `0o644` are octal, and there are `0x` and `0b`.
fn wide_integer(text: &str) -> Option<i128> {
    let text = starts_as_a_number(text).then(|| text.replace('_', ""))?;
    if let Some(number) = text.strip_prefix("0b").and_then(|digits| i64::from_str_radix(digits, 2).ok()) {
        return Some(number.into());
    }
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(&text).to_ascii_lowercase();
    let prefixed = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8)]
        .into_iter()
        .find_map(|(prefix, radix)| Some((unsigned.strip_prefix(prefix).filter(|_| unsigned != "0")?, radix)));
    let (digits, radix) = prefixed.unwrap_or((&unsigned, 10));
    let size = i128::from(u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?);
    let number = if text.starts_with('-') { -size } else { size };
    // Only a number with no sign may be too large for 63 bits.
    (i64::try_from(number).is_ok() || !text.starts_with(['+', '-'])).then_some(number)
}

fn float(text: &str) -> Option<f64> {
    match text {
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => return Some(f64::INFINITY),
        "-.inf" | "-.Inf" | "-.INF" => return Some(f64::NEG_INFINITY),
        ".nan" | ".NaN" | ".NAN" => return Some(f64::NAN),
        _ => {}
    }
    if let Some(number) = wide_integer(text) {
        return Some(number as f64);
    }
    // After a leading point, a `_` may stand only between digits.
    let is_digit_at = |at: usize| text.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
    let is_fraction =
        text.starts_with('.') && text.match_indices('_').all(|(at, _)| is_digit_at(at - 1) && is_digit_at(at + 1));
    let digits = (is_fraction || starts_as_a_number(text)).then(|| text.replace('_', ""))?;
    digits.parse().ok().filter(|float: &f64| float.is_finite())
}
