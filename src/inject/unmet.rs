//! A request for a template that can't be met.

use std::fmt;

use crate::model::template::Scope;
use crate::model::text::quoted;

#[derive(Clone, Debug, PartialEq)]
pub struct Unmet {
    pub template: String,
    pub cause: Cause,
    /// It may quote a parameter's value: never log it.
    pub detail: String,
    /// The annotation at fault, and where it is.
    pub annotation: Option<(Scope, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Missing,
    Broken,
    NotAllowed,
    Parameter,
    Rendering,
    Placement,
    Clash,
    Order,
    Resources,
}

impl Cause {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Missing => "missing-template",
            Self::Broken => "broken-template",
            Self::NotAllowed => "not-allowed",
            Self::Parameter => "parameter",
            Self::Rendering => "rendering",
            Self::Placement => "placement",
            Self::Clash => "clash",
            Self::Order => "order",
            Self::Resources => "resources",
        }
    }
}

impl Unmet {
    pub fn new(template: &str, cause: Cause, detail: impl Into<String>) -> Self {
        Self { template: template.to_owned(), cause, detail: detail.into(), annotation: None }
    }

    #[must_use]
    pub fn at(self, scope: Scope, annotation: &str) -> Self {
        Self { annotation: Some((scope, annotation.to_owned())), ..self }
    }
}

impl fmt::Display for Unmet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SidecarTemplate {} can't be injected: {}", quoted(&self.template), self.detail)
    }
}

/// Templates that can't go into one pod together, or one that can't go into this pod.
pub struct Conflict {
    /// Positions in the list that was tried.
    pub parts: Vec<usize>,
    pub cause: Cause,
    pub detail: String,
}
