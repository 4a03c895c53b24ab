//! Feeds the YAML parser's events to a tree.

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, Span, StructureStyle, Tag};

use super::respell::Respelt;
use super::scalar::Reading;
use super::tree::{Builder, Shape, too_deep};
use super::{Chunk, Error, Location};

/// Each respelling parses the chunk again. This many bytes may be spent on that.
const MAX_REPARSED: usize = 16 << 20;

enum Stop {
    Syntax(ScanError),
    Refused(Error),
}

pub fn parse(chunk: Chunk<'_>) -> Result<Builder<'_>, Error> {
    let mut copy = Respelt::new(chunk.text);
    let mut result = build(chunk, &copy, events(chunk.text));
    let mut attempts = MAX_REPARSED / chunk.text.len().max(1 << 16);
    while let Err(Stop::Syntax(error)) = &result
        && attempts > 0
        && copy.mend(error).is_some()
    {
        attempts -= 1;
        let owned = events(&copy.text).map(|next| next.map(|(event, at)| (event.into_owned(), at)));
        result = build(chunk, &copy, owned);
    }
    result.map_err(|stop| match stop {
        Stop::Refused(error) => error,
        Stop::Syntax(error) => {
            // What is left open is noticed only after the last line.
            let line = error.marker().line().min(chunk.text.lines().count());
            Error::new(chunk.line + line.saturating_sub(1), cause(&error))
        }
    })
}

fn events(text: &str) -> impl Iterator<Item = Result<(Event<'_>, Span), ScanError>> {
    Parser::new_from_str_with_options(text, granit_parser::options! { emit_comments: false })
}

fn build<'a>(
    chunk: Chunk<'a>,
    copy: &Respelt,
    events: impl Iterator<Item = Result<(Event<'a>, Span), ScanError>>,
) -> Result<Builder<'a>, Stop> {
    let mut tree = Builder::new(chunk);
    let offset = |within| chunk.offset + copy.original(within);
    for next in events {
        let (event, span) = next.map_err(Stop::Syntax)?;
        let bytes = span.byte_range().unwrap_or_default();
        let line = chunk.line + span.start.line().saturating_sub(1);
        let at = Location {
            line,
            column: span.start.col() + 1,
            span: offset(bytes.start)..offset(bytes.end),
        };
        take(&mut tree, event, at).map_err(|cause| Stop::Refused(Error::new(line, cause)))?;
    }
    Ok(tree)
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
