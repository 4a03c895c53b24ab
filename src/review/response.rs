//! What we answer.

use std::collections::BTreeMap;
use std::fmt::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;
use serde_json::value::RawValue;

use super::API_VERSION;
use crate::gate::Verdict;
use crate::inject::Outcome;
use crate::model::finding::{Action, Finding};
use crate::model::path::FieldError;
use crate::model::text::{printable, truncated};

/// The API server has 4,096 characters for the warnings of all sources. Past that it cuts each.
const WARNING_BUDGET: usize = 3_000;
const LONGEST_WARNING: usize = 600;
/// The most findings in one denial, or one audit annotation.
const MOST_LISTED: usize = 10;

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Response {
    uid: String,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status>,
    #[serde(skip_serializing_if = "Option::is_none")]
    /// Base64 in quotes. It needs no escaping, and looking for some would cost more than making it.
    patch: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch_type: Option<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    audit_annotations: BTreeMap<&'static str, String>,
}

#[derive(Debug, Serialize)]
struct Status {
    code: u16,
    reason: &'static str,
    message: String,
}

impl Response {
    pub fn allow() -> Self {
        Self { allowed: true, ..Self::default() }
    }

    pub fn deny(message: String) -> Self {
        Self { status: Some(Status { code: 403, reason: "Forbidden", message }), ..Self::default() }
    }

    /// The code is 400, not 422: for that one kubectl hides the message.
    pub fn invalid(error: &FieldError) -> Self {
        let message = printable(&truncated(&error.to_string(), 1_000)).into_owned();
        Self {
            status: Some(Status { code: 400, reason: "BadRequest", message }),
            ..Self::default()
        }
    }

    pub fn of_injection(outcome: &Outcome) -> serde_json::Result<Self> {
        if let Some(unmet) = &outcome.refusal {
            let mut response = Self::deny(printable(&unmet.to_string()).into_owned());
            response.audit(
                "refused",
                [format!(
                    "{}: {}",
                    printable(&truncated(&unmet.template, 63)),
                    unmet.cause.as_str()
                )],
            );
            return Ok(response);
        }
        let mut response = Self::allow();
        if !outcome.patch.is_empty() {
            let encoded = STANDARD.encode(serde_json::to_vec(&outcome.patch)?);
            response.patch = Some(RawValue::from_string(["\"", &encoded, "\""].concat())?);
            response.patch_type = Some("JSONPatch");
            response
                .audit("injected", outcome.injected.iter().map(|t| [&*t.name, &t.hash].join("@")));
        }
        response.warn(outcome.warnings.iter().cloned());
        Ok(response)
    }

    pub fn of_verdict(verdict: &Verdict) -> Self {
        let with = |action| verdict.findings.iter().filter(move |finding| finding.action == action);
        let denials: Vec<_> = with(Action::Deny).collect();
        let mut response =
            if denials.is_empty() { Self::allow() } else { Self::deny(denial(&denials)) };
        response.warn(
            with(Action::Warn).map(|finding| format!("{}: {}", finding.rule, finding.message)),
        );
        let listed = |finding: &Finding| format!("{} {}", finding.action.as_str(), label(finding));
        response.audit("findings", with(Action::Deny).chain(with(Action::Warn)).map(listed));
        response.audit("waived", verdict.waived.iter().map(label));
        response
    }

    /// A warning with a control character would be discarded.
    pub fn warn(&mut self, warnings: impl IntoIterator<Item = String>) {
        let mut spent: usize = self.warnings.iter().map(String::len).sum();
        let mut warnings = warnings.into_iter();
        while let Some(warning) = warnings.next() {
            let warning = truncated(&printable(&warning), LONGEST_WARNING).into_owned();
            spent += warning.len();
            if spent > WARNING_BUDGET {
                let more = warnings.count() + 1;
                self.warnings.push(format!("and {more} more; `plimsoll check` shows them all"));
                return;
            }
            self.warnings.push(warning);
        }
    }

    /// The API server puts the webhook's name and a slash before the key.
    fn audit(&mut self, key: &'static str, entries: impl IntoIterator<Item = String>) {
        let mut entries = entries.into_iter();
        let mut listed: Vec<_> = entries.by_ref().take(MOST_LISTED).collect();
        listed.extend(
            Some(entries.count()).filter(|more| *more > 0).map(|more| format!("{more} more")),
        );
        if !listed.is_empty() {
            self.audit_annotations.insert(key, listed.join(", "));
        }
    }

    /// What the audit log gets. It names rules and containers, and none of the spec's values.
    pub fn summary(&self) -> Option<&str> {
        self.audit_annotations.values().next().map(String::as_str)
    }

    pub fn is_denial(&self) -> bool {
        !self.allowed
    }

    pub fn outcome(&self) -> &'static str {
        match (self.allowed, &self.patch) {
            (false, _) => "denied",
            (true, Some(_)) => "patched",
            (true, None) => "allowed",
        }
    }

    pub fn into_json(mut self, uid: &str) -> serde_json::Result<Vec<u8>> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Review<'a> {
            api_version: &'static str,
            kind: &'static str,
            response: &'a Response,
        }
        uid.clone_into(&mut self.uid);
        let mut json =
            Vec::with_capacity(512 + self.patch.as_ref().map_or(0, |patch| patch.get().len()));
        let review = Review { api_version: API_VERSION, kind: "AdmissionReview", response: &self };
        serde_json::to_writer(&mut json, &review)?;
        Ok(json)
    }
}

/// `rule/container`, as a waiver names it.
fn label(finding: &Finding) -> String {
    if finding.container.is_empty() {
        return finding.rule.to_owned();
    }
    format!("{}/{}", finding.rule, printable(&truncated(&finding.container, 63)))
}

fn denial(findings: &[&Finding]) -> String {
    let mut message = String::new();
    for finding in findings.iter().take(MOST_LISTED) {
        let _ = writeln!(message, "{}: {}", finding.rule, printable(&finding.message));
        for line in finding.help.lines() {
            let _ = writeln!(message, "  {}", printable(line));
        }
    }
    if findings.len() > MOST_LISTED {
        let _ = write!(
            message,
            "and {} more; `plimsoll check` shows them all",
            findings.len() - MOST_LISTED
        );
    }
    message.trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn warnings_are_single_lines_within_the_api_servers_budget() {
        let mut response = Response::allow();
        response.warn((0..100).map(|n| format!("{n}\n{}", "é".repeat(200))));
        assert!(response.warnings.iter().all(|warning| !warning.contains(char::is_control)));
        assert!(response.warnings.concat().len() < 4_096);
        assert_eq!(
            response.warnings.last().unwrap(),
            "and 93 more; `plimsoll check` shows them all"
        );
    }
}
