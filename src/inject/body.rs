//! What a template adds to a pod, compiled and then rendered.

use std::collections::BTreeMap;

use serde_json::Value;

use super::accepted;
use super::shape::Shape;
use super::text::Texts;
use super::tree::{Compiler, Node, Renderer};
use crate::model::path::{FieldError, FieldPath};
use crate::model::syntax;
use crate::model::template::{Fragment, SidecarTemplateSpec};
use crate::model::text::quoted;

/// On a variable of the app: what to do in a container that has `envFrom`.
const ENV_FROM: &str = "$envFrom";

/// `env` outranks `envFrom`, and we don't read ConfigMaps or Secrets to see what that holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EnvFrom {
    /// Add the variable, with a warning.
    Warn,
    Override,
    /// Leave the variable out.
    Yield,
}

/// Holds [`Node`]s in a template, and [`Value`]s once rendered for a pod.
#[derive(Debug)]
pub struct Body<T> {
    pub sidecars: Vec<T>,
    pub init_containers: Vec<T>,
    pub volumes: Vec<T>,
    pub image_pull_secrets: Vec<T>,
    pub host_aliases: Vec<T>,
    pub service_account_name: Option<T>,
    pub labels: Vec<(String, T)>,
    pub annotations: Vec<(String, T)>,
    pub app_env: Vec<(EnvFrom, T)>,
    pub app_mounts: Vec<T>,
}

impl Body<Node> {
    pub fn compile(
        spec: &SidecarTemplateSpec,
        compiler: &mut Compiler,
    ) -> Result<Self, FieldError> {
        let at = |keys: &[&'static str]| FieldPath::of(&["spec"]).join(&FieldPath::of(keys));
        let pod = Shape::pod_spec();
        let container = pod.field("containers").item();
        let string = container.field("name");
        let list = |compiler: &mut Compiler, items: &[Fragment], shape: Shape, path: FieldPath| {
            let one = |(index, Fragment(item)): (usize, &Fragment)| {
                compiler.mapping(item, shape, &path.clone().index(index))
            };
            items.iter().enumerate().map(one).collect::<Result<Vec<_>, _>>()
        };
        let of_pod = |compiler: &mut Compiler, items, field| {
            list(compiler, items, pod.field(field).item(), at(&[field]))
        };
        let map = |compiler: &mut Compiler, entries: &BTreeMap<String, String>, field| {
            let one = |(key, value): (&String, &String)| {
                let path = at(&[field]).key(key.clone());
                Ok((key.clone(), compiler.compile(&value.as_str().into(), string, path)?))
            };
            entries.iter().map(one).collect::<Result<Vec<_>, FieldError>>()
        };
        let account = spec
            .service_account_name
            .as_deref()
            .map(|name| compiler.compile(&name.into(), string, at(&["serviceAccountName"])));
        let mut env = spec.app.env.clone();
        let policies = env.iter_mut().map(take_env_from).collect::<Vec<_>>();
        let env = list(compiler, &env, container.field("env").item(), at(&["app", "env"]))?;
        let mount = container.field("volumeMounts").item();
        Ok(Self {
            sidecars: list(compiler, &spec.sidecars, container, at(&["sidecars"]))?,
            init_containers: of_pod(compiler, &spec.init_containers, "initContainers")?,
            volumes: of_pod(compiler, &spec.volumes, "volumes")?,
            image_pull_secrets: of_pod(compiler, &spec.image_pull_secrets, "imagePullSecrets")?,
            host_aliases: of_pod(compiler, &spec.host_aliases, "hostAliases")?,
            service_account_name: account.transpose()?,
            labels: map(compiler, &spec.labels, "labels")?,
            annotations: map(compiler, &spec.annotations, "annotations")?,
            app_env: policies.into_iter().zip(env).collect(),
            app_mounts: list(
                compiler,
                &spec.app.volume_mounts,
                mount,
                at(&["app", "volumeMounts"]),
            )?,
        })
    }

    pub fn render(
        &self,
        texts: &Texts,
        context: minijinja::Value,
    ) -> Result<Body<Value>, FieldError> {
        let renderer = &mut Renderer::new(texts, context);
        let account = self.service_account_name.as_ref().map(|name| renderer.render(name));
        let body = Body {
            sidecars: renderer.render_all(&self.sidecars)?,
            init_containers: renderer.render_all(&self.init_containers)?,
            volumes: renderer.render_all(&self.volumes)?,
            image_pull_secrets: renderer.render_all(&self.image_pull_secrets)?,
            host_aliases: renderer.render_all(&self.host_aliases)?,
            service_account_name: account.transpose()?.flatten(),
            labels: render_tagged(renderer, &self.labels)?,
            annotations: render_tagged(renderer, &self.annotations)?,
            app_env: render_tagged(renderer, &self.app_env)?,
            app_mounts: renderer.render_all(&self.app_mounts)?,
        };
        for (key, value) in &body.labels {
            check_label(key, value.as_str().unwrap_or_default())?;
        }
        accepted::check(&body)?;
        Ok(body)
    }
}

impl Body<Value> {
    pub fn containers(&self) -> impl Iterator<Item = &Value> {
        self.init_containers.iter().chain(&self.sidecars)
    }
}

pub fn check_label(key: &str, value: &str) -> Result<(), FieldError> {
    if syntax::is_label_value(value) {
        return Ok(());
    }
    let path = FieldPath::of(&["spec", "labels"]).key(key.to_owned());
    Err(FieldError::new(path, format!("{} is not a valid label value", quoted(value))))
}

/// A string field of a rendered value; empty if it has none.
pub fn field<'a>(value: &'a Value, name: &str) -> &'a str {
    value[name].as_str().unwrap_or_default()
}

/// Removes a valid directive. The compiler reports one that is left.
fn take_env_from(Fragment(variable): &mut Fragment) -> EnvFrom {
    let policy = match variable.get(ENV_FROM).and_then(Value::as_str) {
        Some("override") => EnvFrom::Override,
        Some("yield") => EnvFrom::Yield,
        _ => return EnvFrom::Warn,
    };
    variable.shift_remove(ENV_FROM);
    policy
}

fn render_tagged<K: Clone>(
    renderer: &mut Renderer,
    nodes: &[(K, Node)],
) -> Result<Vec<(K, Value)>, FieldError> {
    let one = |(tag, node): &(K, Node)| {
        let value = renderer.render(node).transpose()?;
        Some(value.map(|value| (tag.clone(), value)))
    };
    nodes.iter().filter_map(one).collect()
}
