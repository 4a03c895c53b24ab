//! A `SidecarTemplate`, checked and compiled.

use std::fmt::Write;

use serde_json::Value;

use super::body::Body;
use super::parameter::Bounded;
use super::text::{Texts, is_templated};
use super::tree::{Compiler, Node};
use super::{context, record, validate};
use crate::model::container::Container;
use crate::model::path::{FieldError, FieldPath};
use crate::model::pod::Pod;
use crate::model::resource;
use crate::model::syntax::image_repository;
use crate::model::template::{Fragment, SidecarTemplateSpec};

/// These choose pods and change nothing in them, so editing them makes no pod stale.
const UNHASHED: &[&str] = &["namespaceSelector", "optOut", "requestedBy", "selector"];

#[derive(Debug)]
pub struct Template {
    pub name: String,
    pub hash: String,
    pub spec: SidecarTemplateSpec,
    /// Init containers first.
    pub containers: Vec<Identity>,
    pub unknown_fields: Vec<FieldError>,
    /// Whether what it adds depends on the pod's labels, annotations or containers.
    pub(super) conditional: bool,
    pub(super) parameters: Vec<Bounded>,
    pub(super) texts: Texts,
    pub(super) body: Body<Node>,
}

/// What tells one of a template's containers in a pod.
#[derive(Debug)]
pub struct Identity {
    pub name: String,
    /// `None` where it is rendered.
    repository: Option<String>,
}

impl Template {
    pub fn from_document(document: &Value) -> Result<Self, FieldError> {
        let (name, written, spec) = resource::read::<SidecarTemplateSpec>(document)?;
        validate::name(&name)?;
        validate::spec(&spec)?;
        let bounded = spec.parameters.iter().map(|(key, spec)| Bounded::new(&name, key, spec));
        let parameters = bounded.collect::<Result<Vec<_>, _>>()?;
        let mut compiler = Compiler {
            texts: Texts::new(spec.parameters.keys().map(String::as_str)),
            sample: sample_context(&parameters),
            unknown_fields: Vec::new(),
            conditional: false,
        };
        let body = Body::compile(&spec, &mut compiler)?;
        let containers = spec.init_containers.iter().chain(&spec.sidecars);
        let template = Self {
            name,
            hash: hash(written),
            containers: containers.map(Identity::of).collect(),
            spec,
            unknown_fields: compiler.unknown_fields,
            conditional: compiler.conditional,
            parameters,
            texts: compiler.texts,
            body,
        };
        // Unless the made-up pod's own values are in it, what is wrong for one is wrong for all.
        let reads = template.texts.reads;
        if !reads.pod && !reads.app && template.parameters.iter().all(|p| p.default.is_some()) {
            template.sample()?;
        }
        Ok(template)
    }

    /// Whether this container of a pod is one of this template's.
    pub fn owns(&self, pod: &Pod, container: &Container) -> bool {
        let Some(ours) = self.containers.iter().find(|ours| ours.name == container.name) else {
            return false;
        };
        let theirs = image_repository(&container.image);
        match (ours.repository.as_deref(), record::hash(pod, &self.name)) {
            (Some(ours), _) if ours == theirs => true,
            // A later webhook may have pointed our image at a mirror.
            (Some(ours), Some(hash)) if hash == self.hash => {
                last_segment(ours) == last_segment(theirs)
            }
            (_, recorded) => recorded.is_some(),
        }
    }

    /// The template rendered for a made-up pod.
    pub(super) fn sample(&self) -> Result<Body<Value>, FieldError> {
        self.body.render(&self.texts, sample_context(&self.parameters))
    }

    /// The path in the template's document of its container with this name.
    pub(super) fn container_path(&self, name: &str) -> FieldPath {
        let index = self.containers.iter().position(|ours| ours.name == name).unwrap_or_default();
        match index.checked_sub(self.spec.init_containers.len()) {
            Some(index) => FieldPath::of(&["spec", "sidecars"]).index(index),
            None => FieldPath::of(&["spec", "initContainers"]).index(index),
        }
    }
}

impl Identity {
    fn of(Fragment(container): &Fragment) -> Self {
        let text = |key| container.get(key).and_then(Value::as_str).unwrap_or_default();
        let repository = image_repository(text("image"));
        Self {
            name: text("name").to_owned(),
            repository: (!is_templated(repository)).then(|| repository.to_owned()),
        }
    }
}

fn last_segment(repository: &str) -> &str {
    repository.rsplit_once('/').map_or(repository, |(_, last)| last)
}

fn sample_context(parameters: &[Bounded]) -> minijinja::Value {
    let samples = parameters.iter().map(|parameter| (parameter.name.as_str(), parameter.sample()));
    context::sample(minijinja::Value::from_pairs(samples))
}

/// Pods store this, so it must never change for a given spec: it is taken over what the author
/// wrote, not over our types, which gain fields.
fn hash(mut spec: Value) -> String {
    if let Value::Object(fields) = &mut spec {
        let is_empty = |value: &Value| {
            value.as_array().is_some_and(Vec::is_empty)
                || value.as_object().is_some_and(serde_json::Map::is_empty)
        };
        fields.retain(|key, value| !UNHASHED.contains(&key.as_str()) && !is_empty(value));
    }
    spec.sort_all_objects();
    let digest = ring::digest::digest(&ring::digest::SHA256, spec.to_string().as_bytes());
    digest.as_ref().iter().take(5).fold(String::new(), |mut hex, byte| {
        let _ = write!(hex, "{byte:02x}");
        hex
    })
}
