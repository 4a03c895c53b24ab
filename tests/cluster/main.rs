//! Tests against a real control plane on loopback, a module a topic. `scripts/test` runs them.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used, reason = "helpers of tests")]

#[path = "../support/mod.rs"]
mod support;

mod explain;
mod audit;
mod chart;
mod gate;
mod harness;
mod injection;
mod outage;
mod rotation;
