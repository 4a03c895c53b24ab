//! Finds what would make a pod invalid, or hand a sidecar the wrong volume.

use serde::Deserialize;
use serde_json::Value;

use super::body::field;
use super::part::Part;
use super::unmet::{Cause, Conflict};
use crate::model::pod::PodSpec;
use crate::model::template::OnClash;
use crate::model::text::quoted;
use crate::model::volume::{Source, Volume};

pub fn check(parts: &[Part], pod: &PodSpec) -> Result<(), Conflict> {
    let clash = |parts, detail| Err(Conflict { parts, cause: Cause::Clash, detail });
    for (index, part) in parts.iter().enumerate() {
        for (earlier, other) in parts.iter().enumerate().take(index) {
            if let Some(what) = shared(other, part) {
                let (first, second) = (&other.template().name, &part.template().name);
                let detail = format!("templates \"{first}\" and \"{second}\" both add {what}");
                return clash(vec![earlier, index], detail);
            }
        }
        if let Some(detail) = foreign_volume(part, pod).or_else(|| dangling_mount(part, parts, pod))
        {
            return clash(vec![index], detail);
        }
    }
    Ok(())
}

/// Two templates may add the very same volume or mount, but not different ones in one place.
fn shared<'a>(first: &'a Part, second: &'a Part) -> Option<String> {
    let (first, second) = (&first.body, &second.body);
    let differing = |ours: &'a [Value], theirs: &'a [Value], key| {
        let place = |item| field(item, key).trim_end_matches('/');
        let differs = |one: &&'a Value| {
            theirs.iter().any(|other| place(other) == place(one) && other != *one)
        };
        ours.iter().find(differs).map(|found| quoted(field(found, key)))
    };
    let mut containers = first.containers().map(|container| field(container, "name"));
    let container = containers.find(|name| second.containers().any(|other| other["name"] == *name));
    container.map(|name| format!("a container named {}", quoted(name))).or_else(|| {
        let volume = differing(&first.volumes, &second.volumes, "name");
        let mount = || differing(&first.app_mounts, &second.app_mounts, "mountPath");
        volume
            .map(|name| format!("a volume named {name}, with different sources"))
            .or_else(|| mount().map(|path| format!("a mount at {path} to the app")))
    })
}

fn foreign_volume(part: &Part, pod: &PodSpec) -> Option<String> {
    if part.recorded || part.template().spec.on_clash == OnClash::Yield {
        return None;
    }
    part.body.volumes.iter().find_map(|ours| {
        let name = field(ours, "name");
        let claim = || Source { kind: "volumeClaimTemplate".to_owned(), identity: None };
        let claimed = pod.claim_templates.iter().any(|claim| claim == name).then(claim);
        let written = pod.volumes.iter().find(|volume| volume.name == name);
        let theirs = claimed.as_ref().or(written.map(|volume| &volume.source))?;
        let ours = Volume::deserialize(ours).ok()?;
        (ours.source != *theirs).then(|| {
            format!(
                "its volume {} ({}) clashes with the pod's volume of that name ({}); rename one",
                quoted(&ours.name),
                ours.source,
                theirs,
            )
        })
    })
}

fn dangling_mount(part: &Part, parts: &[Part], pod: &PodSpec) -> Option<String> {
    let exists = |name: &str| {
        let mut added = parts.iter().flat_map(|part| &part.body.volumes);
        added.any(|volume| volume["name"] == name)
            || pod.volumes.iter().any(|volume| volume.name == name)
            || pod.claim_templates.iter().any(|claim| claim == name)
    };
    let own = part.body.containers().filter_map(|container| container["volumeMounts"].as_array());
    let mut mounted = own.flatten().chain(&part.body.app_mounts).map(|mount| field(mount, "name"));
    let missing = mounted.find(|name| !exists(name))?;
    Some(format!("it mounts the volume {}, which the pod doesn't have", quoted(missing)))
}
