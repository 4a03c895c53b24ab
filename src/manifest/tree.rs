//! A chunk's syntax: its nodes in the order written, with aliases not yet expanded.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use super::scalar::Reading;
use super::{Chunk, Error, Location, MAX_DEPTH, json, yaml};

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
    /// Without its anchor or tag. A value that was left out is empty, just after its key.
    pub at: Location,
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
        let builder = if chunk.is_json { json::parse(chunk) } else { yaml::parse(chunk) }?;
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

pub fn too_deep() -> String {
    format!("nested more than {MAX_DEPTH} levels deep")
}

/// Measures each node as it would be with its aliases expanded, so that a bomb is refused before
/// anything is copied. Anchors are numbered from 1, and 0 is none.
pub struct Builder<'a> {
    nodes: Vec<Node<'a>>,
    /// The collections that have started and not ended, each with its anchor.
    open: Vec<(usize, Extent)>,
    anchors: BTreeMap<usize, Extent>,
    /// The bytes that aliases may still add.
    allowance: usize,
    /// Where the last text that belongs to a node ended.
    pub end: usize,
}

#[derive(Clone, Copy)]
struct Extent {
    id: NodeId,
    bytes: usize,
    height: usize,
}

impl<'a> Builder<'a> {
    pub fn new(chunk: Chunk<'a>) -> Self {
        Self {
            nodes: Vec::with_capacity(256),
            open: Vec::new(),
            anchors: BTreeMap::new(),
            allowance: chunk.text.len().saturating_mul(MAX_ALIAS_FACTOR).min(MAX_ALIAS_BYTES),
            end: chunk.offset,
        }
    }

    pub fn scalar(
        &mut self,
        text: Cow<'a, str>,
        reading: Reading,
        anchor: usize,
        at: Location,
    ) -> Result<(), String> {
        let bytes = VALUE_BYTES + text.len();
        let id = self.push(Shape::Scalar(text, reading), at);
        self.close(anchor, Extent { id, bytes, height: 0 })
    }

    pub fn alias(&mut self, anchor: usize, at: Location) -> Result<(), String> {
        let target = *self.anchors.get(&anchor).ok_or("an anchor contains itself")?;
        self.allowance = self.allowance.checked_sub(target.bytes).ok_or_else(bomb)?;
        self.push(Shape::Alias(target.id), at);
        self.close(0, target)
    }

    pub fn start(&mut self, shape: Shape<'a>, anchor: usize, at: Location) -> Result<(), String> {
        let id = self.push(shape, at);
        self.open.push((anchor, Extent { id, bytes: VALUE_BYTES, height: 1 }));
        if self.open.len() > MAX_DEPTH { Err(too_deep()) } else { Ok(()) }
    }

    /// Ends a collection after its bracket, or for a block with its last value.
    pub fn finish(&mut self, bracket: Option<usize>) -> Result<(), String> {
        let Some((anchor, extent)) = self.open.pop() else { return Ok(()) };
        self.end = bracket.map_or(self.end, |at| at + 1);
        let after = self.nodes.len();
        let node = &mut self.nodes[extent.id];
        node.after = after;
        node.at.span.end = self.end.max(node.at.span.start);
        self.close(anchor, extent)
    }

    fn push(&mut self, shape: Shape<'a>, at: Location) -> NodeId {
        let id = self.nodes.len();
        self.end = at.span.end;
        self.nodes.push(Node { shape, at, after: id + 1 });
        id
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
