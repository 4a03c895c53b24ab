//! tumblr's k8s-sidecar-injector: one template for each injection config.

mod config;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use self::config::Config;
use super::fragment::{drop_empty, escape, keep_first};
use super::name::Names;
use super::{Import, Input, Placement, selector};
use crate::manifest;
use crate::model::names::NAMESPACE_NAME;

/// Reads a file that a config inherits from, and gives its real path too.
type Load = fn(&Path) -> Result<(PathBuf, Value), String>;

pub struct Options<'a> {
    /// The injector's `--annotation-namespace`.
    pub prefix: &'a str,
    pub placement: Placement,
    pub load: Load,
}

pub fn import(inputs: &[Input], options: &Options) -> Import {
    let mut import = Import::default();
    let mut configs = BTreeMap::<_, (String, Config)>::new();
    for (place, config) in read_all(inputs, options, &mut import) {
        let key = format!("{}:{}", config.name, config.version);
        if let Some((earlier, _)) = configs.insert(key.clone(), (place.clone(), config)) {
            import
                .note(&earlier, &format!("not carried over: {place} defines {key} too, and wins"));
        }
    }
    let mut names = Names::default();
    for (place, config) in configs.into_values() {
        let version = if config.version == config::LATEST { "" } else { &config.version };
        let name = names.take(&format!("{}-{version}", config.name));
        let mut notes = Vec::new();
        let spec = spec(config, options, &mut notes);
        import.note_all(&place, &notes);
        import.add(&place, &name, spec);
    }
    if !import.templates.is_empty() {
        import.notes.push(format!(
            "{}/status is still written, but no longer trusted: a pod is left alone if it already \
             has one of the template's containers",
            options.prefix
        ));
    }
    import
}

/// Of equal names the later wins, and ConfigMaps win over files.
fn read_all(inputs: &[Input], options: &Options, import: &mut Import) -> Vec<(String, Config)> {
    let (objects, files): (Vec<_>, Vec<_>) =
        inputs.iter().partition(|input| input.value.get("apiVersion").is_some());
    let mut read = Vec::new();
    for Input { place, file, value } in files {
        let mut notes = Vec::new();
        let config = Config::from_file(value, file.as_deref(), options, &mut notes);
        read.push((place.clone(), config, notes));
    }
    for Input { place, value, .. } in objects {
        if value["kind"] != "ConfigMap" {
            import.note(place, "skipped: it is neither an injection config nor a ConfigMap");
            continue;
        }
        if !value["binaryData"].is_null() {
            import.note(place, "binaryData is not carried over: the injector didn't read it");
        }
        for (key, text) in value["data"].as_object().into_iter().flatten() {
            let mut notes = Vec::new();
            read.push((format!("{place}: data[{key}]"), from_config_map(text, &mut notes), notes));
        }
    }
    let mut configs = Vec::new();
    for (place, config, notes) in read {
        import.note_all(&place, &notes);
        match config {
            Ok(config) => configs.push((place, config)),
            Err(cause) => import.fail(&place, &cause),
        }
    }
    configs
}

fn from_config_map(text: &Value, notes: &mut Vec<String>) -> Result<Config, String> {
    let values = manifest::values(text.as_str().ok_or("expected a string")?);
    let config = match &values.map_err(|error| error.to_string())?[..] {
        [value] => Config::read(value, notes)?,
        _ => return Err("expected one injection config".to_owned()),
    };
    if config.inherits.is_some() {
        notes.push("inherits is not carried over: the injector ignored it in a ConfigMap".into());
    }
    Ok(config)
}

fn spec(mut config: Config, options: &Options, notes: &mut Vec<String>) -> Value {
    // Of two variables with one name, the process sees the last.
    config.env.reverse();
    let repeats = [keep_first(&mut config.env), keep_first(&mut config.volumes)].concat();
    config.env.reverse();
    notes.extend(
        repeats.iter().map(|name| format!("{name} is listed twice, and carried over once")),
    );
    for container in config.containers.iter_mut().chain(&mut config.init_containers) {
        if container.as_object_mut().and_then(|c| c.shift_remove("restartPolicy")).is_some() {
            notes.push(format!(
                "the restartPolicy of container {} is not carried over: the injector dropped it \
                 too (see --placement)",
                container["name"]
            ));
        }
        // The injector gives these to every container, its own among them.
        add_missing(container, "env", &config.env);
        add_missing(container, "volumeMounts", &config.volume_mounts);
    }
    if config.service_account_name.is_some() {
        notes.push(
            "taking out the mount of the default ServiceAccount's token is not carried over: since \
             Kubernetes 1.22 that mount holds the token of whichever account the pod ends up with"
                .to_owned(),
        );
    }
    for variable in config.env.iter_mut().filter_map(Value::as_object_mut) {
        variable.insert("$envFrom".into(), "override".into());
    }
    let reaches_app = !config.env.is_empty() || !config.volume_mounts.is_empty();
    let mut app = json!({"env": config.env, "volumeMounts": config.volume_mounts, "initContainers": reaches_app});
    drop_empty(&mut app);
    let mut spec = json!({
        "requestedBy": null,
        "placement": options.placement,
        "onClash": "yield",
        "sidecars": config.containers,
        "initContainers": config.init_containers,
        "volumes": config.volumes,
        "hostAliases": config.host_aliases,
        "serviceAccountName": config.service_account_name,
        "hostNetwork": config.host_network,
        "hostPID": config.host_pid,
        // While both injectors run, this keeps the old one from adding the containers again.
        "annotations": {format!("{}/status", options.prefix): "injected"},
        "app": app,
    });
    escape(&mut spec);
    spec["requestedBy"] = json!([request(&config.name, &config.version, options.prefix)]);
    spec
}

fn request(name: &str, version: &str, prefix: &str) -> Value {
    let mut values = vec![format!("{name}:{version}")];
    if version == config::LATEST {
        values.splice(..0, [name.to_owned(), format!("{name}:")]);
    }
    json!({
        "annotation": format!("{prefix}/request"),
        "values": values,
        "ignoreCase": true,
        "scopes": ["pod"],
        "namespaceSelector": selector(NAMESPACE_NAME, "NotIn", &["kube-system", "kube-public"]),
    })
}

/// Appends to a container's list the items whose name it doesn't have.
fn add_missing(container: &mut Value, field: &str, items: &[Value]) {
    let list = container.as_object_mut().filter(|_| !items.is_empty());
    if let Some(Value::Array(own)) = list.map(|fields| fields.entry(field).or_insert(json!([]))) {
        let missing = items.iter().filter(|item| own.iter().all(|own| own["name"] != item["name"]));
        own.extend(missing.cloned().collect::<Vec<_>>());
    }
}
