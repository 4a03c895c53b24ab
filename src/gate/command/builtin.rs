//! The commands that act on the shell itself.

use super::arg::Arg;
use super::flow::Shell;
use super::state::{Context, Parent, Status, Value};
use super::{Loss, constant, invocation};
use crate::shell::{Dialect, Piece, Word, is_name};

/// The special builtins that we follow. An error in one of them ends a POSIX shell.
pub const SPECIAL: &[&str] = &[":", "exec", "exit", "export", "readonly", "set"];

/// Builtins that run unseen code, or change how the rest of the script runs.
const OPAQUE: &[&str] = &[
    ".",
    "alias",
    "break",
    "builtin",
    "command",
    "continue",
    "enable",
    "eval",
    "fc",
    "getopts",
    "hash",
    "let",
    "local",
    "logout",
    "mapfile",
    "readarray",
    "return",
    "shift",
    "shopt",
    "source",
    "suspend",
    "times",
    "trap",
    "ulimit",
    "unset",
];

impl<'s> Shell<'_, '_, 's> {
    /// Runs a builtin. False if the command is none, or is the same as the program of its name.
    pub fn builtin(&mut self, words: &'s [Word], args: &[Arg], context: Context) -> bool {
        let Some((name, operands)) = args.split_first() else { return false };
        let is_bash = self.dialect == Dialect::Bash;
        self.state.status = match name.value().unwrap_or_default() {
            ":" => Status::PASS,
            "exit" => return self.exit_with(operands),
            "exec" | "wait" if operands.is_empty() => Status::PASS,
            "exec" => return self.exec(operands, context),
            "set" => self.set(operands),
            "export" => self.declare(words),
            "declare" | "typeset" if is_bash => self.declare(words),
            "readonly" => {
                let status = self.declare(words);
                self.has_readonly = true;
                status
            }
            // To assign to a read-only variable ends a POSIX shell.
            "read" if self.has_readonly => self.run.give_up(),
            "read" => {
                self.state.forget_all();
                self.run.check()
            }
            "test" | "[" => {
                let status = constant::test_command(name, operands, self.dialect);
                if status.is_some() && operands.len() <= 2 {
                    self.run.notes.loss = Loss::OneWordTest;
                }
                status.unwrap_or_else(|| self.run.check())
            }
            "command" if operands.first().is_some_and(|flag| flag.is("-v")) => self.run.check(),
            name if OPAQUE.contains(&name) => self.run.give_up(),
            _ => return false,
        };
        true
    }

    fn exit_with(&mut self, operands: &[Arg]) -> bool {
        let status = match operands {
            [] => self.state.status,
            [code] => {
                // `exit $(curl …)` tests the output.
                self.run.notes.untested.take_if(|_| !code.is_exact);
                let code = code.value().and_then(|code| code.parse::<u8>().ok());
                code.map_or(Status::EITHER, |code| Status::of(code == 0))
            }
            _ => self.run.give_up(),
        };
        self.exit(status);
        true
    }

    fn exec(&mut self, operands: &[Arg], context: Context) -> bool {
        let checks = self.run.notes.checks;
        let status = if operands.first().is_some_and(|first| first.text.starts_with('-')) {
            self.run.give_up()
        } else {
            // The shell is gone, unless this is one of its subshells.
            let parent = if context.is_captured { context.parent } else { Parent::None };
            self.run.program(operands, Context { parent, ..context })
        };
        self.left_through_check |= self.run.notes.checks > checks;
        self.exit(status);
        true
    }

    fn set(&mut self, operands: &[Arg]) -> Status {
        match invocation::set_options(operands, &mut self.state.options, self.dialect) {
            Some(()) => Status::PASS,
            None => self.run.give_up(),
        }
    }

    /// `export name=$(check)` has the status of `export`, not of the check.
    fn declare(&mut self, words: &'s [Word]) -> Status {
        for word in words.iter().skip(1) {
            let start = match word.0.first().map(|part| &part.piece) {
                Some(Piece::Text(text)) => text,
                _ => "",
            };
            match start.split_once('=') {
                // Only an assignment that is written as one is safe from splitting.
                Some((name, _)) if is_name(name) && word.0.first().is_some_and(|p| !p.quoted) => {
                    self.assign(name, Value::Unknown);
                }
                _ if word.bare().is_some_and(is_name) && !self.has_readonly => {}
                _ => return self.run.give_up(),
            }
        }
        Status::PASS
    }
}
