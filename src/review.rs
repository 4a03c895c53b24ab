//! The AdmissionReview v1 envelope.
//!
//! kube has types for it, but they lose fields that are newer than they are, send the patch as
//! an array of numbers, and leave the uid out of a reply to an invalid request.

mod request;
mod response;

pub use self::request::{Operation, Request, Target};
pub use self::response::Response;

const API_VERSION: &str = "admission.k8s.io/v1";
