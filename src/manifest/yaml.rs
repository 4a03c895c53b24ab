//! Feeds the YAML parser's events to a tree.

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, StructureStyle, Tag};

use super::scalar::Reading;
use super::tree::{Builder, Shape, too_deep};
use super::{Chunk, Error, Location};

pub fn parse<'a>(chunk: Chunk<'a>, tree: &mut Builder<'a>) -> Result<(), Error> {
    let options = granit_parser::options! { emit_comments: false };
    let line = |within: usize| chunk.line + within.saturating_sub(1);
    for next in Parser::new_from_str_with_options(chunk.text, options) {
        let (event, span) = next.map_err(|error| {
            // What is left open is noticed only after the last line.
            let last = chunk.text.lines().count();
            Error::new(line(error.marker().line().min(last)), cause(&error))
        })?;
        let bytes = span.byte_range().unwrap_or_default();
        let bytes = chunk.offset + bytes.start..chunk.offset + bytes.end;
        let line = line(span.start.line());
        let at = Location { line, column: span.start.col() + 1, span: bytes };
        take(tree, event, at).map_err(|cause| Error::new(line, cause))?;
    }
    Ok(())
}

fn take<'a>(tree: &mut Builder<'a>, event: Event<'a>, mut at: Location) -> Result<(), String> {
    match event {
        Event::Scalar { value, style, anchor_id, tag, .. } => {
            if matches!(style, ScalarStyle::Plain { implicit: true, .. }) {
                at.span = tree.end..tree.end;
            }
            tree.scalar(value, reading(style, tag.as_deref()), anchor_id, at)
        }
        Event::Alias { anchor_id, .. } => tree.alias(anchor_id, at),
        Event::SequenceStart { anchor_id, .. } => tree.start(Shape::List, anchor_id, at),
        Event::MappingStart { style, anchor_id, .. } => {
            tree.start(Shape::Mapping { flow: style == StructureStyle::Flow }, anchor_id, at)
        }
        Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
            tree.finish((!at.span.is_empty()).then_some(at.span.start))
        }
        _ => Ok(()),
    }
}

fn cause(error: &ScanError) -> String {
    match error.kind() {
        ErrorKind::RecursionLimitExceeded => too_deep(),
        _ => format!("invalid YAML: {}", error.info()),
    }
}

fn reading(style: ScalarStyle, tag: Option<&Tag>) -> Reading {
    let Some(tag) = tag else {
        return if matches!(style, ScalarStyle::Plain { .. }) {
            Reading::Plain
        } else {
            Reading::Text
        };
    };
    match tag.suffix_in_namespace("tag:yaml.org,2002:").as_deref() {
        Some("int" | "float" | "bool" | "null") => Reading::Typed,
        Some("binary") => Reading::Binary,
        Some("merge") => Reading::Plain,
        _ => Reading::Text,
    }
}
