//! The layers of `docs/architecture.md` point one way.

use std::fs;
use std::path::Path;

const LAYERS: [&[&str]; 5] = [
    &["model", "shell"],
    &["admission", "audit", "explain", "gate", "inject", "rotation"],
    &["crd", "import", "manifest", "report", "review"],
    &["certs", "cluster", "metrics", "server"],
    &["cli", "fuzz", "lib", "main"],
];
const PURE_LAYERS: usize = 3;
const EFFECTS: [&str; 9] = [
    "std::fs",
    "std::net::Tcp",
    "std::env",
    "std::process",
    "::now()",
    "async ",
    "tokio",
    "kube::",
    "tracing::",
];

#[test]
fn no_module_uses_a_later_layer_and_the_first_three_are_pure() {
    let layer = |module: &str| LAYERS.iter().position(|modules| modules.contains(&module));
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut faults = Vec::new();
    for file in walkdir::WalkDir::new(&root)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file())
    {
        let name = file.path().strip_prefix(&root).unwrap().to_str().unwrap();
        let module = name.split(['/', '.']).next().unwrap();
        let own = layer(module).unwrap_or_else(|| panic!("{module} is in no layer"));
        if name.contains("test") || name.contains("differential") || module == "crd" {
            continue;
        }
        let text = fs::read_to_string(file.path()).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        for line in code.lines().filter(|line| !line.trim_start().starts_with("//")) {
            let used = line.split_once("crate::").map_or("", |(_, path)| path);
            let used: &str =
                if used.starts_with('{') { used } else { used.split("::").next().unwrap() };
            let too_late =
                used.split(|c: char| !c.is_alphabetic()).any(|used| layer(used) > Some(own));
            let impure = own < PURE_LAYERS && EFFECTS.iter().any(|effect| line.contains(effect));
            if too_late || impure || (module != "cluster" && line.contains("kube::Client")) {
                faults.push(format!("{name}: {line}"));
            }
        }
    }
    assert_eq!(faults, [] as [String; 0]);
}
