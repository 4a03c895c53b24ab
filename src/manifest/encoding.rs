//! Bytes to text, and back to the same bytes.

use super::Error;

/// A file's text, without its byte order mark.
#[derive(Debug)]
pub struct Text {
    text: String,
    encoding: Encoding,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Encoding {
    Utf8,
    Utf8WithMark,
    /// What `>` writes in Windows PowerShell.
    Utf16Le,
    Utf16Be,
}

impl Text {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Takes other text, and keeps the encoding.
    pub fn replace(&mut self, text: String) {
        self.text = text;
    }

    /// Writes other text in the encoding that this was read from.
    pub fn encode(&self, text: &str) -> Vec<u8> {
        let marked = || std::iter::once(0xfeff).chain(text.encode_utf16());
        match self.encoding {
            Encoding::Utf8 => text.into(),
            Encoding::Utf8WithMark => format!("\u{feff}{text}").into(),
            Encoding::Utf16Le => marked().flat_map(u16::to_le_bytes).collect(),
            Encoding::Utf16Be => marked().flat_map(u16::to_be_bytes).collect(),
        }
    }
}

/// Reads UTF-8, or UTF-16 that starts with a byte order mark.
pub fn decode(mut bytes: Vec<u8>) -> Result<Text, Error> {
    let (text, encoding) = match bytes.as_slice() {
        [0xff, 0xfe, rest @ ..] => (utf16(rest, u16::from_le_bytes)?, Encoding::Utf16Le),
        [0xfe, 0xff, rest @ ..] => (utf16(rest, u16::from_be_bytes)?, Encoding::Utf16Be),
        [0xef, 0xbb, 0xbf, ..] => (utf8(bytes.split_off(3))?, Encoding::Utf8WithMark),
        _ => (utf8(bytes)?, Encoding::Utf8),
    };
    // The parser would take a NUL for the end of the text, and drop the rest.
    if let Some(at) = text.find('\0') {
        let cause = "a NUL byte: this is not text, or it is UTF-16 without a byte order mark, or \
                     UTF-32; save it as UTF-8";
        return Err(Error::new(last_line(&text.as_bytes()[..at]), cause));
    }
    Ok(Text { text, encoding })
}

fn utf8(bytes: Vec<u8>) -> Result<String, Error> {
    String::from_utf8(bytes).map_err(|error| {
        let line = last_line(&error.as_bytes()[..error.utf8_error().valid_up_to()]);
        Error::new(line, "the text is not valid UTF-8; save it as UTF-8")
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Error> {
    let invalid = |read: &str| {
        Error::new(last_line(read.as_bytes()), "the text is not valid UTF-16; save it as UTF-8")
    };
    let (pairs, odd) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    for c in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(c.map_err(|_| invalid(&text))?);
    }
    if odd.is_empty() { Ok(text) } else { Err(invalid(&text)) }
}

fn last_line(bytes: &[u8]) -> usize {
    bytes.split(|&byte| byte == b'\n').count()
}
