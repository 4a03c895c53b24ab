//! A `ProbePolicy` whose rule names have been checked.

use super::{RULES, Rule};
use crate::model::finding::Action;
use crate::model::path::{FieldError, FieldPath};
use crate::model::policy::{Mode, ProbePolicySpec, RuleSetting};
use crate::model::text::{quoted, suggestion};
use crate::model::user::UserInfo;

#[derive(Clone, Debug, Default)]
pub struct Policy(ProbePolicySpec);

impl Policy {
    /// Refuses a policy that names a rule that doesn't exist.
    pub fn new(spec: &ProbePolicySpec) -> Result<Self, FieldError> {
        let (policy, errors) = Self::lenient(spec);
        errors.into_iter().next().map_or(Ok(policy), Err)
    }

    /// Keeps what it can of a policy that is already stored, which a newer release may have
    /// accepted. Dropping it whole would drop its exemptions too.
    pub fn lenient(spec: &ProbePolicySpec) -> (Self, Vec<FieldError>) {
        let unknown = spec.rules.keys().filter(|id| Rule::find(id).is_none());
        let errors = unknown.map(|id| {
            let near = suggestion(id, RULES.iter().map(|rule| rule.id));
            let path = FieldPath::of(&["spec", "rules"]).key(id.clone());
            FieldError::new(path, format!("there is no rule {}{near}", quoted(id)))
        });
        (Self(spec.clone()), errors.collect())
    }

    pub fn exempts(&self, namespace: &str, user: Option<&UserInfo>) -> bool {
        let exempt = &self.0.exempt;
        exempt.namespaces.iter().any(|name| name == namespace)
            || user.is_some_and(|user| exempt.users.contains(&user.username))
    }

    pub fn mode(&self) -> Mode {
        self.0.mode
    }

    pub(super) fn honours_waivers(&self) -> bool {
        self.0.waivers
    }

    /// What becomes of a fault for which its rule proposes `default`. Nothing, if the rule is off.
    pub(super) fn action(&self, rule: &Rule, default: Action) -> Option<Action> {
        match self.0.rules.get(rule.id) {
            None => Some(default),
            Some(RuleSetting::Deny) => Some(Action::Deny),
            Some(RuleSetting::Warn) => Some(Action::Warn),
            Some(RuleSetting::Off) => None,
        }
    }
}
