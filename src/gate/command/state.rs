//! The abstract state of a shell: what may be true at one point of a script.

use std::ops::BitOr;

/// The most variables that are followed. Of any others, nothing is known.
const MAX_VARIABLES: usize = 16;

/// The exit statuses that are possible. With neither, this point is never reached.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Status {
    pub passes: bool,
    pub fails: bool,
}

impl Status {
    pub const NEVER: Self = Self { passes: false, fails: false };
    pub const PASS: Self = Self { passes: true, fails: false };
    pub const FAIL: Self = Self { passes: false, fails: true };
    pub const EITHER: Self = Self { passes: true, fails: true };

    pub fn of(passes: bool) -> Self {
        Self { passes, fails: !passes }
    }

    pub fn negated(self) -> Self {
        Self { passes: self.fails, fails: self.passes }
    }
}

impl BitOr for Status {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self { passes: self.passes || other.passes, fails: self.fails || other.fails }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub errexit: bool,
    pub nounset: bool,
    pub pipefail: bool,
}

impl Options {
    /// Applies an option, by its letter or its name. False if we don't know what it does.
    pub fn set(&mut self, option: &str, on: bool) -> bool {
        match option {
            "e" | "errexit" => self.errexit = on,
            "u" | "nounset" => self.nounset = on,
            "pipefail" => self.pipefail = on,
            "a" | "allexport" | "f" | "noglob" | "v" | "verbose" | "x" | "xtrace" | "E"
            | "errtrace" | "T" | "functrace" => {}
            _ => return false,
        }
        true
    }
}

/// What is known of a variable that is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    /// As after `rc=$?` that follows a command that can't fail.
    Zero,
    Unknown,
}

#[derive(Clone, Debug, Default)]
pub struct State<'s> {
    /// What `$?` may be.
    pub status: Status,
    pub options: Options,
    variables: Vec<(&'s str, Value)>,
}

impl<'s> State<'s> {
    pub fn new(options: Options) -> Self {
        Self { status: Status::PASS, options, variables: Vec::new() }
    }

    pub fn is_reached(&self) -> bool {
        self.status != Status::NEVER
    }

    /// The same state, with another status.
    pub fn with(&self, status: Status) -> Self {
        Self { status, ..self.clone() }
    }

    /// Keeps the paths on which the last command passed, or failed, and returns the others.
    pub fn split_off(&mut self, keep_passing: bool) -> Self {
        let passing = Status { fails: false, ..self.status };
        let failing = Status { passes: false, ..self.status };
        let (kept, other) = if keep_passing { (passing, failing) } else { (failing, passing) };
        self.status = kept;
        self.with(other)
    }

    /// Adds the paths of another state. False if their options differ, which one state can't say.
    #[must_use]
    pub fn merge(&mut self, other: Self) -> bool {
        if !self.is_reached() {
            *self = other;
        } else if other.is_reached() {
            self.status = self.status | other.status;
            self.variables.retain_mut(|(name, value)| {
                let theirs = other.variable(name);
                if theirs != Some(*value) {
                    *value = Value::Unknown;
                }
                theirs.is_some()
            });
            return self.options == other.options;
        }
        true
    }

    /// None if the script may not have set it.
    pub fn variable(&self, name: &str) -> Option<Value> {
        self.variables.iter().find(|(known, _)| *known == name).map(|&(_, value)| value)
    }

    pub fn assign(&mut self, name: &'s str, value: Value) {
        self.forget(name);
        if self.variables.len() < MAX_VARIABLES {
            self.variables.push((name, value));
        }
    }

    pub fn forget(&mut self, name: &str) {
        self.variables.retain(|(known, _)| *known != name);
    }

    pub fn forget_all(&mut self) {
        self.variables.clear();
    }
}

/// What a command's surroundings mean for it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Context {
    pub errexit: Errexit,
    /// Its input is a pipe or a here-document.
    pub is_fed: bool,
    /// Its output goes where a later check may read it.
    pub is_captured: bool,
    pub parent: Parent,
    /// How many shells and wrappers it is inside.
    pub depth: usize,
}

/// Whether `set -e`, if it is on, acts on a failure here.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Errexit {
    #[default]
    Acts,
    /// In a condition, and before `&&` or `||`.
    Ignored,
    /// Shells differ.
    Unsure,
}

/// Whether a process that has the command on its own command line waits for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Parent {
    #[default]
    None,
    Waiting,
}
