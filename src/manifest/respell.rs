//! Spellings that kubectl accepts and YAML 1.2 does not, such as `[-f, -]` and `"it\'s"`.
//!
//! Where the parser stops at one, it is rewritten in a copy of the text, and the copy is parsed.

use std::borrow::Cow;

use granit_parser::{ErrorKind, ScanError};

pub struct Respelt<'a> {
    pub text: Cow<'a, str>,
    /// Where each new spelling ends, in the copy and in the original. In order.
    ends: Vec<(usize, usize)>,
}

impl<'a> Respelt<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text: text.into(), ends: Vec::new() }
    }

    /// The offset in the original of an offset in the copy.
    pub fn original(&self, offset: usize) -> usize {
        let passed = self.ends.partition_point(|&(end, _)| end <= offset);
        self.ends[..passed].last().map_or(offset, |&(end, original)| original + offset - end)
    }

    /// Rewrites what the parser stopped at. `None` if kubectl would have stopped there too.
    pub fn mend(&mut self, error: &ScanError) -> Option<()> {
        let mut at = error.marker().byte_offset()?;
        let (before, rest) = self.text.split_at_checked(at)?;
        let (old, new) = match error.kind() {
            ErrorKind::CommentNotSeparated => ("#", " #"),
            // As left by joining files that each start with one.
            ErrorKind::BomInsideDocument if before.ends_with('\n') => ("\u{feff}", ""),
            ErrorKind::PlainScalarStartsWithDashFlowIndicator => {
                let is_alone = before.trim_end().ends_with(['[', '{', ',', ':']);
                ("-", if is_alone { "'-'" } else { "- " })
            }
            ErrorKind::UnknownQuotedScalarEscape => {
                at += escaped_apostrophe(rest)?;
                ("\\'", "'")
            }
            _ => return None,
        };
        let is_next = self.ends.last().is_none_or(|&(end, _)| end <= at);
        if !is_next || !self.text.get(at..)?.starts_with(old) {
            return None;
        }
        self.ends.push((at + new.len(), self.original(at) + old.len()));
        self.text.to_mut().replace_range(at..at + old.len(), new);
        Some(())
    }
}

/// Where the first `\'` is in the double-quoted string that the text starts with.
fn escaped_apostrophe(text: &str) -> Option<usize> {
    let mut bytes = text.bytes().enumerate().skip(1);
    loop {
        match bytes.next()? {
            (_, b'"') => return None,
            (at, b'\\') if bytes.next()?.1 == b'\'' => return Some(at),
            _ => {}
        }
    }
}
