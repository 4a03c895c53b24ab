//! A scratch folder to run the binary in, and the manifests that several tests share.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::process::Output;

/// Denied by `liveness-without-readiness`, at line 10.
pub const FAULTY: &str = "\
apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
  - name: app
    image: registry.example/app:1
    ports: [{name: http, containerPort: 8080}]
    livenessProbe:
      httpGet: {path: /up, port: http}
";

pub const TEMPLATE: &str = "\
apiVersion: plimsoll.dev/v1
kind: SidecarTemplate
metadata:
  name: logs
spec:
  parameters:
    level: {default: info, enum: [info, debug]}
  sidecars:
  - name: shipper
    image: registry.example/shipper:1
    args: ['--source={{ namespace }}/{{ workload.name }}', '--level={{ params.level }}']
";

pub fn clean() -> String {
    FAULTY.replace("livenessProbe", "readinessProbe")
}

pub struct Folder(TempDir);

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        for (name, text) in files {
            folder.write(name, text);
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// `line` holds the arguments, separated by spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_plimsoll"));
        command.args(line.split_whitespace()).current_dir(self.0.path()).env_clear();
        command
    }

    #[track_caller]
    pub fn run(&self, line: &str, exit: i32) -> Output {
        self.pipe("", line, exit)
    }

    #[track_caller]
    pub fn pipe(&self, stdin: &str, line: &str, exit: i32) -> Output {
        let output = Output::of(&mut self.command(line), stdin);
        assert_eq!(output.status.code(), Some(exit), "{line}\n{}{}", output.stdout, output.stderr);
        output
    }

    /// The objects that `inject` prints for this input, with the templates in `templates.yaml`.
    #[track_caller]
    pub fn inject(&self, input: &str) -> Vec<Value> {
        let output = self.pipe(input, "inject --config templates.yaml -o json -", 0);
        json(&output)["items"].as_array().unwrap().clone()
    }
}

#[track_caller]
pub fn json(output: &Output) -> Value {
    serde_json::from_str(&output.stdout).unwrap_or_else(|error| panic!("{error}: {output:?}"))
}

/// One field of each item of a list, which may be absent.
pub fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a Value> {
    list.as_array().into_iter().flatten().map(|item| &item[field]).collect()
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
