//! Finds a cluster as kubectl does.

use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use kube::{Client, Config};

use super::error::{ClusterError, root_cause};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// A client of one cluster. Clones share their connections.
#[derive(Clone)]
pub struct Connection {
    pub(super) client: Client,
    server: String,
}

impl Connection {
    /// Reads `kubeconfig`, else the files in `KUBECONFIG`, else `~/.kube/config`; with none of
    /// them, the credentials of the pod that we run in. Unlike kubectl, it never guesses an
    /// address. Nothing is dialled until the first request.
    pub async fn open(
        kubeconfig: Option<&Path>,
        context: Option<&str>,
    ) -> Result<Self, ClusterError> {
        let files = kubeconfig.map_or_else(default_files, |file| vec![file.to_owned()]);
        let in_pod = env::var_os("KUBERNETES_SERVICE_HOST").is_some_and(|host| !host.is_empty());
        let mut config = if !files.is_empty() {
            from_files(&files, context).await?
        } else if in_pod && context.is_none() {
            Config::incluster().map_err(|error| {
                let message = format!("no kubeconfig found, and no ServiceAccount token: {error}");
                ClusterError::Config(message)
            })?
        } else {
            return Err(ClusterError::NoKubeconfig);
        };
        config.connect_timeout = Some(CONNECT_TIMEOUT);
        // kube's own retries can back off for minutes. Callers know what they can wait for.
        config.default_retry = false;
        let server = config.cluster_url.to_string().trim_end_matches('/').to_owned();
        let client = Client::try_from(config).map_err(|error| {
            ClusterError::Config(format!(
                "cannot make a client for {server}: {}",
                root_cause(&error)
            ))
        })?;
        Ok(Self { client, server })
    }

    /// The context's namespace, or the one that our pod runs in.
    pub fn default_namespace(&self) -> &str {
        self.client.default_namespace()
    }

    /// Puts a failed call on one line.
    pub(super) fn error(&self, error: kube::Error) -> ClusterError {
        ClusterError::from_kube(error, &self.server)
    }

    pub(super) fn no_answer(&self, waited: Duration) -> ClusterError {
        let cause = format!("no answer in {} s", waited.as_secs());
        ClusterError::Unreachable { server: self.server.clone(), cause }
    }
}

/// As in kubectl, a file that is missing from the list is passed over.
fn default_files() -> Vec<PathBuf> {
    let mut files: Vec<PathBuf> = match env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
        Some(list) => env::split_paths(&list).collect(),
        None => env::home_dir().map(|home| home.join(".kube/config")).into_iter().collect(),
    };
    files.retain(|file| file.exists());
    files
}

async fn from_files(files: &[PathBuf], context: Option<&str>) -> Result<Config, ClusterError> {
    let mut merged = Kubeconfig::default();
    for file in files {
        let next = Kubeconfig::read_from(file).map(|mut next| {
            // kubectl writes an empty one for "not set", which must not hide a later file's.
            next.current_context.take_if(|name| name.is_empty());
            next
        });
        merged = next.and_then(|next| merged.merge(next)).map_err(|error| {
            let cause = root_cause(&error);
            ClusterError::Config(format!("cannot read the kubeconfig {}: {cause}", file.display()))
        })?;
    }
    let options = KubeConfigOptions { context: context.map(str::to_owned), ..Default::default() };
    Config::from_custom_kubeconfig(merged, &options).await.map_err(|error| {
        ClusterError::Config(match error {
            KubeconfigError::CurrentContextNotSet => {
                "the kubeconfig has no current context: pass --context".to_owned()
            }
            KubeconfigError::LoadContext(name) => {
                format!("the kubeconfig has no context \"{name}\"")
            }
            other => format!("cannot use the kubeconfig: {other}"),
        })
    })
}
