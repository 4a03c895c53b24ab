//! `import tumblr`, tested by what `inject` then does to pods that nobody has edited.

use serde_json::{Value, json};

use crate::folder::{Folder, assert_has, each};

/// A folder with the templates for these files, and the notes.
fn import(files: &[(&str, &str)], arguments: &str) -> (Folder, String) {
    let folder = Folder::with(files);
    let output = folder.run(&format!("import tumblr {arguments}"), 0);
    folder.write("templates.yaml", output.stdout);
    (folder, output.stderr)
}

fn asking(request: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "web", "annotations": {"injector.tumblr.com/request": request}},
        "spec": {"containers": [{"name": "app", "image": "app"}]},
    })
}

fn injected(folder: &Folder, pod: &Value) -> Value {
    folder.inject(&pod.to_string()).remove(0)
}

#[test]
fn a_pod_gets_what_the_injector_gave_it() {
    let config = "
name: logs
containers:
- {name: shipper, Image: shipper, env: [{name: ZONE, value: own}], restartPolicy: Always, colour: red}
initContainers: [{name: prepare, image: prepare}]
env: [{name: ZONE, value: east}, {name: PORT, value: 8080}]
volumeMounts: [{name: logs, mountPath: /logs}]
volumes: [{name: logs, emptyDir: {}}, {name: extra, emptyDir: {}}]
hostAliases: [{ip: 192.0.2.1, hostnames: [sink]}]
serviceAccountName: shipper
hostnetwork: yes
tolerations: []
";
    let (folder, notes) = import(&[("conf/logs.yaml", config)], "conf");
    assert_has(&notes, &["containers[0].colour is not", "restartPolicy", "tolerations is not"]);
    let mut pod = asking("logs");
    pod["spec"] = json!({
        "initContainers": [{"name": "migrate", "image": "app"}],
        "containers": [{"name": "app", "image": "app", "volumeMounts": [{"name": "logs", "mountPath": "/own"}]}],
        "volumes": [{"name": "logs", "hostPath": {"path": "/var/log"}}],
    });
    let port = json!({"name": "PORT", "value": "8080"});
    let env = json!([{"name": "ZONE", "value": "east"}, port]);
    let mounts = json!([{"name": "logs", "mountPath": "/logs"}]);
    let expected = json!({
        "initContainers": [
            {"name": "migrate", "image": "app", "env": env, "volumeMounts": mounts},
            {"name": "prepare", "image": "prepare", "env": env, "volumeMounts": mounts},
        ],
        "containers": [
            {"name": "app", "image": "app", "env": env, "volumeMounts": [{"name": "logs", "mountPath": "/own"}]},
            {"name": "shipper", "image": "shipper", "env": [{"name": "ZONE", "value": "own"}, port], "volumeMounts": mounts},
        ],
        "volumes": [{"name": "logs", "hostPath": {"path": "/var/log"}}, {"name": "extra", "emptyDir": {}}],
        "hostAliases": [{"ip": "192.0.2.1", "hostnames": ["sink"]}],
        "serviceAccountName": "shipper",
        "hostNetwork": true,
    });
    let pod = injected(&folder, &pod);
    assert_eq!(pod["spec"], expected);
    assert_eq!(pod["metadata"]["annotations"]["injector.tumblr.com/status"], "injected");
    assert_eq!(injected(&folder, &pod), pod);
}

#[test]
fn finds_a_config_by_name_and_version() {
    let config =
        |name, image| format!("{{name: '{name}', containers: [{{name: side, image: {image}}}]}}");
    let files = [config("Logs", "first"), config("logs:v2", "second"), config("logs-v2", "third")];
    let (folder, _) =
        import(&[("a.yaml", &files[0]), ("b.yaml", &files[1]), ("c.yaml", &files[2])], ".");
    let image = |pod: &Value| injected(&folder, pod)["spec"]["containers"][1]["image"].clone();
    for (request, expected) in [
        ("logs", Some("first")),
        ("LOGS:", Some("first")),
        ("logs:latest", Some("first")),
        ("logs:V2", Some("second")),
        ("logs-v2", Some("third")),
        ("logs:v3", None),
        ("logs, logs-v2", None),
    ] {
        assert_eq!(image(&asking(request)), json!(expected), "{request}");
    }
    let mut ignored = asking("logs");
    ignored["metadata"]["namespace"] = "kube-public".into();
    assert!(image(&ignored).is_null());
}

#[test]
fn follows_inherits_from_the_childs_folder() {
    let (folder, notes) = import(
        &[
            (
                "base/root.yaml",
                "{name: root, hostPID: true, containers: [{name: a, image: old, tty: true}, {name: b, image: b}]}",
            ),
            ("base/middle.yaml", "{name: middle, inherits: root.yaml, serviceAccountName: middle}"),
            (
                "conf/child.yaml",
                "{name: child, inherits: ../base/middle.yaml, hostNetwork: true, containers: [{name: c, image: c}, {name: a, image: new}]}",
            ),
        ],
        "conf",
    );
    assert_has(&notes, &["hostNetwork is not carried over"]);
    let spec = &injected(&folder, &asking("child"))["spec"];
    assert_eq!(each(&spec["containers"], "image"), ["app", "new", "b", "c"]);
    assert!(spec["containers"][1]["tty"].is_null() && spec["hostNetwork"].is_null());
    assert_eq!((&spec["hostPID"], &spec["serviceAccountName"]), (&json!(true), &json!("middle")));
}

#[test]
fn a_config_map_wins_over_a_file() {
    let config =
        |image| format!("name: logs\ninherits: ''\ncontainers: [{{name: side, image: {image}}}]");
    let map =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"any.key": config("mapped")}});
    let files = [("a.json", &map.to_string()[..]), ("z.yaml", &config("filed"))];
    let (folder, notes) = import(&files, ". --annotation-namespace example.com");
    assert_has(
        &notes,
        &["z.yaml:1: not carried over: a.json:1: data[any.key] defines logs:latest"],
    );
    let mut pod = asking("");
    pod["metadata"]["annotations"] = json!({"example.com/request": "logs"});
    assert_eq!(injected(&folder, &pod)["spec"]["containers"][1]["image"], "mapped");
}

#[test]
fn text_that_looks_like_a_template_stays_literal() {
    const PIECES: [&str; 12] =
        ["{", "{{", "}}", "{%", "%}", "{{/*", "{#", " namespace ", "$(A)", "\"", "\n", "\r\n"];
    let mut rng = fastrand::Rng::with_seed(3);
    let args: Vec<String> =
        (0..200).map(|_| (0..5).map(|_| PIECES[rng.usize(..PIECES.len())]).collect()).collect();
    let config =
        json!({"name": "odd", "containers": [{"name": "side", "image": "side", "args": args}]});
    let (folder, _) = import(&[("odd.yaml", &config.to_string())], "odd.yaml");
    assert_eq!(injected(&folder, &asking("odd"))["spec"]["containers"][1]["args"], json!(args));
}

#[test]
fn a_bad_config_is_named_and_stops_no_other() {
    let folder = Folder::with(&[
        ("a.yaml", "{name: a, inherits: b.yaml}"),
        ("b.yaml", "{name: b, inherits: ./a.yaml}"),
        ("colons.yaml", "name: 'a:b:c'"),
        ("good.yaml", "{name: good, env: [{name: A}]}"),
        ("imageless.yaml", "{name: imageless, containers: [{name: a}]}"),
        ("nameless.yaml", "containers: []"),
        ("orphan.yaml", "{name: orphan, inherits: gone.yaml}"),
    ]);
    let output = folder.run("import tumblr .", 2);
    assert_has(
        &output.stderr,
        &[
            "error: a.yaml:1: inherits b.yaml: the files inherit from one another in a cycle",
            "error: colons.yaml:1: name: expected NAME or NAME:VERSION",
            "error: imageless.yaml:1: template imageless would be invalid",
            "error: nameless.yaml:1: name: expected",
            "error: orphan.yaml:1: inherits gone.yaml: gone.yaml: No such file",
        ],
    );
    assert_eq!(output.stdout.matches("kind: SidecarTemplate").count(), 1);
}
