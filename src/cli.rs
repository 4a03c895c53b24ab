//! The command line: one file a command.

mod audit;
mod check;
mod completions;
mod config;
mod explain;
mod import;
mod inject;
mod input;
mod kube;
mod rules;
mod serve;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::model::text::printable;

/// Injects sidecars when a pod is created, and rejects probes that make a pod Ready too early.
#[derive(Parser)]
#[command(name = "plimsoll", version, max_term_width = 100)]
#[command(after_help = "Exit status: 0 fine; 1 something was denied or is out of date; \
                        2 the command could not do its job.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Serve(Box<serve::Args>),
    Check(check::Args),
    Inject(inject::Args),
    Audit(audit::Args),
    Import(import::Args),
    Rules(rules::Args),
    Explain(explain::Args),
    Completions(completions::Args),
}

/// How a command ended. A command that returns an error ends as [`Exit::Failed`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Fine = 0,
    /// Something was denied or is out of date.
    Found = 1,
    /// The command could not do all of its job, and has said why.
    Failed = 2,
}

/// Runs the command that the process's arguments name.
#[must_use]
pub fn run() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Serve(args) => serve::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Inject(args) => inject::run(&args),
        Command::Audit(args) => audit::run(&args),
        Command::Import(args) => import::run(&args),
        Command::Rules(args) => rules::run(&args),
        Command::Explain(args) => explain::run(&args),
        Command::Completions(args) => completions::run(&args),
    };
    let exit = result.unwrap_or_else(|error| {
        note(&format!("error: {error:#}"));
        Exit::Failed
    });
    ExitCode::from(exit as u8)
}

/// Writes a command's result to stdout. Colours are dropped unless it is a terminal, and a
/// closed pipe is no error.
fn print(text: &str) -> io::Result<()> {
    match anstream::stdout().lock().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

/// Writes one line to stderr. It may hold users' text.
fn note(line: &str) {
    // With stderr gone there is nobody left to tell.
    let _ = writeln!(io::stderr(), "{}", printable(line));
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_command_is_well_formed_and_has_an_example() {
        let cli = Cli::command();
        for command in cli.get_subcommands() {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let name = command.get_name();
            assert!(help.contains(&format!("plimsoll {name}")), "{name} has no example");
        }
        cli.debug_assert();
    }
}
