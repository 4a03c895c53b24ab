//! The objects that make the API server trust us: the Secret, and the webhook configurations.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use kube::api::{DynamicObject, PostParams};
use serde_json::{Value, json};

use super::resources::{SECRETS, WEBHOOK_CONFIGURATIONS};
use super::{ClusterError, Connection, Resource};
use crate::certs::Certificate;

/// Where they are.
pub struct Names {
    pub namespace: String,
    pub secret: String,
    pub configuration: String,
}

/// One reading of them. Writes carry its resource versions, so a write that is based on an old
/// reading fails, and replicas need no leader.
pub struct Reading {
    configurations: Vec<(Resource, DynamicObject)>,
    secret: Option<DynamicObject>,
}

impl Reading {
    /// The configurations are read first. A `caBundle` that another replica has just written
    /// then can't be undone from a Secret that is older than it.
    pub async fn take(connection: &Connection, names: &Names) -> Result<Self, ClusterError> {
        let mut configurations = Vec::new();
        for resource in WEBHOOK_CONFIGURATIONS {
            let found = resource.api(connection, None).get_opt(&names.configuration).await;
            configurations.extend(
                found.map_err(|error| connection.error(error))?.map(|found| (resource, found)),
            );
        }
        let secret = SECRETS.api(connection, Some(&names.namespace)).get_opt(&names.secret).await;
        Ok(Self { configurations, secret: secret.map_err(|error| connection.error(error))? })
    }

    fn client_configs(&self) -> impl Iterator<Item = &Value> {
        let lists =
            self.configurations.iter().filter_map(|(_, found)| found.data["webhooks"].as_array());
        lists.flatten().map(|webhook| &webhook["clientConfig"])
    }

    /// The names that API servers expect in our certificate.
    pub fn dialled_names(&self) -> Vec<String> {
        let name = |config: &Value| {
            if let Some(url) = config["url"].as_str() {
                let url: hyper::Uri = url.parse().ok()?;
                return Some(url.host()?.trim_matches(['[', ']']).to_owned());
            }
            let service = &config["service"];
            Some(format!("{}.{}.svc", service["name"].as_str()?, service["namespace"].as_str()?))
        };
        let valid = |name: &String| rustls::pki_types::ServerName::try_from(name.as_str()).is_ok();
        self.client_configs()
            .filter_map(name)
            .filter(valid)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect()
    }

    /// Each webhook's `caBundle`.
    pub fn bundles(&self) -> impl Iterator<Item = Vec<u8>> {
        self.client_configs().map(|config| decode(&config["caBundle"]))
    }

    /// Whether there are webhooks, and all of them trust this certificate.
    pub fn trusts(&self, leaf: &Certificate) -> bool {
        let bundles: BTreeSet<_> = self.bundles().collect();
        let signs =
            |bundle: &Vec<u8>| Certificate::all_in(bundle).iter().any(|ca| leaf.is_signed_by(ca));
        !bundles.is_empty()
            && bundles.iter().all(signs)
            && self.dialled_names().iter().all(|n| leaf.has_name(n))
    }

    /// Empty if there is no Secret.
    pub fn secret_data(&self) -> BTreeMap<String, Vec<u8>> {
        let data =
            self.secret.iter().filter_map(|secret| secret.data["data"].as_object()).flatten();
        data.map(|(key, value)| (key.clone(), decode(value))).collect()
    }

    pub async fn write_secret(
        self,
        connection: &Connection,
        names: &Names,
        data: BTreeMap<String, Vec<u8>>,
    ) -> Result<(), ClusterError> {
        let data: Value =
            data.into_iter().map(|(key, bytes)| (key, STANDARD.encode(bytes))).collect();
        let api = SECRETS.api::<DynamicObject>(connection, Some(&names.namespace));
        let written = if let Some(mut secret) = self.secret {
            secret.data["data"] = data;
            api.replace(&names.secret, &post_params(), &secret).await
        } else {
            let secret = DynamicObject::new(&names.secret, &SECRETS.definition());
            api.create(
                &post_params(),
                &secret.data(json!({"type": "kubernetes.io/tls", "data": data})),
            )
            .await
        };
        written.map(drop).map_err(|error| connection.error(error))
    }

    /// A configuration that has been deleted stays so: that is how an administrator turns us off.
    pub async fn write_bundle(
        self,
        connection: &Connection,
        names: &Names,
        bundle: &str,
    ) -> Result<(), ClusterError> {
        let encoded = Value::from(STANDARD.encode(bundle));
        for (resource, mut configuration) in self.configurations {
            let mut changed = false;
            let webhooks = configuration.data.get_mut("webhooks").and_then(Value::as_array_mut);
            for config in webhooks
                .into_iter()
                .flatten()
                .filter_map(|webhook| webhook.get_mut("clientConfig")?.as_object_mut())
            {
                changed |= config.insert("caBundle".to_owned(), encoded.clone()).as_ref()
                    != Some(&encoded);
            }
            if changed {
                let api = resource.api::<DynamicObject>(connection, None);
                let written =
                    api.replace(&names.configuration, &post_params(), &configuration).await;
                written.map_err(|error| connection.error(error))?;
            }
        }
        Ok(())
    }
}

fn post_params() -> PostParams {
    PostParams { field_manager: Some("plimsoll".to_owned()), ..PostParams::default() }
}

fn decode(value: &Value) -> Vec<u8> {
    value.as_str().and_then(|text| STANDARD.decode(text).ok()).unwrap_or_default()
}
