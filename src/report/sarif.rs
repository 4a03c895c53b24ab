//! SARIF 2.1.0, which code scanning services read.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::{Entry, Problem, Report};
use crate::gate::Rule;
use crate::manifest::{misspelt, to_json};

/// What may not stand in the path of a URI.
const RESERVED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

#[derive(Serialize)]
struct Log<'a> {
    #[serde(rename = "$schema")]
    schema: &'a str,
    version: &'a str,
    runs: [Run<'a>; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Run<'a> {
    tool: Value,
    invocations: [Value; 1],
    column_kind: &'a str,
    #[serde(serialize_with = "results")]
    results: &'a [Entry<'a>],
}

pub fn render(report: &Report) -> serde_json::Result<String> {
    let mut ids: Vec<_> = crate::gate::RULES.iter().map(|rule| rule.id).collect();
    for entry in &report.entries {
        if !ids.contains(&entry.finding.rule) {
            ids.push(entry.finding.rule);
        }
    }
    let run = Run {
        tool: json!({"driver": {
            "name": "plimsoll",
            "version": env!("CARGO_PKG_VERSION"),
            "rules": ids.into_iter().map(rule).collect::<Value>(),
        }}),
        invocations: [json!({
            "executionSuccessful": report.problems.is_empty(),
            "toolExecutionNotifications": report.problems.iter().map(notification).collect::<Value>(),
        })],
        column_kind: "unicodeCodePoints",
        results: &report.entries,
    };
    let schema = "https://json.schemastore.org/sarif-2.1.0.json";
    to_json(&Log { schema, version: "2.1.0", runs: [run] })
}

fn rule(id: &str) -> Value {
    match Rule::find(id) {
        Some(rule) => json!({
            "id": id,
            "shortDescription": {"text": rule.summary},
            "help": {"text": format!("See `plimsoll rules {id}`."), "markdown": rule.page()},
        }),
        None if id == misspelt::ID => {
            json!({"id": id, "shortDescription": {"text": misspelt::SUMMARY}})
        }
        None => json!({"id": id, "shortDescription": {"text": id.replace('-', " ")}}),
    }
}

/// Each result is dropped as soon as it is written.
fn results<S: Serializer>(entries: &[Entry], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(entries.iter().map(|entry| {
        let region =
            json!({"startLine": entry.location.line, "startColumn": entry.location.column});
        json!({
            "ruleId": entry.finding.rule,
            "level": entry.level(),
            "message": {"text": entry.full_text()},
            "locations": [location(entry.file, &region)],
        })
    }))
}

fn notification(problem: &Problem) -> Value {
    let region = json!({"startLine": problem.line.unwrap_or(1)});
    json!({
        "level": "error",
        "message": {"text": problem.cause},
        "locations": [location(&problem.file, &region)],
    })
}

fn location(file: &str, region: &Value) -> Value {
    let path = file.replace(std::path::MAIN_SEPARATOR, "/");
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    let uri = format!("{scheme}{}", utf8_percent_encode(&path, RESERVED));
    json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}})
}
