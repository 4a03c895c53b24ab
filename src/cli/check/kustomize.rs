//! Tells kustomize patches from workloads. A patch is only part of an object, so judging it
//! would fault it for what its base has.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::manifest;
use crate::model::workload::Workload;

const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// The files that a kustomization in their folder, or in one above, lists as patches.
pub struct Patches(HashSet<PathBuf>);

impl Patches {
    pub fn around<'a>(files: impl Iterator<Item = &'a Path>) -> Self {
        let parents: HashSet<_> = files.filter_map(Path::parent).collect();
        let here = Path::new(".");
        let parents: Vec<_> =
            parents.iter().flat_map(|path| here.join(path).canonicalize()).collect();
        let folders: HashSet<_> = parents.iter().flat_map(|path| path.ancestors()).collect();
        Self(folders.into_iter().flat_map(listed_in).collect())
    }

    pub fn contains(&self, file: &Path) -> bool {
        !self.0.is_empty() && file.canonicalize().is_ok_and(|file| self.0.contains(&file))
    }
}

/// A kustomization that can't be read lists nothing; if it is among the inputs, it is reported.
fn listed_in(folder: &Path) -> Vec<PathBuf> {
    let files = FILE_NAMES.iter().map(|name| folder.join(name)).filter(|file| file.is_file());
    let texts = files.flat_map(fs::read).flat_map(manifest::decode);
    let mut listed = Vec::new();
    for kustomization in texts.flat_map(|text| manifest::values(text.as_str())).flatten() {
        let lists = ["patches", "patchesStrategicMerge"].map(|key| kustomization[key].as_array());
        let patches = lists.into_iter().flatten().flatten();
        let paths = patches.filter_map(|patch| patch.as_str().or(patch["path"].as_str()));
        listed.extend(paths.flat_map(|path| folder.join(path).canonicalize()));
    }
    listed
}

/// Whether a workload could not be applied as it is, for want of what a base would give it.
pub fn is_partial(workload: &Workload, object: &Value) -> bool {
    let spec = &workload.pod.spec;
    spec.containers.is_empty()
        || object.get("$patch").is_some()
        || spec.all_containers().any(|(_, c)| c.image.is_empty() && !c.name.is_empty())
}
