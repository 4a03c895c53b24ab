//! A piece of a pod whose string leaves are rendered. The structure is fixed when the template
//! is compiled, so a user's text can never add a field.

use serde_json::{Map, Value};

use super::shape::{Shape, Type};
use super::text::{self, Failure, MAX_OUTPUT, Text, Texts};
use crate::model::path::{FieldError, FieldPath};
use crate::model::text::{quoted, suggestion};

/// On any mapping: leave the mapping out unless this expression holds.
pub const WHEN: &str = "$when";
/// On a variable: its value reaches the process as written, dollar signs included.
const LITERAL: &str = "$literal";

#[derive(Debug)]
pub enum Node {
    Fixed(Value),
    Leaf(Leaf),
    List(Vec<Node>),
    Mapping { when: Option<Leaf>, literal: bool, fields: Vec<(String, Node)> },
}

#[derive(Debug)]
pub struct Leaf {
    text: Text,
    kind: Type,
    path: FieldPath,
}

pub struct Compiler {
    pub texts: Texts,
    /// Each leaf is tried with this, so that most faults show when the template is saved.
    pub sample: minijinja::Value,
    /// Fields that our schema lacks. They are kept, since Kubernetes may be newer than we are.
    pub unknown_fields: Vec<FieldError>,
    /// Whether what is added depends on the pod's labels, annotations or containers.
    pub conditional: bool,
}

impl Compiler {
    pub fn compile(
        &mut self,
        value: &Value,
        shape: Shape,
        path: FieldPath,
    ) -> Result<Node, FieldError> {
        let kind = shape.kind();
        match value {
            Value::String(source) if text::is_templated(source) => {
                if matches!(kind, Type::List | Type::Mapping) {
                    let message = format!("expected {}; only strings are rendered", kind.noun());
                    return Err(FieldError::new(path, message));
                }
                let text = self.texts.compile(source);
                self.leaf(text, kind, path).map(Node::Leaf)
            }
            _ if !kind.accepts(value) => {
                Err(FieldError::new(path, format!("expected {}", kind.noun())))
            }
            Value::Array(items) => {
                let item =
                    |(index, item)| self.compile(item, shape.item(), path.clone().index(index));
                items.iter().enumerate().map(item).collect::<Result<_, _>>().map(Node::List)
            }
            Value::Object(fields) => self.mapping(fields, shape, &path),
            _ => Ok(Node::Fixed(value.clone())),
        }
    }

    pub fn mapping(
        &mut self,
        written: &Map<String, Value>,
        shape: Shape,
        path: &FieldPath,
    ) -> Result<Node, FieldError> {
        let (mut when, mut literal, mut fields) = (None, false, Vec::new());
        for (key, value) in written {
            let path = path.clone().key(key.clone());
            match (key.as_str(), value) {
                (WHEN, Value::String(expression)) => {
                    let text = self.texts.compile_condition(expression);
                    let leaf = self.leaf(text, Type::String, path)?;
                    self.conditional |= leaf.text.varies;
                    when = Some(leaf);
                }
                (LITERAL, Value::Bool(on)) if written.contains_key("value") => literal = *on,
                _ if key.starts_with('$') => {
                    let message = "the directives are `$when: EXPRESSION` on a mapping, \
                                   `$literal: true` on a variable with a value, and \
                                   `$envFrom: override` or `yield` on a variable of the app";
                    return Err(FieldError::new(path, message));
                }
                _ => {
                    let field = shape.field(key);
                    if field.kind() == Type::Unknown && shape.field_names().next().is_some() {
                        let message =
                            format!("unknown field{}", suggestion(key, shape.field_names()));
                        self.unknown_fields.push(FieldError::new(path.clone(), message));
                    }
                    fields.push((key.clone(), self.compile(value, field, path)?));
                }
            }
        }
        if let Some(missing) = shape.required_fields().find(|name| !written.contains_key(*name)) {
            return Err(FieldError::new(path.clone(), format!("needs the field {missing}")));
        }
        Ok(Node::Mapping { when, literal, fields })
    }

    fn leaf(
        &self,
        text: Result<Text, String>,
        kind: Type,
        path: FieldPath,
    ) -> Result<Leaf, FieldError> {
        let text = text.map_err(|message| FieldError::new(path.clone(), message))?;
        let leaf = Leaf { text, kind, path };
        match Renderer::new(&self.texts, self.sample.clone()).try_leaf(&leaf) {
            Err(failure) if failure.certain || !leaf.text.varies => {
                Err(FieldError::new(leaf.path, failure.message))
            }
            _ => Ok(leaf),
        }
    }
}

/// Renders one template's nodes for one pod.
pub struct Renderer<'a> {
    texts: &'a Texts,
    context: minijinja::Value,
    budget: usize,
}

impl<'a> Renderer<'a> {
    pub fn new(texts: &'a Texts, context: minijinja::Value) -> Self {
        Self { texts, context, budget: MAX_OUTPUT }
    }

    /// `None` for a mapping whose condition doesn't hold.
    pub fn render(&mut self, node: &Node) -> Result<Option<Value>, FieldError> {
        Ok(Some(match node {
            Node::Fixed(value) => value.clone(),
            Node::Leaf(leaf) => self.leaf(leaf)?,
            Node::List(items) => self.render_all(items)?.into(),
            Node::Mapping { when, literal, fields } => {
                if let Some(condition) = when
                    && self.leaf(condition)? == ""
                {
                    return Ok(None);
                }
                // One more, for the `restartPolicy` of a native sidecar.
                let mut mapping = Map::with_capacity(fields.len() + 1);
                for (key, field) in fields {
                    if let Some(value) = self.render(field)? {
                        mapping.insert(key.clone(), value);
                    }
                }
                if *literal && let Some(Value::String(value)) = mapping.get_mut("value") {
                    *value = text::literal(value);
                }
                mapping.into()
            }
        }))
    }

    pub fn render_all(&mut self, nodes: &[Node]) -> Result<Vec<Value>, FieldError> {
        nodes.iter().filter_map(|node| self.render(node).transpose()).collect()
    }

    fn leaf(&mut self, leaf: &Leaf) -> Result<Value, FieldError> {
        self.try_leaf(leaf).map_err(|failure| FieldError::new(leaf.path.clone(), failure.message))
    }

    fn try_leaf(&mut self, leaf: &Leaf) -> Result<Value, Failure> {
        let rendered = self.texts.render(&leaf.text, &self.context, &mut self.budget)?;
        if leaf.kind == Type::String {
            return Ok(rendered.into());
        }
        leaf.kind.convert(rendered.clone()).ok_or_else(|| Failure {
            message: format!("renders as {}, which is not {}", quoted(&rendered), leaf.kind.noun()),
            certain: false,
        })
    }
}
