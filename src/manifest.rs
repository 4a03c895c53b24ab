//! Reads manifests as kubectl does, to the same values, and remembers where each field was written.
//!
//! ```text
//! bytes -> Text -> Chunk (one `---` section) -> Tree (syntax) -> Document (value and positions)
//! ```

mod chunk;
mod document;
mod edit;
mod emit;
mod encoding;
mod json;
pub mod misspelt;
pub mod repair;
mod scalar;
#[cfg(test)]
mod tests;
mod tree;
mod yaml;

use serde_json::Value;

pub use chunk::{Chunk, chunks};
pub use document::{Document, Location};
pub use emit::to_yaml;
pub use encoding::{Text, decode};

/// How deep mappings and lists may nest, aliases included.
const MAX_DEPTH: usize = 200;

/// Why a document can't be read.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct Error {
    /// Counted from 1.
    pub line: usize,
    pub cause: String,
}

impl Error {
    fn new(line: usize, cause: impl Into<String>) -> Self {
        Self { line, cause: cause.into() }
    }
}

/// The documents of a YAML or JSON stream, read one at a time. Empty ones are left out, a `List`
/// gives its items, and a broken one doesn't stop those after it.
pub fn documents(text: &str) -> impl Iterator<Item = Result<Document<'_>, Error>> {
    chunks(text).flat_map(Chunk::documents)
}

/// The values of all [`documents`], or the first error.
pub fn values(text: &str) -> Result<Vec<Value>, Error> {
    documents(text).map(|document| Ok(document?.value)).collect()
}
