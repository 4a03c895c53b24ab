//! Runs one program in the abstract: a shell, a wrapper, a constant or a check.

use super::arg::Arg;
use super::client::{self, Client};
use super::environment::Environment;
use super::flow::Shell;
use super::invocation::{self, Invocation};
use super::state::{Context, Parent, Status};
use super::{Loss, Skip, argv, constant};
use crate::shell::{self, Dialect, Form, Script};

/// How many shells and wrappers may stand in front of one another.
pub const MAX_WRAPPERS: usize = 6;

/// Programs that can end a probe whatever its script goes on to do.
const KILLERS: &[&str] = &["halt", "kill", "killall", "killall5", "pkill", "poweroff", "reboot"];

/// One abstract run of a command.
pub struct Run<'e> {
    environment: &'e Environment<'e>,
    /// The seconds after which the kubelet gives up.
    limit: f64,
    /// What `sh` is taken to be.
    sh: Dialect,
    /// `env` has taken variables away.
    lost_variables: bool,
    /// The last check was a `ps` that shows command lines.
    listed_processes: bool,
    /// How many scripts we are inside.
    scripts: usize,
    pub notes: Notes,
}

/// What has been seen on any path.
#[derive(Default)]
pub struct Notes {
    pub undecided: bool,
    pub checks: usize,
    /// How many of the checks ask nothing of the app, as `date` doesn't.
    pub stamps: usize,
    pub wrote_file: bool,
    /// Seconds, on the slowest path.
    pub slept: f64,
    /// The last place where a failure was lost.
    pub loss: Loss,
    pub skip: Option<Skip>,
    pub lenient: Option<Client>,
    /// A lenient client that a later check would make up for.
    pub untested: Option<Client>,
    pub ran_sh: bool,
}

impl<'e> Run<'e> {
    pub fn new(environment: &'e Environment<'e>, limit: f64, sh: Dialect) -> Self {
        let (lost_variables, listed_processes, scripts, notes) = Default::default();
        Self { environment, limit, sh, lost_variables, listed_processes, scripts, notes }
    }

    /// A run in the same circumstances that has seen nothing yet.
    pub fn fresh(&self) -> Self {
        Self { scripts: self.scripts, ..Self::new(self.environment, self.limit, self.sh) }
    }

    /// Whether a script is sure to find this variable set.
    pub fn inherits(&self, name: &str) -> bool {
        !self.lost_variables && self.environment.sets(name)
    }

    pub fn check(&mut self) -> Status {
        self.notes.checks += 1;
        self.notes.untested = None;
        self.listed_processes = false;
        Status::EITHER
    }

    pub fn give_up(&mut self) -> Status {
        self.notes.undecided = true;
        Status::EITHER
    }

    /// Keeps the first skip, unless that was only a leftover.
    pub fn skip(&mut self, skip: Skip) {
        let is_graver = !matches!(skip, Skip::Leftover(_));
        if self.notes.skip.as_ref().is_none_or(|s| is_graver && matches!(s, Skip::Leftover(_))) {
            self.notes.skip = Some(skip);
        }
    }

    pub fn program(&mut self, args: &[Arg], context: Context) -> Status {
        let Some((program, operands)) = args.split_first() else { return self.give_up() };
        // `$cmd` may be `exit`, but `$HOME/check` is a program.
        let is_unknown =
            program.text.is_empty() || !(program.is_exact || program.text.contains('/'));
        if is_unknown || context.depth > MAX_WRAPPERS {
            return self.give_up();
        }
        let inside = Context { depth: context.depth + 1, ..context };
        let wrapped = match (program.standard_name(), program.file_name()) {
            (_, "bash") => self.shell(operands, Dialect::Bash, inside),
            (_, "dash") => self.shell(operands, Dialect::Posix, inside),
            (_, "sh" | "ash") => {
                self.notes.ran_sh = true;
                self.shell(operands, self.sh, inside)
            }
            (_, "busybox") => Some(self.program(operands, inside)),
            (Some("env"), _) => Some(self.env(operands, inside)),
            (Some("timeout"), _) => Some(self.timeout(operands, inside)),
            _ => None,
        };
        wrapped.unwrap_or_else(|| {
            // In a script, an operator among the arguments was quoted on purpose.
            if self.scripts == 0
                && let Some(rest) = argv::after_stray_operator(args)
            {
                self.skip(Skip::NoShell(rest));
            }
            let constant = self.constant(program, operands, context);
            constant.unwrap_or_else(|| self.other(args, context))
        })
    }

    /// None if the shell runs a file, which is a check like any other program.
    fn shell(&mut self, args: &[Arg], dialect: Dialect, context: Context) -> Option<Status> {
        let (options, text, words) = match invocation::shell(args, dialect) {
            Some(Invocation::Script { options, text, words }) => (options, text, words),
            Some(Invocation::File) => return None,
            None => return Some(self.give_up()),
        };
        let Ok(script) = shell::parse(text, dialect) else { return Some(self.give_up()) };
        if let Some(unread) = argv::unread_words(&script, text, words) {
            self.skip(Skip::UnreadWords(unread));
        }
        // Bash turns into a script's only command. Whether `sh` does depends on the image.
        let stays = self.notes.ran_sh || dialect != Dialect::Bash || !is_one_command(&script);
        let parent = if stays { Parent::Waiting } else { context.parent };
        let Context { is_fed, is_captured, depth, .. } = context;
        let context = Context { is_fed, is_captured, parent, depth, ..Context::default() };
        self.scripts += 1;
        let status = Shell::new(self, &script, dialect, options).finish(context);
        self.scripts -= 1;
        Some(status)
    }

    fn env(&mut self, args: &[Arg], context: Context) -> Status {
        match invocation::env(args) {
            Some(([], _)) => self.check(),
            Some((command, unsets)) => {
                self.lost_variables |= unsets;
                self.program(command, context)
            }
            None => self.give_up(),
        }
    }

    fn timeout(&mut self, args: &[Arg], context: Context) -> Status {
        let Some((command, seconds)) = invocation::timeout(args) else { return self.give_up() };
        let slept = self.notes.slept;
        let status = self.program(command, Context { parent: Parent::Waiting, ..context });
        match seconds {
            // The kubelet gives up first, so this adds no way to fail.
            Some(seconds) if seconds >= self.limit => status,
            _ => {
                self.notes.slept = self.notes.slept.min(slept + seconds.unwrap_or_default());
                status | self.check_of_time()
            }
        }
    }

    /// Whether something ends in time is a check, but tests nobody's output.
    fn check_of_time(&mut self) -> Status {
        self.notes.checks += 1;
        Status::FAIL
    }

    /// The status of a program that does the same whatever the app does.
    fn constant(&mut self, program: &Arg, operands: &[Arg], context: Context) -> Option<Status> {
        let name = program.standard_name()?;
        match name {
            "true" | "echo" => Some(Status::PASS),
            "false" => Some(Status::FAIL),
            "test" | "[" => constant::test_command(program, operands, Dialect::Posix),
            // Bash's `printf -v` assigns, and `tail -f` never ends.
            "printf" | "tail" if constant::has_surprise(name, operands) => Some(self.give_up()),
            "printf" => constant::printf_passes(operands).then_some(Status::PASS),
            "sleep" => {
                let each = operands.iter().map(|arg| arg.value().and_then(invocation::seconds));
                match each.sum::<Option<f64>>().filter(|_| !operands.is_empty()) {
                    Some(seconds) => self.notes.slept += seconds,
                    None => return Some(self.give_up()),
                }
                Some(Status::PASS)
            }
            "cat" | "ls" if constant::are_always_there(name, operands) => Some(Status::PASS),
            _ if context.is_fed => {
                self.notes.wrote_file |= constant::filter(name, operands)?.writes_files;
                Some(Status::PASS)
            }
            _ => None,
        }
    }

    fn other(&mut self, args: &[Arg], context: Context) -> Status {
        if self.scripts > 0 && sends_signal(args) {
            return self.give_up();
        }
        let client = client::recognise(args, self.listed_processes && context.is_fed, context);
        let program = args.first().and_then(Arg::standard_name);
        self.notes.stamps += usize::from(matches!(program, Some("date" | "hostname" | "uptime")));
        let status = self.check();
        self.listed_processes = client::lists_command_lines(args);
        match client {
            Some((client, true)) => self.notes.untested = Some(client),
            Some((client, false)) => self.notes.lenient = self.notes.lenient.or(Some(client)),
            None => {}
        }
        status
    }
}

/// Looks at every word, for the sake of `xargs kill`. Signal 0 only asks if a process is there.
fn sends_signal(args: &[Arg]) -> bool {
    let mut rest = args.iter().skip_while(|arg| !KILLERS.contains(&arg.file_name()));
    rest.next().is_some()
        && !matches!(
            [rest.next(), rest.next()].map(|arg| arg.and_then(Arg::value)),
            [Some("-0"), _] | [Some("-s"), Some("0")]
        )
}

fn is_one_command(script: &Script) -> bool {
    let [statement] = script.body.as_slice() else { return false };
    let [command] = statement.first.commands.as_slice() else { return false };
    statement.rest.is_empty()
        && command.redirects.is_empty()
        && matches!(command.form, Form::Simple { .. })
}
