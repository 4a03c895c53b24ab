//! All that talks to an API server. Nothing else uses `kube::Client`.

mod connect;
mod error;
pub mod evidence;
mod read;

pub use connect::Connection;
pub use error::ClusterError;
pub use read::{Selectors, collection};
