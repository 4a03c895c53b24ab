//! Which templates a pod gets.

use std::fmt;

use super::unmet::{Cause, Unmet};
use super::{Catalog, Subject, Template};
use crate::model::names;
use crate::model::selector::LabelSelector;
use crate::model::template::{RequestedBy, Scope};
use crate::model::text::{comma_separated, quoted, suggestion};

/// The most names read from one request annotation.
const MAX_REQUESTS: usize = 64;

/// Why a pod gets a template.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason<'a> {
    Annotation(Scope, &'a str),
    Selector,
    /// The selector matches, and the template allows no opting out.
    Mandatory,
}

/// Why it doesn't.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Omission<'a> {
    NotAsked,
    OptedOut(Scope, &'a str),
    Namespace,
}

#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub template: &'a Template,
    pub reason: Reason<'a>,
}

#[derive(Default)]
pub struct Selection<'a> {
    /// Sorted by name, so that the order of a request changes nothing.
    pub wanted: Vec<Wanted<'a>>,
    /// Requests by name for a template that this pod can't have.
    pub unmet: Vec<Unmet>,
}

impl Reason<'_> {
    /// Whether the pod is refused if it can't get the template: it asked for it, or must have it.
    pub fn is_binding(self) -> bool {
        matches!(self, Self::Annotation(Scope::Pod | Scope::Workload, _) | Self::Mandatory)
    }
}

pub fn select<'a>(catalog: &'a Catalog, subject: &Subject) -> Selection<'a> {
    let mut selection = Selection::default();
    let mut candidates = catalog.candidates(subject);
    if let Some((scope, request)) = subject.nearest(names::INJECT)
        && !is_false(request)
    {
        for (position, name) in comma_separated(request).enumerate() {
            let found = find(catalog, name, subject).and_then(|template| {
                let detail = || format!("a pod may ask for at most {MAX_REQUESTS} templates");
                let refusal = || Unmet::new(name, Cause::NotAllowed, detail());
                (position < MAX_REQUESTS).then_some(template).ok_or_else(refusal)
            });
            match found {
                Ok(template) => candidates.push(template),
                Err(unmet) => selection.unmet.push(unmet.at(scope, names::INJECT)),
            }
            if position == MAX_REQUESTS {
                break;
            }
        }
    }
    candidates.sort_by_key(|template| &template.name);
    candidates.dedup_by_key(|template| template.name.as_str());
    let wanted = |template| Some(Wanted { template, reason: decide(template, subject).ok()? });
    selection.wanted = candidates.into_iter().filter_map(wanted).collect();
    selection
}

fn find<'a>(catalog: &'a Catalog, name: &str, subject: &Subject) -> Result<&'a Template, Unmet> {
    let allowed =
        |template: &&Template| in_namespace(template.spec.namespace_selector.as_ref(), subject);
    let (cause, detail) = match (catalog.get(name), catalog.fault(name)) {
        (Some(template), _) if allowed(&template) => return Ok(template),
        (Some(_), _) => {
            let namespace = quoted(&subject.namespace.name);
            (
                Cause::NotAllowed,
                format!("its namespaceSelector doesn't allow namespace {namespace}"),
            )
        }
        (_, Some(fault)) => (Cause::Broken, format!("it is not usable: {fault}")),
        _ => {
            let names: Vec<_> = catalog.iter().filter(allowed).map(|t| t.name.as_str()).collect();
            let hint = match suggestion(name, names.iter().copied()) {
                _ if name.eq_ignore_ascii_case("true") => {
                    format!("; {} takes names of templates", names::INJECT)
                }
                near if near.is_empty() && (1..=10).contains(&names.len()) => {
                    format!("; this namespace can use {}", names.join(", "))
                }
                near => near,
            };
            (Cause::Missing, format!("it doesn't exist{hint}"))
        }
    };
    Err(Unmet::new(name, cause, detail))
}

/// For each annotation the nearest object that has it decides, and of those the nearest that
/// asks or opts out.
pub fn decide<'a>(template: &'a Template, subject: &Subject) -> Result<Reason<'a>, Omission<'a>> {
    let spec = &template.spec;
    if !in_namespace(spec.namespace_selector.as_ref(), subject) {
        return Err(Omission::Namespace);
    }
    let selected = spec.selector.as_ref().is_some_and(|s| s.matches(&subject.metadata.labels));
    if selected && spec.opt_out == Some(false) {
        return Ok(Reason::Mandatory);
    }
    let ours = subject.nearest(names::INJECT).map(|(scope, value)| {
        let asks = comma_separated(value).any(|name| name == template.name);
        (scope, names::INJECT, value, asks)
    });
    let theirs = spec.requested_by.iter().filter_map(|request| {
        let (scope, value) = nearest_foreign(request, subject)?;
        Some((scope, request.annotation.as_str(), value, asks(request, value)))
    });
    let said =
        ours.into_iter().chain(theirs).filter(|(_, _, value, asks)| *asks || is_false(value));
    // On one object, opting out outranks asking.
    match said.min_by_key(|(scope, _, _, asks)| (*scope, *asks)) {
        Some((scope, key, _, true)) => Ok(Reason::Annotation(scope, key)),
        Some((scope, key, _, false)) => Err(Omission::OptedOut(scope, key)),
        None if selected => Ok(Reason::Selector),
        None => Err(Omission::NotAsked),
    }
}

fn nearest_foreign<'a>(request: &RequestedBy, subject: &Subject<'a>) -> Option<(Scope, &'a str)> {
    let applies = in_namespace(request.namespace_selector.as_ref(), subject)
        && request.selector.as_ref().is_none_or(|s| s.matches(&subject.metadata.labels))
        && (request.kinds.is_empty() || request.kinds.contains(&subject.owner.kind));
    if !applies {
        return None;
    }
    let decides = |value: &&str| !request.pass_on.iter().any(|v| v.eq_ignore_ascii_case(value));
    let counts = |scope: &Scope| request.scopes.is_empty() || request.scopes.contains(scope);
    let mut scopes = Scope::ALL.into_iter().filter(counts);
    scopes.find_map(|scope| {
        Some((scope, subject.annotations(scope).get(&request.annotation).filter(decides)?))
    })
}

fn asks(request: &RequestedBy, value: &str) -> bool {
    let same = |listed: &String| {
        listed == value || (request.ignore_case && listed.eq_ignore_ascii_case(value))
    };
    if request.values.is_empty() { !is_false(value) } else { request.values.iter().any(same) }
}

fn in_namespace(selector: Option<&LabelSelector>, subject: &Subject) -> bool {
    selector.is_none_or(|selector| selector.matches(&subject.namespace.labels))
}

fn is_false(value: &str) -> bool {
    value.trim().eq_ignore_ascii_case("false")
}

impl fmt::Display for Reason<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Annotation(scope, key) => write!(f, "the {scope} asks for it with {key}"),
            Self::Selector => f.write_str("its selector matches the pod"),
            Self::Mandatory => f.write_str("its selector matches the pod, with no opting out"),
        }
    }
}

impl fmt::Display for Omission<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotAsked => f.write_str("nothing asks for it, and no selector matches"),
            Self::OptedOut(scope, key) => write!(f, "the {scope} opts out with {key}"),
            Self::Namespace => f.write_str("its namespaceSelector doesn't match the namespace"),
        }
    }
}
