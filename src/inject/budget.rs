//! What sidecars do to a pod's resources.

use serde::Deserialize;
use serde_json::Value;

use super::body::field;
use super::part::Part;
use super::unmet::{Cause, Conflict};
use crate::model::pod::{PodSpec, Slot};
use crate::model::quantity::{Amounts, Quantity, Resources};

type Pick = fn(&Amounts) -> Option<Quantity>;

const RESOURCES: [(&str, Pick); 2] =
    [("cpu", |amounts| amounts.cpu), ("memory", |amounts| amounts.memory)];

/// Refuses containers that would overflow `spec.resources`. The API server would refuse them
/// too, naming containers that the pod's author never wrote.
pub fn check(parts: &[Part], pod: &PodSpec) -> Result<(), Conflict> {
    for (resource, pick) in RESOURCES {
        let Some(budget) = request(&pod.resources, pick) else { continue };
        let running = pod.all_containers().filter(|(slot, container)| {
            matches!(slot, Slot::Regular(_)) || slot.holds_native_sidecar(container)
        });
        let requests = running.filter_map(|(_, container)| request(&container.resources, pick));
        let mut total = requests.fold(Quantity::default(), Quantity::plus);
        for (index, part) in parts.iter().enumerate() {
            let refuse =
                |detail| Err(Conflict { parts: vec![index], cause: Cause::Resources, detail });
            for container in new_containers(part, pod) {
                let (name, resources) = (field(container, "name"), resources(container));
                let asked = request(&resources, pick).unwrap_or_default();
                let is_sidecar = part.body.sidecars.contains(container);
                total = if is_sidecar { total.plus(asked) } else { total };
                let needed = total.max(asked);
                if asked > Quantity::default() && needed > budget {
                    return refuse(format!(
                        "with its container \"{name}\" the pod requests {needed} of {resource}, and \
                         spec.resources allows {budget}; raise that to {needed}"
                    ));
                }
                if let Some((own, limit)) = pick(&resources.limits).zip(pick(&pod.resources.limits))
                    && own > limit
                {
                    return refuse(format!(
                        "its container \"{name}\" has a {resource} limit of {own}, above the \
                         {limit} of the pod's spec.resources"
                    ));
                }
            }
        }
    }
    Ok(())
}

/// A warning if the part costs the pod its Guaranteed class, which makes it easier to evict.
pub fn qos_warning(part: &Part, pod: &PodSpec) -> Option<String> {
    let mut existing = pod.all_containers();
    if pod.resources != Resources::default() || !existing.all(|(_, c)| is_guaranteed(&c.resources))
    {
        return None;
    }
    let culprit =
        new_containers(part, pod).find(|container| !is_guaranteed(&resources(container)))?;
    Some(format!(
        "container \"{}\" of SidecarTemplate \"{}\" lowers the pod's QoS class from Guaranteed to \
         Burstable",
        field(culprit, "name"),
        part.template().name,
    ))
}

fn new_containers<'a>(part: &'a Part, pod: &'a PodSpec) -> impl Iterator<Item = &'a Value> {
    part.body.containers().filter(|container| pod.container(field(container, "name")).is_none())
}

fn resources(container: &Value) -> Resources {
    Resources::deserialize(&container["resources"]).unwrap_or_default()
}

/// A request defaults to the limit.
fn request(resources: &Resources, pick: Pick) -> Option<Quantity> {
    pick(&resources.requests).or(pick(&resources.limits))
}

fn is_guaranteed(resources: &Resources) -> bool {
    RESOURCES.iter().all(|(_, pick)| {
        pick(&resources.limits).is_some_and(|limit| request(resources, *pick) == Some(limit))
    })
}
