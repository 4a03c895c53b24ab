//! What Plimsoll costs in a cluster.

use std::thread;
use std::time::Instant;

use serde_json::{Value, json};

use crate::measure::{bound, compare, cpu, data, median, memory};
use crate::reviews::reviews;
use crate::support::installation::{Installation, MUTATING, PODS, VALIDATING};
use crate::support::objects::{deployment, names, sound, with};
use crate::support::wait::eventually;

const ROUNDS: usize = 7;
const PODS_A_ROUND: usize = 100;

/// The same pod, created in turns with our webhook configurations and with none.
pub fn creation() {
    let cluster = Installation::start();
    let api = cluster.plane.api();
    cluster.apply_templates(&data("template.yaml"));
    let configurations = [MUTATING, VALIDATING].map(|collection| {
        let mut configuration =
            with(api.list(collection).remove(0), &json!({"metadata": {"resourceVersion": null}}));
        // A real Service forwards in the kernel, so the tests' forwarder is left out.
        for webhook in configuration["webhooks"].as_array_mut().unwrap() {
            webhook["clientConfig"]["service"]["port"] = cluster.replicas[0].port.number().into();
        }
        (collection, configuration)
    });
    let plain = json!({"metadata": {"ownerReferences": null}, "spec": {"serviceAccountName": null, "serviceAccount": null}});
    let pod = with(reviews("small.json")[0]["request"]["object"].take(), &plain);
    let unselected =
        with(pod.clone(), &json!({"metadata": {"labels": {"app.kubernetes.io/name": "other"}}}));
    let calls = |webhook: &str| {
        let outcome = if webhook == "mutate" { "patched" } else { "allowed" };
        cluster.replicas[0].metric(&format!(
            "plimsoll_requests_total{{webhook=\"{webhook}\",outcome=\"{outcome}\"}}"
        ))
    };
    let round = |on: bool| {
        for (collection, configuration) in &configurations {
            if on {
                api.create(collection, configuration)
            } else {
                api.delete(&format!("{collection}/plimsoll"))
            }
            .unwrap();
        }
        eventually("the API server to load the change", || {
            let before = ["mutate", "validate"].map(calls);
            cluster.dry_run(PODS, &pod).unwrap();
            (["mutate", "validate"].map(calls) == before.map(|count| count + i64::from(on)))
                .then_some(())
        });
        [(&pod, on), (&unselected, false)].map(|(pod, is_injected)| {
            let create = |_| {
                let started = Instant::now();
                let created = api.create(PODS, pod).unwrap();
                let took = started.elapsed().as_secs_f64() * 1_000.0;
                assert_eq!(
                    names(&created["spec"]["initContainers"]).len(),
                    usize::from(is_injected)
                );
                took
            };
            median((0..PODS_A_ROUND).map(create))
        })
    };
    let our_cpu = || cpu(cluster.replicas[0].process.id()) / 1_000.0;
    let before = our_cpu();
    let rounds: Vec<_> = (0..ROUNDS).map(|_| [false, true].map(round)).collect();
    let ours = (our_cpu() - before) / (2 * ROUNDS * PODS_A_ROUND) as f64;
    for (which, work) in ["Creating a pod that gets a sidecar", "Creating one that gets none"]
        .into_iter()
        .enumerate()
    {
        let [off, on] = [0, 1].map(|state| median(rounds.iter().map(|round| round[state][which])));
        compare(work, "ms", on, ("no webhook", off), 1.3);
    }
    println!("| Plimsoll's CPU for each of those | {ours:.2} ms | | | | |");
}

/// One replica watches it all being created, and a second one starts afterwards.
pub fn scale() {
    let mut cluster = Installation::start();
    let api = cluster.plane.api().clone();
    let fill = |namespace: String| {
        api.create("/api/v1/namespaces", &json!({"metadata": {"name": namespace}})).unwrap();
        for name in (0..10).map(|n| format!("web-{n}")) {
            let object = deployment(&name, 0, &json!({}), &sound());
            let annotations = json!({
                "kubectl.kubernetes.io/last-applied-configuration": object.to_string(),
                "meta.helm.sh/release-name": name,
                "meta.helm.sh/release-namespace": namespace,
            });
            let object = with(object, &json!({"metadata": {"annotations": annotations}}));
            api.create(&format!("/apis/apps/v1/namespaces/{namespace}/deployments"), &object)
                .unwrap();
        }
    };
    thread::scope(|scope| {
        for half in [0..500, 500..1_000] {
            scope.spawn(|| half.map(|n| format!("team-{n}")).for_each(fill));
        }
    });
    // The controller makes a ReplicaSet for each, which we cache too.
    let replica_sets = || {
        let list: Value = api.get("/apis/apps/v1/replicasets?limit=1").unwrap();
        list["metadata"]["remainingItemCount"].as_u64().unwrap_or(0)
    };
    for goal in (1..=10).map(|step| step * 1_000) {
        eventually("the ReplicaSets", || (replica_sets() >= goal).then_some(()));
    }
    cluster.run(1, &[]);
    let peak = cluster
        .replicas
        .iter()
        .map(|replica| memory(replica.process.id(), "VmHWM"))
        .fold(0.0, f64::max);
    bound("Peak memory, 1,000 namespaces and 10,000 Deployments", peak, None, 64.0);
}
