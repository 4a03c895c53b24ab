//! The annotation in which a pod records the templates that it got. It is a record, not proof:
//! anyone can write one.

use std::collections::BTreeMap;

use crate::model::names;
use crate::model::pod::Pod;
use crate::model::text::comma_separated;

/// Each template's name and hash.
pub fn entries(pod: &Pod) -> impl Iterator<Item = (&str, &str)> {
    let record = pod.metadata.annotations.get(names::INJECTED).unwrap_or_default();
    comma_separated(record).filter_map(|entry| entry.split_once('@'))
}

/// The hash recorded for a template.
pub fn hash<'a>(pod: &'a Pod, template: &str) -> Option<&'a str> {
    entries(pod).filter(|(name, _)| *name == template).map(|(_, hash)| hash).last()
}

/// The annotation's value for these entries, sorted by name. Of equal names, the last wins.
pub fn format<'a>(entries: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let entries: BTreeMap<_, _> = entries.collect();
    entries.iter().map(|(name, hash)| [*name, *hash].join("@")).collect::<Vec<_>>().join(",")
}
