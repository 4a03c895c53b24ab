//! Decides what is added to a pod.
//!
//! `select` chooses templates, `part` renders each, `order`, `clash` and `budget` see that they
//! fit, and `patch` writes them. The same input gives the same bytes, and a second pass gives an
//! empty patch.

mod accepted;
mod body;
mod budget;
mod catalog;
mod clash;
mod context;
mod lint;
mod order;
mod parameter;
mod part;
mod patch;
pub mod record;
mod restricted;
mod select;
pub mod shape;
mod template;
#[cfg(test)]
mod tests;
mod text;
mod tree;
mod unmet;
mod validate;

use std::borrow::Cow;

use json_patch::Patch;

pub use self::catalog::Catalog;
pub use self::lint::lint;
use self::part::{Part, Skip};
use self::patch::Places;
use self::select::{Reason, Wanted};
pub use self::template::Template;
use self::unmet::Conflict;
pub use self::unmet::{Cause, Unmet};
use crate::model::container::Container;
use crate::model::metadata::{Metadata, StringMap};
use crate::model::namespace::Namespace;
use crate::model::owner::Owner;
use crate::model::pod::{Pod, Slot};
use crate::model::template::Scope;
use crate::model::version::ClusterVersion;

/// A pod, and all around it that injection depends on.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pod: &'a Pod,
    /// The pod's metadata, with what templates add to it.
    metadata: &'a Metadata,
    owner: &'a Owner,
    namespace: &'a Namespace,
    version: ClusterVersion,
}

impl<'a> Subject<'a> {
    pub fn new(
        pod: &'a Pod,
        owner: &'a Owner,
        namespace: &'a Namespace,
        version: ClusterVersion,
    ) -> Self {
        Self { pod, metadata: &pod.metadata, owner, namespace, version }
    }

    fn annotations(&self, scope: Scope) -> &'a StringMap {
        match scope {
            Scope::Pod => &self.metadata.annotations,
            Scope::Workload => &self.owner.annotations,
            Scope::Namespace => &self.namespace.annotations,
        }
    }

    fn nearest(&self, key: &str) -> Option<(Scope, &'a str)> {
        Scope::ALL.into_iter().find_map(|scope| Some((scope, self.annotations(scope).get(key)?)))
    }
}

#[derive(Debug, Default)]
pub struct Outcome<'a> {
    /// From the pod's root. Empty where there is a refusal: no pod is half injected.
    pub patch: Patch,
    /// The templates that the pod has once it is patched, in their order.
    pub injected: Vec<&'a Template>,
    /// Templates that the pod should have, and whose containers it brought along.
    pub present: Vec<&'a Template>,
    /// Why the pod must not be created.
    pub refusal: Option<Unmet>,
    /// Requests that only warn. Each is in `warnings` too.
    pub unmet: Vec<Unmet>,
    pub warnings: Vec<String>,
}

pub fn plan<'a>(catalog: &'a Catalog, subject: &Subject) -> Outcome<'a> {
    // The API server refuses a pod with no containers, and a sidecar must not change that.
    if subject.pod.spec.containers.is_empty() {
        return Outcome::default();
    }
    try_plan(catalog, subject)
        .unwrap_or_else(|unmet| Outcome { refusal: Some(unmet), ..Outcome::default() })
}

fn try_plan<'a>(catalog: &'a Catalog, subject: &Subject) -> Result<Outcome<'a>, Unmet> {
    let pod = subject.pod;
    let selection = select::select(catalog, subject);
    let mut outcome = Outcome::default();
    for unmet in selection.unmet {
        outcome.give_up(unmet, None)?;
    }
    if selection.wanted.is_empty() {
        return Ok(outcome);
    }
    let is_own = |container: &Container| {
        !container.name.is_empty()
            && !container.is_mesh()
            && catalog.template_of(pod, container).is_none()
    };
    let app: Vec<_> =
        pod.spec.all_containers().filter(|(_, container)| is_own(container)).collect();

    // A label that one template adds may choose another, or turn on a `$when`. A second pass
    // would then find more to do, so that is done now.
    let (mut wanted, mut metadata) = (selection.wanted, Cow::Borrowed(subject.metadata));
    loop {
        let seen = Subject { metadata: &metadata, ..*subject };
        let mut round = Outcome::default();
        let (parts, places) = fit(&wanted, &seen, &app, &mut round)?;
        if let Some(grown) = with_additions(&metadata, &parts) {
            let mut more =
                select::select(catalog, &Subject { metadata: &grown, ..*subject }).wanted;
            more.retain(|new| wanted.iter().all(|old| old.template.name != new.template.name));
            let may_differ =
                !round.unmet.is_empty() || parts.iter().any(|part| part.template().conditional);
            if may_differ || !more.is_empty() {
                wanted.append(&mut more);
                wanted.sort_by_key(|wanted| &wanted.template.name);
                metadata = Cow::Owned(grown);
                continue;
            }
        }
        outcome.present = round.present;
        outcome.unmet.append(&mut round.unmet);
        outcome.warnings.append(&mut round.warnings);
        outcome.warnings.extend(parts.iter().flat_map(|part| warnings(part, subject)));
        outcome.injected = parts.iter().map(Part::template).collect();
        outcome.patch = patch::write(pod, &app, parts, &places, &mut outcome.warnings);
        return Ok(outcome);
    }
}

/// Renders the wanted templates, and drops those that don't fit and needn't.
fn fit<'a>(
    wanted: &[Wanted<'a>],
    subject: &Subject,
    app: &[(Slot, &Container)],
    outcome: &mut Outcome<'a>,
) -> Result<(Vec<Part<'a>>, Places), Unmet> {
    let spec = &subject.pod.spec;
    let regular = app.iter().filter(|(slot, _)| matches!(slot, Slot::Regular(_)));
    let regular: Vec<_> = regular.map(|(_, container)| *container).collect();
    let mut parts = Vec::new();
    for wanted in wanted {
        match Part::prepare(*wanted, subject, &regular) {
            Ok(Ok(part)) => parts.push(part),
            Ok(Err(Skip::Present)) => outcome.present.push(wanted.template),
            Ok(Err(Skip::OtherOs)) => outcome.warnings.push(format!(
                "SidecarTemplate \"{}\" is skipped: it is not for {} pods",
                wanted.template.name,
                crate::model::text::quoted(spec.os().unwrap_or("linux")),
            )),
            Err(unmet) => outcome.give_up(unmet, Some(wanted.reason))?,
        }
    }
    loop {
        let fitted = order::sort(&mut parts)
            .and_then(|()| clash::check(&parts, spec))
            .and_then(|()| budget::check(&parts, spec))
            .and_then(|()| Places::find(&parts, spec));
        match fitted {
            Ok(places) => return Ok((parts, places)),
            Err(Conflict { parts: culprits, cause, detail }) => {
                let optional = |index: &usize| (!parts[*index].wanted.reason.is_binding(), *index);
                let part =
                    parts.remove(culprits.into_iter().max_by_key(optional).unwrap_or_default());
                outcome.give_up(
                    Unmet::new(&part.template().name, cause, detail),
                    Some(part.wanted.reason),
                )?;
            }
        }
    }
}

/// The metadata with the parts' labels and annotations, if they add any.
fn with_additions(metadata: &Metadata, parts: &[Part]) -> Option<Metadata> {
    let mut grown = Cow::Borrowed(metadata);
    let text = |value: &serde_json::Value| value.as_str().unwrap_or_default().to_owned();
    for body in parts.iter().map(|part| &part.body) {
        for (key, value) in &body.labels {
            if !grown.labels.contains(key) {
                grown.to_mut().labels.insert(key.clone(), text(value));
            }
        }
        for (key, value) in &body.annotations {
            if !grown.annotations.contains(key) {
                grown.to_mut().annotations.insert(key.clone(), text(value));
            }
        }
    }
    matches!(grown, Cow::Owned(_)).then(|| grown.into_owned())
}

fn warnings(part: &Part, subject: &Subject) -> Vec<String> {
    let spec = &subject.pod.spec;
    let mut warnings = part.unknown_parameters(subject);
    warnings.extend(budget::qos_warning(part, spec));
    if spec.is_batch() && !part.native && !part.body.sidecars.is_empty() {
        warnings.push(format!(
            "SidecarTemplate \"{}\" can't add native sidecars here, so this batch pod (a Job's, \
             say) won't finish until they exit",
            part.template().name,
        ));
    }
    warnings
}

impl Outcome<'_> {
    /// Refuses the pod if it, or its workload, made the request or the mistake. Otherwise warns.
    fn give_up(&mut self, mut unmet: Unmet, reason: Option<Reason>) -> Result<(), Unmet> {
        let own_mistake =
            unmet.annotation.as_ref().is_some_and(|(scope, _)| *scope != Scope::Namespace);
        if let (None, Some(Reason::Annotation(scope, key))) = (&unmet.annotation, reason) {
            unmet = unmet.at(scope, key);
        }
        if own_mistake || reason.is_some_and(Reason::is_binding) {
            return Err(unmet);
        }
        self.warnings.push(unmet.to_string());
        self.unmet.push(unmet);
        Ok(())
    }

    /// Each template's name, and why the pod did or didn't get it.
    pub fn reasons<'c>(&self, catalog: &'c Catalog, subject: &Subject) -> Vec<(&'c str, String)> {
        let reason = |template: &Template| {
            let listed = |list: &[&Template]| list.iter().any(|other| other.name == template.name);
            let mut unmet = self.refusal.iter().chain(&self.unmet);
            let unmet = unmet.find(|unmet| unmet.template == template.name);
            match (select::decide(template, subject), unmet) {
                (_, Some(unmet)) => format!("not injected: {}", unmet.detail),
                (Ok(reason), _) if listed(&self.injected) => format!("injected: {reason}"),
                _ if listed(&self.injected) => {
                    "injected: another template's metadata chooses it".to_owned()
                }
                _ if listed(&self.present) => "not injected: the pod already has it".to_owned(),
                (Err(omission), _) => format!("not injected: {omission}"),
                _ if !template.spec.os.suits(subject.pod.spec.os()) => {
                    "not injected: the pod is for another operating system".to_owned()
                }
                _ if self.refusal.is_some() => "not injected: the pod is refused".to_owned(),
                _ => "not injected: the pod has no containers".to_owned(),
            }
        };
        catalog.iter().map(|template| (template.name.as_str(), reason(template))).collect()
    }
}
