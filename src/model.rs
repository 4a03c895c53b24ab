//! The words that every other layer speaks.

pub mod container;
pub mod finding;
pub mod lenient;
pub mod metadata;
pub mod names;
pub mod namespace;
pub mod owner;
pub mod path;
pub mod pod;
pub mod policy;
pub mod probe;
pub mod quantity;
pub mod resource;
pub mod selector;
pub mod status;
pub mod syntax;
pub mod template;
pub mod text;
pub mod user;
pub mod version;
pub mod volume;
pub mod workload;
