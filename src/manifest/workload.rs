//! Reads a document as a workload.

use super::{Document, UNRENDERED};
use crate::model::path::{FieldError, FieldPath};
use crate::model::text::quoted;
use crate::model::workload::{Kind, Workload};

impl Document<'_> {
    /// `None` for any other kind of document. What is plainly meant as a workload, and is not
    /// one, is an error: passing it over would look like approval.
    pub fn workload(&self) -> Result<Option<Workload>, FieldError> {
        let Some(kind) =
            Kind::of(self.api_version(), self.kind()).filter(|_| !self.api_version().is_empty())
        else {
            return self.mistaken_type().map_or(Ok(None), Err);
        };
        // A template is valid YAML where all its actions are inside strings.
        let workload = Workload::from_value(kind, &self.value).map_err(|error| {
            if error.message.contains("{{") {
                FieldError::new(error.path, UNRENDERED)
            } else {
                error
            }
        })?;
        if workload.metadata().name.contains("{{") {
            return Err(FieldError::new(FieldPath::of(&["metadata", "name"]), UNRENDERED));
        }
        Ok(Some(workload))
    }

    fn mistaken_type(&self) -> Option<FieldError> {
        let kind =
            Kind::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(self.kind()))?;
        // Other projects' groups have a dot, and their kinds may share a name with ours.
        if self.api_version().contains('.') || !self.value["spec"].is_object() {
            return None;
        }
        let group =
            if kind.group().is_empty() { String::new() } else { format!("{}/", kind.group()) };
        let message = format!(
            "there is no kind {} in apiVersion {}; did you mean {kind} in {group}v1?",
            quoted(self.kind()),
            quoted(self.api_version()),
        );
        Some(FieldError::new(FieldPath::of(&["kind"]), message))
    }
}
