//! Cuts a stream into parts that can be parsed apart, as kubectl does. One broken document then
//! hides no other, and threads can share a stream.

use serde::de::IgnoredAny;

use super::tree::Tree;
use super::{Document, Error, diagnose, document};

/// The text from one `---` line to the next, or one JSON object.
#[derive(Clone, Copy, Debug)]
pub struct Chunk<'a> {
    pub text: &'a str,
    /// Where it starts in the stream, in bytes.
    pub(super) offset: usize,
    /// The line that it starts on, counted from 1.
    pub(super) line: usize,
    /// Whether it is known to be one valid JSON object.
    pub(super) is_json: bool,
}

pub fn chunks(text: &str) -> impl Iterator<Item = Chunk<'_>> {
    let (mut offset, mut line) = (0, 1);
    std::iter::from_fn(move || {
        let rest = text.get(offset..).filter(|rest| !rest.is_empty())?;
        let json = json_length(rest);
        let length = json.unwrap_or_else(|| yaml_length(rest));
        let chunk = Chunk { text: &rest[..length], offset, line, is_json: json.is_some() };
        offset += length;
        line += chunk.text.bytes().filter(|&byte| byte == b'\n').count();
        Some(chunk)
    })
}

/// The length of the JSON object that the text starts with, unless it is part of some YAML.
fn json_length(text: &str) -> Option<usize> {
    let opens_object = |text: &str| text.trim_ascii_start().starts_with('{');
    if !opens_object(text) {
        return None;
    }
    let mut objects = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    objects.next()?.ok()?;
    let end = objects.byte_offset();
    let rest = text.get(end..)?.trim_ascii_start();
    (rest.is_empty() || opens_object(rest)).then_some(end)
}

fn yaml_length(text: &str) -> usize {
    let mut length = 0;
    // A directive, such as `%YAML 1.1`, belongs to the document after it.
    let mut after_directive = false;
    for line in text.split_inclusive('\n') {
        if is_separator(line) {
            if length > 0 && !after_directive {
                break;
            }
            after_directive = false;
        }
        after_directive |= line.starts_with('%');
        length += line.len();
    }
    length
}

fn is_separator(line: &str) -> bool {
    let rest = line.strip_prefix("---");
    rest.is_some_and(|rest| rest.bytes().next().is_none_or(|byte| byte.is_ascii_whitespace()))
}

impl<'a> Chunk<'a> {
    pub fn documents(self) -> impl Iterator<Item = Result<Document<'a>, Error>> {
        let (tree, error) = match Tree::parse(self) {
            Ok(tree) => (Some(tree), None),
            Err(error) => (None, Some(Err(error))),
        };
        let documents = tree.into_iter().flat_map(document::all).chain(error);
        // Each diagnosis reads the chunk from its start, and a `List` may have thousands of errors.
        let mut diagnoses = 0..16;
        documents.map(move |result| {
            result.map_err(|error| match diagnoses.next() {
                Some(_) => diagnose::improve(self, error),
                None => error,
            })
        })
    }
}
