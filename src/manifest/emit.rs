//! Writes YAML in kubectl's layout. The reader's own rules decide what needs quotes, so the text
//! reads back to the same value.

use std::fmt::Write;

use serde_json::Value;

use super::{Error, MAX_DEPTH, scalar, tree};

/// YAML looks only 1,024 characters ahead for the colon after a key.
const MAX_SIMPLE_KEY: usize = 1_000;

/// One document, with no `---`, ending in a line break. Fails for a value too deep to read back.
pub fn to_yaml(value: &Value) -> Result<String, Error> {
    if is_deeper(value, MAX_DEPTH) {
        return Err(Error::new(1, tree::too_deep()));
    }
    let mut yaml = String::new();
    write_value(&mut yaml, value, 0);
    Ok(yaml)
}

/// A value on one line, for use inside `{}` or `[]`.
pub(super) fn to_flow(value: &Value) -> String {
    let string = |text: &str| {
        let mut out = String::new();
        if text.contains([',', '[', ']', '{', '}', ':', '?']) {
            write_quoted(&mut out, text);
        } else {
            write_string(&mut out, text);
        }
        out
    };
    match value {
        Value::Object(map) => {
            let entries = map.iter().map(|(key, value)| string(key) + ": " + &to_flow(value));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
        Value::Array(items) => {
            format!("[{}]", items.iter().map(to_flow).collect::<Vec<_>>().join(", "))
        }
        Value::String(text) => string(text),
        other => other.to_string(),
    }
}

fn is_deeper(value: &Value, levels: usize) -> bool {
    match value {
        Value::Array(items) => levels == 0 || items.iter().any(|v| is_deeper(v, levels - 1)),
        Value::Object(map) => levels == 0 || map.values().any(|v| is_deeper(v, levels - 1)),
        _ => false,
    }
}

/// Continues the current line, and indents those after it.
fn write_value(out: &mut String, value: &Value, indent: usize) {
    match value {
        Value::Object(map) if !map.is_empty() => {
            for (position, (key, value)) in map.iter().enumerate() {
                pad(out, if position == 0 { 0 } else { indent });
                write_entry(out, key, value, indent);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (position, item) in items.iter().enumerate() {
                pad(out, if position == 0 { 0 } else { indent });
                out.push_str("- ");
                write_value(out, item, indent + 2);
            }
        }
        Value::String(text) if indent > 0 && fits_block(text) => write_block(out, text, indent),
        Value::String(text) => {
            write_string(out, text);
            out.push('\n');
        }
        other => {
            let _ = writeln!(out, "{other}");
        }
    }
}

fn write_entry(out: &mut String, key: &str, value: &Value, indent: usize) {
    let start = out.len();
    write_string(out, key);
    if out.len() - start > MAX_SIMPLE_KEY {
        out.insert_str(start, "? ");
        out.push('\n');
        pad(out, indent);
    }
    out.push(':');
    let (own_line, indent) = match value {
        Value::Object(map) if !map.is_empty() => (true, indent + 2),
        Value::Array(items) if !items.is_empty() => (true, indent),
        _ => (false, indent + 2),
    };
    if own_line {
        out.push('\n');
    }
    pad(out, if own_line { indent } else { 1 });
    write_value(out, value, indent);
}

fn pad(out: &mut String, width: usize) {
    out.extend(std::iter::repeat_n(' ', width));
}

/// Whether a `|` block holds the text with no indicator but `-`.
fn fits_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with([' ', '\t', '\n'])
        && !text.ends_with("\n\n")
        && text.split('\n').all(|line| !line.ends_with([' ', '\t']))
        && text.chars().all(|c| matches!(c, '\n' | '\t') || !needs_escape(c))
}

fn write_block(out: &mut String, text: &str, indent: usize) {
    out.push_str(if text.ends_with('\n') { "|\n" } else { "|-\n" });
    for line in text.lines() {
        pad(out, if line.is_empty() { 0 } else { indent });
        out.push_str(line);
        out.push('\n');
    }
}

fn write_string(out: &mut String, text: &str) {
    if fits_plain(text) { out.push_str(text) } else { write_quoted(out, text) }
}

fn write_quoted(out: &mut String, text: &str) {
    out.push('"');
    for c in text.chars() {
        match c {
            '"' | '\\' | '\n' | '\r' | '\t' => out.extend(c.escape_default()),
            _ if needs_escape(c) => {
                let _ = write!(out, "\\u{:04x}", u32::from(c));
            }
            _ => out.push(c),
        }
    }
    out.push('"');
}

fn fits_plain(text: &str) -> bool {
    let is_flag = |rest: &str| rest.trim_start_matches('-').starts_with(char::is_alphabetic);
    let starts_well = text.starts_with(|c: char| c.is_alphanumeric() || "/$_(".contains(c))
        || (is_flag(text) && !text.starts_with("---"));
    // Other YAML 1.1 readers take `12:30` for a number and `2026-01-01` for a date.
    let is_time = text.starts_with(|c: char| c.is_ascii_digit()) && text.contains([':', '-']);
    starts_well
        && !is_time
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !text.contains(" #")
        && !text.chars().any(needs_escape)
        && scalar::is_string(text)
}

/// What YAML forbids or takes for a line break, and what could steer a terminal.
pub(super) fn needs_escape(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        || matches!(c, '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}
