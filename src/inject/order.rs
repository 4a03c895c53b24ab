//! Puts templates in order, and finds their containers' places in a pod's lists.

use super::Template;
use super::part::Part;
use super::unmet::{Cause, Conflict};
use crate::model::container::Container;

/// Velero's init container must stay first, or a restore stalls.
const RESTORE_WAIT: &str = "restore-wait";

fn precedes(first: &Template, second: &Template) -> bool {
    let names =
        |list: &[String], of: &Template| of.containers.iter().any(|c| list.contains(&c.name));
    first.name != second.name
        && (names(&first.spec.before, second) || names(&second.spec.after, first))
}

/// Orders parts by `before` and `after`, and otherwise leaves them as they are.
pub fn sort(parts: &mut [Part]) -> Result<(), Conflict> {
    for next in 0..parts.len() {
        let waits_for = |index: usize| {
            (next..parts.len())
                .find(|other| precedes(parts[*other].template(), parts[index].template()))
        };
        if let Some(free) = (next..parts.len()).find(|index| waits_for(*index).is_none()) {
            parts[next..=free].rotate_right(1);
            continue;
        }
        // Each waits for another, so following them long enough ends up inside a cycle.
        let mut chain = std::iter::successors(Some(next), |index| waits_for(*index));
        let start = chain.nth(parts.len()).unwrap_or(next);
        let mut cycle: Vec<_> = chain.take_while(|index| *index != start).chain([start]).collect();
        cycle.reverse();
        let names =
            cycle.iter().chain([&start]).map(|index| parts[*index].template().name.as_str());
        let names = names.collect::<Vec<_>>().join(" before ");
        let detail = format!("`before` and `after` form a cycle: {names}");
        return Err(Conflict { parts: cycle, cause: Cause::Order, detail });
    }
    Ok(())
}

/// The names in one of a pod's two lists of containers, as it grows.
pub struct Lineup<'a> {
    names: Vec<&'a str>,
    /// Where the next native sidecar goes, unless it is told otherwise.
    front: usize,
}

impl<'a> Lineup<'a> {
    pub fn new(containers: &'a [Container]) -> Self {
        let names: Vec<_> = containers.iter().map(|container| container.name.as_str()).collect();
        let front = usize::from(names.first() == Some(&RESTORE_WAIT));
        Self { names, front }
    }

    /// Finds the place for containers of `parts[index]`. The parts are sorted, and are placed in
    /// that order.
    pub fn place(
        &mut self,
        parts: &[Part],
        index: usize,
        names: &[&'a str],
    ) -> Result<usize, Conflict> {
        let part = &parts[index];
        let template = part.template();
        let earlier = parts.iter().map(Part::template).filter(|other| precedes(other, template));
        let after = earlier.flat_map(container_names).chain(&template.spec.after);
        let lower = after.filter_map(|name| self.position(name)).max();

        // It must also leave room for every template that has to follow it.
        let mut chain = vec![template];
        for later in parts.iter().skip(index + 1).map(Part::template) {
            if chain.iter().any(|member| precedes(member, later)) {
                chain.push(later);
            }
        }
        let followers = chain.iter().skip(1).flat_map(|later| container_names(later));
        let before = followers.chain(chain.iter().flat_map(|member| &member.spec.before));
        let upper = before.filter_map(|name| self.position(name)).min();

        if let (Some((lower, after)), Some((upper, before))) = (lower, upper)
            && lower >= upper
        {
            let detail = format!(
                "it must go after container \"{after}\" and before \"{before}\", which the pod \
                 has in the other order"
            );
            return Err(Conflict { parts: vec![index], cause: Cause::Order, detail });
        }
        let preferred = if part.native { self.front } else { self.names.len() };
        let at = preferred.max(lower.map_or(0, |(position, _)| position + 1));
        let at = at.min(upper.map_or(self.names.len(), |(position, _)| position));
        if at <= self.front {
            self.front += names.len();
        }
        self.names.splice(at..at, names.iter().copied());
        Ok(at)
    }

    fn position<'n>(&self, name: &'n String) -> Option<(usize, &'n String)> {
        Some((self.names.iter().position(|other| other == name)?, name))
    }
}

fn container_names(template: &Template) -> impl Iterator<Item = &String> {
    template.containers.iter().map(|container| &container.name)
}
