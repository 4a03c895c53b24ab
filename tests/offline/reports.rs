//! The four formats of `check`.

use serde_json::json;

use crate::folder::{FAULTY, Folder, assert_has, each, json};
use crate::support::process::Output;

#[test]
fn text_quotes_the_lines_and_is_plain_in_a_pipe() {
    let folder = Folder::with(&[("pod.yaml", FAULTY)]);
    let text = folder.run("check pod.yaml", 1).stdout;
    let excerpt = "  --> pod.yaml:10:5
   |
10 |     livenessProbe:
   |     ^^^^^^^^^^^^^^ in Pod web
11 |       httpGet: {path: /up, port: http}
";
    assert!(text.starts_with("deny[liveness-without-readiness]: container \"app\""), "{text}");
    assert_has(&text, &[excerpt, "= help: ", "Checked 1 workload: 1 denial, 0 warnings."]);
    assert!(!text.contains('\x1b'));

    let coloured = Output::of(folder.command("check pod.yaml").env("CLICOLOR_FORCE", "1"), "");
    assert!(coloured.stdout.contains("\x1b["), "{coloured:?}");
}

#[test]
fn no_format_lets_a_manifest_steer_the_terminal() {
    let hostile = r#""a\e]0;x\a\x9b\u202e\n::error::b""#;
    let pod = FAULTY.replace("web", hostile).replace("name: app", &format!("name: {hostile}"));
    let folder = Folder::with(&[("\x1b]0;.yaml", &pod.replace("/up", hostile))]);
    for format in ["text", "json", "sarif", "github"] {
        let mut command = folder.command(&format!("check . --format {format}"));
        let text = Output::of(command.env("CLICOLOR_FORCE", "1"), "").stdout;
        assert_has(&text, &["liveness-without-readiness"]);
        for forbidden in ["\x1b]", "\x07", "\u{9b}", "\u{202e}", "\n::error::"] {
            assert!(!text.contains(forbidden), "{format}: {text:?}");
        }
    }
}

#[test]
fn a_long_line_is_cut_and_keeps_its_column() {
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [
        {"name": "app", "image": "x".repeat(5_000), "startupProbe": {"tcpSocket": {"port": 80}}},
    ]}})
    .to_string();
    let text = Folder::with(&[]).pipe(&pod, "check -", 1).stdout;
    assert_has(&text, &[&format!("<stdin>:1:{}", pod.find("\"startupProbe").unwrap() + 1)]);
    assert!(text.len() < 2_000, "{text}");
}

#[test]
fn json_has_the_published_fields() {
    let mut report =
        json(&Folder::with(&[("pod.yaml", FAULTY)]).run("check --format json pod.yaml", 1));
    for prose in ["message", "help"] {
        assert_has(report["findings"][0][prose].take().as_str().unwrap(), &["readinessProbe"]);
    }
    let finding = json!({
        "rule": "liveness-without-readiness", "action": "deny", "file": "pod.yaml", "line": 10,
        "kind": "Pod", "name": "web", "container": "app",
        "path": "spec.containers[0].livenessProbe", "message": null, "help": null,
    });
    assert_eq!(report, json!({"workloads": 1, "findings": [finding]}));
}

#[test]
fn sarif_declares_its_rules_and_tells_of_what_was_not_checked() {
    let misspelt = format!("{FAULTY}    readynessProbe: {{}}\n");
    let folder = Folder::with(&[("my app/pod#1.yaml", &misspelt), ("broken.yaml", "[")]);
    let log = json(&folder.run("check --format sarif .", 2));
    assert_eq!(log["version"], "2.1.0");
    let run = &log["runs"][0];
    let declared = each(&run["tool"]["driver"]["rules"], "id");
    assert!(each(&run["results"], "ruleId").iter().all(|id| declared.contains(id)));
    assert_eq!(each(&run["results"], "level"), ["warning", "error"]);
    let place = json!({
        "artifactLocation": {"uri": "my%20app/pod%231.yaml"},
        "region": {"startLine": 10, "startColumn": 5},
    });
    assert_eq!(run["results"][1]["locations"][0]["physicalLocation"], place);
    assert_eq!(run["invocations"][0]["executionSuccessful"], false);
    assert_eq!(each(&run["invocations"][0]["toolExecutionNotifications"], "level"), ["error"]);
}

#[test]
fn github_gets_one_escaped_line_for_each_finding() {
    let folder = Folder::with(&[("a,b:100%.yaml", FAULTY), ("broken.yaml", "[")]);
    let text = folder.run("check --format github .", 2).stdout;
    let [finding, problem, _summary] = text.lines().collect::<Vec<_>>()[..] else {
        panic!("{text}")
    };
    let start = "::error file=a%2Cb%3A100%25.yaml,line=10,col=5,title=liveness-without-readiness::Pod web: ";
    assert_has(finding, &[start, "%0A"]);
    assert_has(problem, &["::error file=broken.yaml,line=1,"]);
}
