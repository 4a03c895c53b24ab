//! One template, rendered for one pod.

use serde_json::Value;

use super::body::{Body, field};
use super::select::Wanted;
use super::unmet::{Cause, Unmet};
use super::{Subject, Template, context, record};
use crate::model::container::Container;
use crate::model::names;
use crate::model::syntax::image_repository;
use crate::model::template::{OnClash, Placement, Scope};
use crate::model::text::{quoted, suggestion};

pub struct Part<'a> {
    pub wanted: Wanted<'a>,
    pub body: Body<Value>,
    pub native: bool,
    /// Whether the pod's record lists the template, in any version.
    pub recorded: bool,
}

/// Why a pod that should have a template is left as it is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Skip {
    OtherOs,
    /// It has containers of the template that this version did not put there.
    Present,
}

impl<'a> Part<'a> {
    pub fn template(&self) -> &'a Template {
        self.wanted.template
    }

    /// `app` holds the pod's own containers.
    pub fn prepare(
        wanted: Wanted<'a>,
        subject: &Subject,
        app: &[&Container],
    ) -> Result<Result<Self, Skip>, Unmet> {
        let (template, pod) = (wanted.template, subject.pod);
        let unmet = |cause, detail| Unmet::new(&template.name, cause, detail);
        if !template.spec.os.suits(pod.spec.os()) {
            return Ok(Err(Skip::OtherOs));
        }
        let present = template.containers.iter().filter_map(|ours| pod.spec.container(&ours.name));
        let present: Vec<_> = present.map(|(_, container)| container).collect();
        let recorded = record::hash(pod, &template.name);
        let yields = template.spec.on_clash == OnClash::Yield;
        // Adding to what an earlier version put there would mix the two.
        if !present.is_empty() && recorded.map_or(yields, |hash| hash != template.hash) {
            return Ok(Err(Skip::Present));
        }

        let context =
            context::of(subject, app, parameters(template, subject)?, template.texts.reads);
        let body = template.body.render(&template.texts, context);
        let body = body.map_err(|error| unmet(Cause::Rendering, error.to_string()))?;
        for theirs in &present {
            let same_name = body.containers().find(|ours| field(ours, "name") == theirs.name);
            let ours = image_repository(same_name.map_or("", |ours| field(ours, "image")));
            if !yields && !template.owns(pod, theirs) && ours != image_repository(&theirs.image) {
                let detail = format!(
                    "its container {} ({ours}) clashes with the pod's container of that name ({}); \
                     rename one",
                    quoted(&theirs.name),
                    quoted(&theirs.image),
                );
                return Err(unmet(Cause::Clash, detail));
            }
        }
        if recorded.is_none() && !present.is_empty() && present.len() == template.containers.len() {
            return Ok(Err(Skip::Present));
        }

        let native = match (template.spec.placement, subject.version.has_native_sidecars()) {
            (Placement::Native, false) if !body.sidecars.is_empty() => {
                let detail = "it needs native sidecars, and so Kubernetes 1.29 on the API server \
                              and every kubelet";
                return Err(unmet(Cause::Placement, detail.to_owned()));
            }
            (Placement::Regular, _) => false,
            (_, supported) => supported,
        };
        Ok(Ok(Self { wanted, body, native, recorded: recorded.is_some() }))
    }

    /// Annotations that look like this template's parameters and are none. They only warn: a
    /// template that drops a parameter must not strand the pods that still set it.
    pub fn unknown_parameters(&self, subject: &Subject) -> Vec<String> {
        let template = self.template();
        let known = || template.parameters.iter().map(|parameter| parameter.name.as_str());
        let keys = Scope::ALL.into_iter().flat_map(|scope| subject.annotations(scope).iter());
        let set = keys.filter_map(|(key, _)| {
            let rest = key.strip_prefix(&template.name)?.strip_prefix('.')?;
            rest.strip_prefix(names::GROUP)?.strip_prefix('/')
        });
        let warning = |name| {
            let (template, hint) = (quoted(&template.name), suggestion(name, known()));
            format!("SidecarTemplate {template} has no parameter {}{hint}", quoted(name))
        };
        set.filter(|name| known().all(|known| known != *name)).take(8).map(warning).collect()
    }
}

fn parameters(template: &Template, subject: &Subject) -> Result<minijinja::Value, Unmet> {
    let mut values = Vec::with_capacity(template.parameters.len());
    for parameter in &template.parameters {
        let (name, key) = (&parameter.name, &parameter.annotation);
        let unmet = |problem: String| {
            let detail =
                format!("parameter \"{name}\" {problem}; allowed: {}", parameter.allowed());
            Unmet::new(&template.name, Cause::Parameter, detail)
        };
        let value = match subject.nearest(key) {
            Some((scope, text)) => parameter.read(text).ok_or_else(|| {
                unmet(format!("is {} on the {scope} ({key})", quoted(text))).at(scope, key)
            }),
            None => {
                parameter.default.clone().ok_or_else(|| unmet(format!("must be set with {key}")))
            }
        };
        values.push((name.as_str(), value?));
    }
    Ok(minijinja::Value::from_pairs(values))
}
