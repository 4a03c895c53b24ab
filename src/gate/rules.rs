//! The rules, one file each.

mod lenient_probe_command;
mod liveness_kills_first;
mod liveness_without_readiness;
mod prestop_outlasts_grace;
mod probe_checks_nothing;
mod probe_skips_a_check;
mod probe_swallows_failure;
mod probe_targets_other_host;
mod probe_targets_sibling;
mod sidecar_without_startup;
mod startup_without_readiness;
#[cfg(test)]
mod tests;
mod unprobed_server;
mod unresolved_probe_port;
mod unsplit_probe_command;
mod weak_readiness;

use super::Rule;

/// Every rule, in the order of the documentation and of one container's findings.
pub static RULES: &[Rule] = &[
    startup_without_readiness::RULE,
    liveness_without_readiness::RULE,
    unprobed_server::RULE,
    probe_swallows_failure::RULE,
    probe_checks_nothing::RULE,
    probe_skips_a_check::RULE,
    unsplit_probe_command::RULE,
    unresolved_probe_port::RULE,
    probe_targets_other_host::RULE,
    probe_targets_sibling::RULE,
    lenient_probe_command::RULE,
    weak_readiness::RULE,
    sidecar_without_startup::RULE,
    liveness_kills_first::RULE,
    prestop_outlasts_grace::RULE,
];
