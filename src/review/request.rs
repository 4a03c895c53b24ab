//! What the API server asks.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::API_VERSION;
use crate::model::lenient::nullable;
use crate::model::path::{self, FieldError, FieldPath};
use crate::model::text::{quoted, truncated};
use crate::model::user::UserInfo;
use crate::model::workload::{Kind, Workload};
use crate::model::{names, template};

/// The largest template or policy, in bytes. These are read whole, which takes many times that.
const MAX_DOCUMENT: usize = 512 * 1024;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an AdmissionReview")]
struct Review<'a> {
    api_version: Option<String>,
    #[serde(borrow)]
    request: Option<Request<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "a request")]
pub struct Request<'a> {
    #[serde(deserialize_with = "nullable")]
    pub uid: String,
    #[serde(deserialize_with = "nullable")]
    kind: GroupKind,
    #[serde(deserialize_with = "nullable")]
    sub_resource: String,
    #[serde(deserialize_with = "nullable")]
    pub namespace: String,
    /// Empty where the name is yet to be generated.
    #[serde(deserialize_with = "nullable")]
    pub name: String,
    #[serde(deserialize_with = "nullable")]
    pub operation: Operation,
    #[serde(deserialize_with = "nullable")]
    pub user_info: UserInfo,
    #[serde(borrow)]
    object: Option<&'a RawValue>,
    #[serde(borrow)]
    old_object: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a group, version and kind")]
struct GroupKind {
    #[serde(deserialize_with = "nullable")]
    group: String,
    #[serde(deserialize_with = "nullable")]
    kind: String,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
#[serde(rename_all = "UPPERCASE")]
pub enum Operation {
    Create,
    Update,
    #[default]
    #[serde(other)]
    Other,
}

/// What a request writes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Workload(Kind),
    Template,
    Policy,
}

impl<'a> Request<'a> {
    /// Reads the envelope. The objects in it are read only when they are asked for.
    pub fn parse(body: &'a [u8]) -> Result<Self, String> {
        let text =
            str::from_utf8(body).map_err(|error| format!("the body is not UTF-8: {error}"))?;
        let review: Review = serde_json::from_str(text).map_err(|error| {
            // A type error quotes the value, which may be a secret, or very long.
            let (line, column) = (error.line(), error.column());
            if error.is_data() {
                let error = path::read_json::<Review>(text).err().map(|error| error.path);
                let field = error.unwrap_or_default().to_string();
                let field = if field.is_empty() { "the top level" } else { &truncated(&field, 100) };
                format!("the body is not an AdmissionReview: {field} (line {line} column {column}) is wrong")
            } else {
                format!("the body is not valid JSON: {error}")
            }
        })?;
        if let Some(version) = review.api_version.filter(|version| version != API_VERSION) {
            return Err(format!("apiVersion is {}, not {API_VERSION}", quoted(&version)));
        }
        let request = review.request.ok_or("the AdmissionReview has no request")?;
        if request.uid.is_empty() {
            return Err("the AdmissionReview's request has no uid".to_owned());
        }
        Ok(request)
    }

    /// `None` for all that we let pass untouched: other kinds, subresources and deletions.
    pub fn target(&self) -> Option<Target> {
        if !self.sub_resource.is_empty() || self.operation == Operation::Other {
            return None;
        }
        match (self.kind.group.as_str(), self.kind.kind.as_str()) {
            (names::GROUP, template::KIND) => Some(Target::Template),
            (names::GROUP, names::POLICY_KIND) => Some(Target::Policy),
            (group, kind) => match Kind::find(group, kind)? {
                // Denying a pod's update could only keep a finalizer on it.
                Kind::Pod if self.operation == Operation::Update => None,
                kind => Some(Target::Workload(kind)),
            },
        }
    }

    pub fn workload(&self, kind: Kind) -> Result<Workload, FieldError> {
        Workload::from_json(kind, present(self.object)?)
    }

    pub fn old_workload(&self, kind: Kind) -> Option<Result<Workload, FieldError>> {
        let old = self.old_object.filter(|_| self.operation == Operation::Update)?;
        Some(Workload::from_json(kind, old.get()))
    }

    pub fn document(&self) -> Result<Value, FieldError> {
        document(self.object)
    }

    pub fn old_document(&self) -> Option<Value> {
        document(self.old_object).ok()
    }
}

fn present(object: Option<&RawValue>) -> Result<&str, FieldError> {
    object
        .map(RawValue::get)
        .ok_or_else(|| FieldError::new(FieldPath::of(&["request", "object"]), "missing"))
}

fn document(object: Option<&RawValue>) -> Result<Value, FieldError> {
    let json = present(object)?;
    if json.len() > MAX_DOCUMENT {
        let message = format!("larger than {} KiB", MAX_DOCUMENT / 1024);
        return Err(FieldError::new(FieldPath::of(&["request", "object"]), message));
    }
    path::read_json(json)
}
