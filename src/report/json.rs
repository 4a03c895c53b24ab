//! The report as one JSON object. Other programs depend on these names.

use serde::Serialize;

use super::{Entry, Report};
use crate::manifest::to_json;
use crate::model::finding::Action;

#[derive(Serialize)]
struct Output<'a> {
    workloads: usize,
    findings: Vec<Finding<'a>>,
}

#[derive(Serialize)]
struct Finding<'a> {
    rule: &'a str,
    action: Action,
    file: &'a str,
    line: usize,
    kind: &'a str,
    name: &'a str,
    container: &'a str,
    path: String,
    message: &'a str,
    help: &'a str,
}

pub fn render(report: &Report) -> serde_json::Result<String> {
    let findings = report.entries.iter().map(finding).collect();
    to_json(&Output { workloads: report.workloads, findings })
}

fn finding<'a>(entry: &'a Entry) -> Finding<'a> {
    Finding {
        rule: entry.finding.rule,
        action: entry.finding.action,
        file: entry.file,
        line: entry.location.line,
        kind: &entry.kind,
        name: &entry.name,
        container: &entry.finding.container,
        path: entry.finding.path.to_string(),
        message: &entry.finding.message,
        help: &entry.finding.help,
    }
}
