//! The rules, one file each.

mod liveness_without_readiness;
mod startup_without_readiness;
mod unresolved_probe_port;

use super::Rule;

/// Every rule, in the order of the documentation and of one container's findings.
pub static RULES: &[Rule] = &[
    startup_without_readiness::RULE,
    liveness_without_readiness::RULE,
    unresolved_probe_port::RULE,
];
