//! A chunk's syntax: its nodes in the order written, with aliases not yet expanded.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use granit_parser::{Event, Parser, ScalarStyle, Span, StructureStyle, Tag};

use super::scalar::Reading;
use super::{Chunk, Error, MAX_DEPTH};

/// Aliases may make a document this many times as large. kubectl has about the same limit.
const MAX_ALIAS_FACTOR: usize = 100;
/// They may add no more bytes than this, however large the document is.
const MAX_ALIAS_BYTES: usize = 8 << 20;
/// What a value counts for against those limits, besides its text.
const VALUE_BYTES: usize = 8;

/// An index into a [`Tree`].
pub type NodeId = usize;

#[derive(Debug)]
pub struct Tree<'a> {
    nodes: Vec<Node<'a>>,
}

#[derive(Debug)]
pub struct Node<'a> {
    pub shape: Shape<'a>,
    /// Its bytes in the stream, without its anchor or tag.
    pub span: Range<usize>,
    pub line: usize,
    pub column: usize,
    /// The first node that is not inside this one.
    after: NodeId,
}

#[derive(Debug, PartialEq)]
pub enum Shape<'a> {
    Scalar(Cow<'a, str>, Reading),
    Alias(NodeId),
    List,
    Mapping { flow: bool },
}

impl<'a> Tree<'a> {
    pub fn parse(chunk: Chunk<'a>) -> Result<Self, Error> {
        let options = granit_parser::options! { emit_comments: false };
        let mut builder = Builder::new(chunk);
        for next in Parser::new_from_str_with_options(chunk.text, options) {
            let line = |within: usize| chunk.line + within.saturating_sub(1);
            let (event, span) =
                next.map_err(|error| Error::new(line(error.marker().line()), cause(&error)))?;
            let line = line(span.start.line());
            builder.take(event, &span, line).map_err(|cause| Error::new(line, cause))?;
        }
        Ok(Self { nodes: builder.nodes })
    }

    pub fn node(&self, id: NodeId) -> &Node<'a> {
        &self.nodes[id]
    }

    /// The node itself, or the one that it is an alias of.
    pub fn resolve(&self, id: NodeId) -> NodeId {
        if let Shape::Alias(target) = self.nodes[id].shape { target } else { id }
    }

    pub fn roots(&self) -> impl Iterator<Item = NodeId> {
        self.siblings(0..self.nodes.len())
    }

    /// A list's items, or a mapping's keys and values by turns.
    pub fn children(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        self.siblings(id + 1..self.nodes[id].after)
    }

    /// A mapping's keys and values, as written.
    pub fn entries(&self, id: NodeId) -> impl Iterator<Item = (NodeId, NodeId)> {
        let mut children = self.children(id);
        std::iter::from_fn(move || children.next().zip(children.next()))
    }

    fn siblings(&self, mut range: Range<NodeId>) -> impl Iterator<Item = NodeId> {
        std::iter::from_fn(move || {
            let id = range.next()?;
            range.start = self.nodes[id].after;
            Some(id)
        })
    }
}

fn cause(error: &granit_parser::ScanError) -> String {
    match error.kind() {
        granit_parser::ErrorKind::RecursionLimitExceeded => too_deep(),
        _ => format!("invalid YAML: {}", error.info()),
    }
}

pub fn too_deep() -> String {
    format!("nested more than {MAX_DEPTH} levels deep")
}

/// Measures each node as it would be with its aliases expanded, so that a bomb is refused before
/// anything is copied.
struct Builder<'a> {
    chunk: Chunk<'a>,
    nodes: Vec<Node<'a>>,
    /// The collections that have started and not ended, each with its anchor.
    open: Vec<(usize, Extent)>,
    anchors: BTreeMap<usize, Extent>,
    /// The bytes that aliases may still add.
    allowance: usize,
    /// Where the last text that belongs to a node ended.
    end: usize,
}

#[derive(Clone, Copy)]
struct Extent {
    id: NodeId,
    bytes: usize,
    height: usize,
}

impl<'a> Builder<'a> {
    fn new(chunk: Chunk<'a>) -> Self {
        Self {
            chunk,
            nodes: Vec::with_capacity(256),
            open: Vec::new(),
            anchors: BTreeMap::new(),
            allowance: chunk.text.len().saturating_mul(MAX_ALIAS_FACTOR).min(MAX_ALIAS_BYTES),
            end: chunk.offset,
        }
    }

    fn take(&mut self, event: Event<'a>, span: &Span, line: usize) -> Result<(), String> {
        let bytes = span.byte_range().unwrap_or_default();
        let bytes = self.chunk.offset + bytes.start..self.chunk.offset + bytes.end;
        let id = self.nodes.len();
        let node = |shape| Node {
            shape,
            span: bytes.clone(),
            line,
            column: span.start.col() + 1,
            after: id + 1,
        };
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let extent = Extent { id, bytes: VALUE_BYTES + value.len(), height: 0 };
                self.nodes.push(node(Shape::Scalar(value, reading(style, tag.as_deref()))));
                self.end = self.end.max(bytes.end);
                self.close(anchor_id, extent)
            }
            Event::Alias { anchor_id, .. } => {
                let target = *self.anchors.get(&anchor_id).ok_or("an anchor contains itself")?;
                self.allowance = self.allowance.checked_sub(target.bytes).ok_or_else(bomb)?;
                self.nodes.push(node(Shape::Alias(target.id)));
                self.end = bytes.end;
                self.close(0, target)
            }
            Event::SequenceStart { anchor_id, .. } => self.start(node(Shape::List), anchor_id),
            Event::MappingStart { style, anchor_id, .. } => {
                self.start(node(Shape::Mapping { flow: style == StructureStyle::Flow }), anchor_id)
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.finish(&bytes),
            _ => Ok(()),
        }
    }

    fn start(&mut self, node: Node<'a>, anchor: usize) -> Result<(), String> {
        self.open.push((anchor, Extent { id: self.nodes.len(), bytes: VALUE_BYTES, height: 1 }));
        self.nodes.push(node);
        if self.open.len() > MAX_DEPTH { Err(too_deep()) } else { Ok(()) }
    }

    fn finish(&mut self, bracket: &Range<usize>) -> Result<(), String> {
        let Some((anchor, extent)) = self.open.pop() else { return Ok(()) };
        // A block has no bracket, and ends with its last value.
        if !bracket.is_empty() {
            self.end = bracket.start + 1;
        }
        let after = self.nodes.len();
        let node = &mut self.nodes[extent.id];
        node.after = after;
        node.span.end = self.end.max(node.span.start);
        self.close(anchor, extent)
    }

    fn close(&mut self, anchor: usize, extent: Extent) -> Result<(), String> {
        if anchor != 0 {
            self.anchors.insert(anchor, extent);
        }
        if let Some((_, parent)) = self.open.last_mut() {
            parent.bytes += extent.bytes;
            parent.height = parent.height.max(extent.height + 1);
        }
        if self.open.len() + extent.height > MAX_DEPTH { Err(too_deep()) } else { Ok(()) }
    }
}

fn bomb() -> String {
    format!(
        "aliases expand this document past the limit of {MAX_ALIAS_FACTOR} times its size, and \
         {} MiB at most",
        MAX_ALIAS_BYTES >> 20
    )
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
