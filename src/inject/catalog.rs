//! All the templates, indexed so that a request's cost doesn't grow with their number.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::{Subject, Template, record};
use crate::model::container::Container;
use crate::model::metadata::StringMap;
use crate::model::path::FieldError;
use crate::model::pod::Pod;
use crate::model::selector::LabelSelector;
use crate::model::template::Scope;

#[derive(Debug, Default)]
pub struct Catalog {
    usable: BTreeMap<String, Arc<Template>>,
    broken: BTreeMap<String, FieldError>,
    by_container: HashMap<String, Vec<Arc<Template>>>,
    by_annotation: Index,
    by_pod_label: Index,
    by_namespace_label: Index,
    /// Templates with a selector that needs no particular label.
    unindexed: Vec<Arc<Template>>,
}

impl Catalog {
    pub fn insert(&mut self, template: Arc<Template>) {
        let spec = &template.spec;
        for container in &template.containers {
            self.by_container.entry(container.name.clone()).or_default().push(template.clone());
        }
        for request in &spec.requested_by {
            self.by_annotation.insert(&request.annotation, &request.values, &template);
        }
        if let Some(selector) = &spec.selector {
            let of_namespace =
                spec.namespace_selector.as_ref().and_then(LabelSelector::required_label);
            match (selector.required_label(), of_namespace) {
                (Some((key, values)), _) => self.by_pod_label.insert(key, values, &template),
                (_, Some((key, values))) => self.by_namespace_label.insert(key, values, &template),
                _ => self.unindexed.push(template.clone()),
            }
        }
        self.usable.insert(template.name.clone(), template);
    }

    /// A template that didn't compile is remembered, so that a pod that asks for it is told why.
    pub fn insert_compiled(&mut self, name: &str, compiled: Result<Arc<Template>, FieldError>) {
        match compiled {
            Ok(template) => self.insert(template),
            Err(error) => drop(self.broken.insert(name.to_owned(), error)),
        }
    }

    pub fn get(&self, name: &str) -> Option<&Template> {
        self.usable.get(name).map(AsRef::as_ref)
    }

    pub fn fault(&self, name: &str) -> Option<&FieldError> {
        self.broken.get(name)
    }

    /// The usable templates, by name.
    pub fn iter(&self) -> impl Iterator<Item = &Template> {
        self.usable.values().map(AsRef::as_ref)
    }

    /// The template whose sidecar or init container this is.
    pub fn template_of(&self, pod: &Pod, container: &Container) -> Option<&Template> {
        let named = self.by_container.get(&container.name)?;
        // A pod that runs nothing but a sidecar's image has that image as its app.
        if matches!(&pod.spec.containers[..], [only] if only.name == container.name) {
            return None;
        }
        let recorded = record::entries(pod).filter_map(|(name, _)| self.get(name));
        recorded
            .chain(named.iter().map(AsRef::as_ref))
            .find(|template| template.owns(pod, container))
    }

    /// Every template that a selector or another injector's annotation could choose for this
    /// pod, and perhaps more. One may come twice.
    pub(super) fn candidates<'a>(&'a self, subject: &Subject) -> Vec<&'a Template> {
        let mut found: Vec<_> = self.unindexed.iter().map(AsRef::as_ref).collect();
        self.by_pod_label.find(&subject.metadata.labels, &mut found);
        self.by_namespace_label.find(&subject.namespace.labels, &mut found);
        for scope in Scope::ALL {
            self.by_annotation.find(subject.annotations(scope), &mut found);
        }
        found
    }
}

impl FromIterator<Template> for Catalog {
    fn from_iter<I: IntoIterator<Item = Template>>(templates: I) -> Self {
        let mut catalog = Self::default();
        templates.into_iter().for_each(|template| catalog.insert(Arc::new(template)));
        catalog
    }
}

/// Templates by a key, and then by its value in lower case; `None` stands for any value.
#[derive(Debug, Default)]
struct Index(HashMap<String, ByValue>);

type ByValue = HashMap<Option<String>, Vec<Arc<Template>>>;

impl Index {
    fn insert(&mut self, key: &str, values: &[String], template: &Arc<Template>) {
        let by_value = self.0.entry(key.to_owned()).or_default();
        let listed = values.iter().map(|value| Some(value.to_lowercase()));
        for value in listed.chain(values.is_empty().then_some(None)) {
            by_value.entry(value).or_default().push(template.clone());
        }
    }

    fn find<'a>(&'a self, entries: &StringMap, found: &mut Vec<&'a Template>) {
        for (key, value) in entries.iter() {
            let Some(by_value) = self.0.get(key) else { continue };
            for value in [Some(value.to_lowercase()), None] {
                found.extend(by_value.get(&value).into_iter().flatten().map(AsRef::as_ref));
            }
        }
    }
}
