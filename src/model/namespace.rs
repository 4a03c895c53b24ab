//! The namespace that a pod is created in.

use super::metadata::StringMap;
use super::names;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Namespace {
    pub name: String,
    pub labels: StringMap,
    pub annotations: StringMap,
}

impl Namespace {
    /// Adds the name label, as the API server does.
    pub fn new(name: impl Into<String>, mut labels: StringMap, annotations: StringMap) -> Self {
        let name = name.into();
        labels.insert(names::NAMESPACE_NAME.to_owned(), name.clone());
        Self { name, labels, annotations }
    }

    /// A namespace of which only the name is known.
    pub fn named(name: impl Into<String>) -> Self {
        Self::new(name, StringMap::default(), StringMap::default())
    }

    pub fn requires_injection(&self) -> bool {
        self.labels.get(names::INJECTION) == Some("required")
    }
}
