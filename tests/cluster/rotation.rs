//! Two replicas, certificates that last seconds, and a steady stream of pods that fail closed.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::api::Api;
use crate::support::control_plane::ControlPlane;
use crate::support::installation::{Installation, MUTATING, PODS, SECRET, VALIDATING};
use crate::support::objects::{asking, names, pod, sound, template};
use crate::support::wait::eventually;

const SHORT_LIVES: [&str; 2] = ["--cert-lifetime=14s", "--ca-lifetime=28s"];

#[derive(Default)]
struct Tally {
    stop: AtomicBool,
    injected: AtomicUsize,
    uninjected: AtomicUsize,
    failures: Mutex<Vec<String>>,
}

/// Creates pods that ask for a sidecar, until it is dropped.
struct Stream(Arc<Tally>, Vec<JoinHandle<()>>);

impl Stream {
    fn start(api: &Api) -> Self {
        let tally = Arc::new(Tally::default());
        let writer = |writer: usize| {
            let (api, tally) = (api.clone(), tally.clone());
            thread::spawn(move || {
                // Among this many pods, names that the API server generates do collide.
                for count in (0..u32::MAX).take_while(|_| !tally.stop.load(Relaxed)) {
                    let asks = pod(&format!("p-{writer}-{count}"), &asking("agent"), &sound());
                    match api.create(PODS, &asks) {
                        Ok(pod) => {
                            let has_sidecar = names(&pod["spec"]["initContainers"]) == ["agent"];
                            if has_sidecar { &tally.injected } else { &tally.uninjected }
                                .fetch_add(1, Relaxed);
                        }
                        Err(error) => tally.failures.lock().unwrap().push(error.message),
                    }
                    thread::sleep(Duration::from_millis(60));
                }
            })
        };
        let writers = (0..2).map(writer).collect();
        Self(tally, writers)
    }

    fn failures(&self) -> Vec<String> {
        self.0.failures.lock().unwrap().clone()
    }

    /// Waits for twenty creations in a row.
    fn wait_until_steady(&self) {
        let mut since = (usize::MAX, 0);
        eventually("creations to succeed", || {
            let now = (self.failures().len(), self.0.injected.load(Relaxed));
            if now.0 != since.0 {
                since = now;
            }
            (now.1 >= since.1 + 20).then_some(())
        });
        assert_eq!(self.0.uninjected.load(Relaxed), 0);
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.0.stop.store(true, Relaxed);
        self.1.drain(..).for_each(|writer| drop(writer.join()));
    }
}

fn start(flags: &[&str]) -> (Installation, Api) {
    let mut cluster = Installation::prepare(ControlPlane::start());
    cluster.apply_manifests();
    cluster.edit_namespace(&json!({"labels": {"plimsoll.dev/gate": "enforce"}}));
    cluster.run(2, flags);
    cluster.apply_templates(&template("agent").to_string());
    let api = cluster.plane.api().clone();
    (cluster, api)
}

fn secret(api: &Api) -> Value {
    api.get(SECRET).map(|mut secret| secret["data"].take()).unwrap_or_default()
}

fn wait_for_a_new_authority(api: &Api) {
    let old = secret(api)["ca.key"].take();
    eventually("a new CA", || secret(api)["ca.key"].as_str().filter(|key| old != *key).map(drop));
}

#[test]
#[ignore = "needs a control plane: run scripts/test"]
fn rotations_and_graceful_restarts_fail_no_pod() {
    let (mut cluster, api) = start(&SHORT_LIVES);
    let secrets = api.watch("/api/v1/namespaces/plimsoll-system/secrets");
    let stream = Stream::start(&api);
    for replica in &mut cluster.replicas {
        wait_for_a_new_authority(&api);
        replica.process.signal(Signal::TERM);
        assert!(replica.process.wait().success());
        replica.restart();
    }
    wait_for_a_new_authority(&api);
    wait_for_a_new_authority(&api);
    stream.wait_until_steady();
    assert_eq!(stream.failures(), [] as [String; 0]);
    println!("{} pods were created", stream.0.injected.load(Relaxed));

    let versions = secrets.objects("MODIFIED");
    let distinct = |key: &str| {
        versions.iter().map(|secret| secret["data"][key].to_string()).collect::<BTreeSet<_>>().len()
    };
    assert!(distinct("ca.key") >= 4 && distinct("tls.key") > distinct("ca.key"));
    let sizes: BTreeSet<_> = versions
        .iter()
        .map(|secret| secret["data"]["ca.crt"].as_str().unwrap().len() / 600)
        .collect();
    assert_eq!(sizes.len(), 2, "the bundle has two CAs for a time, and then one");
    // The first certificates expired long ago, and a new connection must still succeed.
    for replica in &cluster.replicas {
        let expiry = replica
            .metric("plimsoll_certificate_expiry_timestamp_seconds{certificate=\"serving\"}");
        assert!(expiry > jiff::Timestamp::now().as_second());
    }
}

#[test]
#[ignore = "needs a control plane: run scripts/test"]
fn it_recovers_unaided_from_a_kill_mid_rotation_and_an_api_server_restart() {
    let (mut cluster, api) = start(&SHORT_LIVES);
    let stream = Stream::start(&api);
    wait_for_a_new_authority(&api);
    cluster.replicas[0].process.signal(Signal::KILL);
    stream.wait_until_steady();
    cluster.replicas[0].restart();

    wait_for_a_new_authority(&api);
    cluster.kill();
    cluster.run(2, &SHORT_LIVES);
    stream.wait_until_steady();

    cluster.plane.stop_api_server();
    cluster.plane.start_api_server();
    stream.wait_until_steady();
    wait_for_a_new_authority(&api);
    stream.wait_until_steady();
}

#[test]
#[ignore = "needs a control plane: run scripts/test"]
fn replicas_agree_on_one_secret_and_repair_it_and_the_bundle() {
    let (cluster, api) = start(&[]);
    let writes = || {
        cluster
            .replicas
            .iter()
            .map(|replica| replica.process.log().matches("new-ca").count())
            .sum::<usize>()
    };
    assert_eq!(writes(), 1);
    let stream = Stream::start(&api);
    let wait_for_bundles = || {
        eventually("every caBundle to be the Secret's", || {
            let configurations =
                [MUTATING, VALIDATING].map(|collection| api.list(collection).remove(0));
            let mut webhooks =
                configurations.iter().flat_map(|found| found["webhooks"].as_array().unwrap());
            let bundle = secret(&api)["ca.crt"].take();
            (bundle.is_string()
                && webhooks.all(|webhook| webhook["clientConfig"]["caBundle"] == bundle))
            .then_some(())
        });
        stream.wait_until_steady();
    };

    api.delete(SECRET).unwrap();
    wait_for_bundles();
    api.patch(SECRET, &json!({"data": {"tls.key": "ZGFtYWdlZA=="}})).unwrap();
    eventually("the damaged Secret to be replaced", || (writes() == 3).then_some(()));
    wait_for_bundles();
    assert_eq!(stream.failures(), [] as [String; 0], "the old CA stays trusted meanwhile");

    let wipe = |collection| {
        let remove = json!([{"op": "remove", "path": "/webhooks/0/clientConfig/caBundle"}, {"op": "remove", "path": "/webhooks/1/clientConfig/caBundle"}]);
        api.patch(&format!("{collection}/plimsoll"), &remove).unwrap();
    };
    for also_the_secret in [false, true] {
        if also_the_secret {
            api.delete(SECRET).unwrap();
        }
        wipe(MUTATING);
        wipe(VALIDATING);
        wait_for_bundles();
    }
}
