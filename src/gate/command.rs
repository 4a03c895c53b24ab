//! What an exec probe's command does, worked out without running it.
//!
//! The command is run in the abstract: each check both passes and fails, and every path is
//! followed to see whether a failure can reach the exit status. Every doubt adds a way to fail,
//! or makes the outcome undecided, so "it can't fail" is a proof.

mod arg;
mod argv;
mod builtin;
mod client;
mod constant;
#[cfg(test)]
mod differential;
mod environment;
mod flow;
mod invocation;
mod program;
mod simple;
mod state;
#[cfg(test)]
mod tests;

use self::arg::Arg;
pub use self::client::Client;
use self::environment::Environment;
use self::program::Run;
use self::state::Context;
use crate::model::container::EnvVar;
use crate::shell::Dialect;

/// Variables that change how a shell runs any script.
const SHELL_SETTINGS: &[&str] = &["BASH_ENV", "BASHOPTS", "POSIXLY_CORRECT", "SHELLOPTS"];

#[derive(Clone, Debug, PartialEq)]
pub struct Analysis {
    pub outcome: Outcome,
    pub skip: Option<Skip>,
    /// A client whose success proves less than it seems to.
    pub lenient: Option<Client>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    CanFail,
    /// Treated as able to fail.
    Undecided,
    /// A whole command line stands as the program's name, so it never runs.
    Unsplit,
    /// It runs a check, and exits 0 whatever that returns.
    Swallows(Loss),
    /// It runs no check, and exits 0.
    Constant,
}

/// Where a check's failure is lost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Loss {
    /// `check; echo`
    #[default]
    Sequence,
    /// `check || true`
    Fallback,
    /// `check | head`
    Pipe,
    /// `check &`
    Background,
    /// `if check; then …; fi`
    Branch,
    /// `echo $(check)`
    Substitution,
    /// `[ "$(check)"==ok ]`
    OneWordTest,
}

/// A part of a command that never runs. Each variant holds the start of that part.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Skip {
    /// Words after `sh -c SCRIPT` that the script never reads.
    UnreadWords(String),
    /// A shell's operator, given to a program as an argument.
    NoShell(String),
    /// A check after `exit`, or after the `exec` of something that is no check.
    AfterExit(String),
    /// Anything after the `exec` of a check, and what is no check after `exit`.
    Leftover(String),
}

impl Analysis {
    pub const UNDECIDED: Self = Self { outcome: Outcome::Undecided, skip: None, lenient: None };

    pub fn can_fail(&self) -> bool {
        !matches!(self.outcome, Outcome::Swallows(_) | Outcome::Constant)
    }
}

/// Analyses a probe's command as the kubelet runs it.
pub fn analyse(command: &[String], env: &[EnvVar], timeout_seconds: i32) -> Analysis {
    let environment = Environment::new(env);
    let words = command.iter().map(|word| environment.expand(word).map(Arg::exact));
    let Some(args) = words.collect::<Option<Vec<_>>>() else { return Analysis::UNDECIDED };
    if args.first().is_some_and(|program| argv::is_command_line(&program.text)) {
        return Analysis { outcome: Outcome::Unsplit, ..Analysis::UNDECIDED };
    }
    let limit = f64::from(timeout_seconds);
    let (mut analysis, ran_sh) = read(&args, &environment, limit, Dialect::Bash);
    let mentions =
        |name: &&str| environment.declares(name) || args.iter().any(|arg| arg.text.contains(name));
    if !analysis.can_fail() || analysis.skip.is_some() {
        if SHELL_SETTINGS.iter().any(mentions) {
            return Analysis::UNDECIDED;
        }
        // `sh` is bash in some images and dash in others. Only what holds for both is proven.
        if ran_sh {
            let (as_dash, _) = read(&args, &environment, limit, Dialect::Posix);
            if as_dash.can_fail() && !analysis.can_fail() {
                analysis.outcome = Outcome::Undecided;
            }
            analysis.skip = analysis.skip.filter(|_| as_dash.skip.is_some());
        }
    }
    if analysis.lenient == Some(Client::Postgres) && ["PGHOST", "PGHOSTADDR"].iter().any(mentions) {
        analysis.lenient = None;
    }
    analysis
}

/// The longest that a hook's command is seen to sleep. The kubelet expands nothing in a hook.
pub fn seconds_asleep(command: &[String]) -> f64 {
    let environment = Environment::new(&[]);
    let args: Vec<_> = command.iter().map(|word| Arg::exact(word.into())).collect();
    let mut run = Run::new(&environment, f64::INFINITY, Dialect::Bash);
    run.program(&args, Context::default());
    run.notes.slept
}

/// The analysis if `sh` speaks the given dialect, and whether that mattered.
fn read<'e>(
    args: &[Arg],
    environment: &'e Environment<'e>,
    limit: f64,
    sh: Dialect,
) -> (Analysis, bool) {
    let mut run = Run::new(environment, limit, sh);
    let status = run.program(args, Context::default());
    let notes = run.notes;
    if notes.undecided {
        return (Analysis::UNDECIDED, false);
    }
    // With no other check, writing a file may be the check: is the disk still writable?
    let outcome = if status.fails
        || notes.slept >= limit
        || (notes.wrote_file && notes.checks == notes.stamps)
    {
        Outcome::CanFail
    } else if notes.checks > 0 {
        Outcome::Swallows(notes.loss)
    } else {
        Outcome::Constant
    };
    let lenient = notes.lenient.or(notes.untested).filter(|_| outcome == Outcome::CanFail);
    (Analysis { outcome, skip: notes.skip, lenient }, notes.ran_sh)
}
