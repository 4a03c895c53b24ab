//! Writes the JSON Patch. It has only `add` operations, and creates every missing parent: a
//! patch that fails to apply fails the pod even where the webhook fails open.

use std::mem::take;

use json_patch::jsonptr::{PointerBuf, Token};
use json_patch::{AddOperation, Patch, PatchOperation};
use serde_json::{Map, Value};

use super::body::{EnvFrom, field};
use super::order::Lineup;
use super::part::Part;
use super::record;
use super::unmet::Conflict;
use crate::model::container::Container;
use crate::model::metadata::StringMap;
use crate::model::names;
use crate::model::pod::{HostAlias, Pod, PodSpec, Slot};
use crate::model::template::OnClash;
use crate::model::text::quoted;

/// Where each part's new containers go in the two lists, once the earlier parts' are in.
pub struct Places(Vec<[usize; 2]>);

impl Places {
    pub fn find(parts: &[Part], pod: &PodSpec) -> Result<Self, Conflict> {
        let mut lineups = [Lineup::new(&pod.init_containers), Lineup::new(&pod.containers)];
        let mut places = vec![[0; 2]; parts.len()];
        for ((index, part), places) in parts.iter().enumerate().zip(&mut places) {
            let body = &part.body;
            let (native, regular) =
                body.sidecars.split_at(if part.native { body.sidecars.len() } else { 0 });
            let lists = [[&body.init_containers[..], native], [regular, &[]]];
            for ((lineup, containers), place) in lineups.iter_mut().zip(lists).zip(places) {
                let names =
                    containers.into_iter().flatten().map(|container| field(container, "name"));
                let names: Vec<_> = names.filter(|name| pod.container(name).is_none()).collect();
                if !names.is_empty() {
                    *place = lineup.place(parts, index, &names)?;
                }
            }
        }
        Ok(Self(places))
    }
}

/// `app` holds the pod's own containers, init containers among them.
pub fn write(
    pod: &Pod,
    app: &[(Slot, &Container)],
    mut parts: Vec<Part>,
    places: &Places,
    warnings: &mut Vec<String>,
) -> Patch {
    let mut writer = Writer::default();
    // The app's containers are edited first, while their indexes still hold.
    for (slot, container) in app {
        writer.app_container(*slot, container, &parts, warnings);
    }
    let displaced = writer.containers(&pod.spec, &mut parts, places);
    writer.spec(&pod.spec, &mut parts);
    writer.metadata(pod, &mut parts, displaced);
    Patch(writer.operations)
}

#[derive(Default)]
struct Writer {
    operations: Vec<PatchOperation>,
}

impl Writer {
    fn app_container(
        &mut self,
        slot: Slot,
        container: &Container,
        parts: &[Part],
        warnings: &mut Vec<String>,
    ) {
        let (list, index) = match slot {
            Slot::Init(index) => ("initContainers", index),
            Slot::Regular(index) => ("containers", index),
        };
        let reaches =
            |part: &&Part| list == "containers" || part.template().spec.app.init_containers;
        let (mut env, mut mounts) = (Vec::<Value>::new(), Vec::<Value>::new());
        for part in parts.iter().filter(reaches) {
            for (policy, variable) in &part.body.app_env {
                let name = field(variable, "name");
                let has_env_from = !container.env_from.is_empty();
                if container.env.iter().any(|own| own.name == name)
                    || env.iter().any(|added| added["name"] == name)
                    || (has_env_from && *policy == EnvFrom::Yield)
                {
                    continue;
                }
                if has_env_from && *policy == EnvFrom::Warn {
                    warnings.push(format!(
                        "SidecarTemplate \"{}\" sets {name} in container {}, which hides any {name} \
                         that its envFrom supplies",
                        part.template().name,
                        quoted(&container.name),
                    ));
                }
                env.push(variable.clone());
            }
            let yields = part.template().spec.on_clash == OnClash::Yield;
            for mount in &part.body.app_mounts {
                let (name, path) = (field(mount, "name"), field(mount, "mountPath"));
                let same_path =
                    |other: &str| other.trim_end_matches('/') == path.trim_end_matches('/');
                let mut own = container.volume_mounts.iter();
                if !own.any(|own| same_path(&own.mount_path) || (yields && own.name == name))
                    && !mounts.iter().any(|added| same_path(field(added, "mountPath")))
                {
                    mounts.push(mount.clone());
                }
            }
        }
        let index = index.to_string();
        self.append(&["spec", list, &index, "env"], container.env.len(), env);
        self.append(&["spec", list, &index, "volumeMounts"], container.volume_mounts.len(), mounts);
    }

    /// Returns whether a sidecar now stands where the first app container stood.
    fn containers(&mut self, pod: &PodSpec, parts: &mut [Part], places: &Places) -> bool {
        let mut lengths = [pod.init_containers.len(), pod.containers.len()];
        let mut displaced = false;
        for (part, places) in parts.iter_mut().zip(&places.0) {
            let mut lists = [take(&mut part.body.init_containers), Vec::new()];
            for mut sidecar in take(&mut part.body.sidecars) {
                match sidecar.as_object_mut() {
                    Some(fields) if part.native => {
                        fields.insert("restartPolicy".to_owned(), "Always".into())
                    }
                    fields => fields.and_then(|fields| fields.shift_remove("restartPolicy")),
                };
                lists[usize::from(!part.native)].push(sidecar);
            }
            let lists = ["initContainers", "containers"].into_iter().zip(lists);
            for (((list, mut containers), at), length) in lists.zip(places).zip(&mut lengths) {
                containers.retain(|container| pod.container(field(container, "name")).is_none());
                displaced |= list == "containers" && *at == 0 && !containers.is_empty();
                let count = containers.len();
                self.insert(&["spec", list], *length, *at, containers);
                *length += count;
            }
        }
        displaced
    }

    fn spec(&mut self, pod: &PodSpec, parts: &mut [Part]) {
        let volumes = parts.iter_mut().flat_map(|part| take(&mut part.body.volumes));
        let own = || pod.volumes.iter().map(|volume| &volume.name).chain(&pod.claim_templates);
        let volumes = fresh(volumes, |name| own().any(|own| own == name));
        self.append(&["spec", "volumes"], pod.volumes.len(), volumes);

        let secrets = parts.iter_mut().flat_map(|part| take(&mut part.body.image_pull_secrets));
        let secrets =
            fresh(secrets, |name| pod.image_pull_secrets.iter().any(|own| own.name == name));
        self.append(&["spec", "imagePullSecrets"], pod.image_pull_secrets.len(), secrets);

        let is_new = |alias: &Value| {
            crate::model::path::read::<HostAlias>(alias)
                .is_ok_and(|new| !pod.host_aliases.contains(&new))
        };
        let aliases = parts.iter_mut().flat_map(|part| take(&mut part.body.host_aliases));
        self.append(
            &["spec", "hostAliases"],
            pod.host_aliases.len(),
            aliases.filter(is_new).collect(),
        );

        let account = parts.iter_mut().find_map(|part| part.body.service_account_name.take());
        if let Some(account) = account.filter(|account| *account != pod.service_account_name)
            && matches!(pod.service_account_name.as_str(), "" | "default")
        {
            self.add(&["spec", "serviceAccountName"], account);
        }
        if !pod.host_network && parts.iter().any(|part| part.template().spec.host_network) {
            self.add(&["spec", "hostNetwork"], true.into());
        }
        if !pod.host_pid && parts.iter().any(|part| part.template().spec.host_pid) {
            self.add(&["spec", "hostPID"], true.into());
        }
    }

    fn metadata(&mut self, pod: &Pod, parts: &mut [Part], displaced: bool) {
        let own = &pod.metadata;
        let labels =
            absent(parts.iter_mut().flat_map(|part| take(&mut part.body.labels)), &own.labels);
        let first = pod.spec.containers.first().filter(|_| displaced);
        let default =
            first.map(|app| (names::DEFAULT_CONTAINER.to_owned(), app.name.as_str().into()));
        let annotations = parts.iter_mut().flat_map(|part| take(&mut part.body.annotations));
        let mut annotations = absent(annotations.chain(default), &own.annotations);

        let ours = || parts.iter().map(Part::template).map(|t| (t.name.as_str(), t.hash.as_str()));
        if ours().any(|(name, hash)| record::hash(pod, name) != Some(hash)) {
            let value = record::format(record::entries(pod).chain(ours()));
            annotations.insert(names::INJECTED.to_owned(), value.into());
        }
        if !pod.has_metadata && !annotations.is_empty() {
            self.add(&["metadata"], Map::new().into());
        }
        self.extend("labels", &own.labels, labels);
        self.extend("annotations", &own.annotations, annotations);
    }

    fn extend(&mut self, map: &str, existing: &StringMap, entries: Map<String, Value>) {
        if !existing.is_empty() {
            entries.into_iter().for_each(|(key, value)| self.add(&["metadata", map, &key], value));
        } else if !entries.is_empty() {
            self.add(&["metadata", map], entries.into());
        }
    }

    fn append(&mut self, list: &[&str], length: usize, items: Vec<Value>) {
        self.insert(list, length, length, items);
    }

    /// An empty list may be absent or null in the object, so it is written whole.
    fn insert(&mut self, list: &[&str], length: usize, at: usize, items: Vec<Value>) {
        if length == 0 && !items.is_empty() {
            return self.add(list, items.into());
        }
        for (index, item) in (at..).zip(items) {
            let index = if at == length { "-".to_owned() } else { index.to_string() };
            self.add(&[list, &[&index]].concat(), item);
        }
    }

    fn add(&mut self, path: &[&str], value: Value) {
        let path = PointerBuf::from_tokens(path.iter().copied().map(Token::new));
        self.operations.push(PatchOperation::Add(AddOperation { path, value }));
    }
}

/// The items whose name is neither taken nor that of an earlier item.
fn fresh(items: impl Iterator<Item = Value>, taken: impl Fn(&str) -> bool) -> Vec<Value> {
    let mut kept = Vec::<Value>::new();
    for item in items {
        if !taken(field(&item, "name")) && kept.iter().all(|other| other["name"] != item["name"]) {
            kept.push(item);
        }
    }
    kept
}

/// The entries whose key the pod lacks. Of equal keys, the first wins.
fn absent(
    entries: impl Iterator<Item = (String, Value)>,
    existing: &StringMap,
) -> Map<String, Value> {
    let mut kept = Map::new();
    for (key, value) in entries.filter(|(key, _)| !existing.contains(key)) {
        kept.entry(key).or_insert(value);
    }
    kept
}
