//! What the other tests take for granted of the control plane.

use serde_json::json;

use crate::support::api::Api;
use crate::support::control_plane::ControlPlane;
use crate::support::wait::eventually;

#[test]
#[ignore = "needs a control plane: run scripts/test"]
fn runs_controllers_enforces_rbac_and_survives_a_restart() {
    let plane = ControlPlane::start();
    let version = plane.api().get("/version").unwrap();
    assert!(version["gitVersion"].as_str().unwrap().starts_with(&format!("v{}.", plane.minor())));

    plane.namespace("shop");
    let pods = "/api/v1/namespaces/shop/pods";
    let watch = plane.api().watch(pods);
    plane.kubectl(&["-n=shop", "create", "deploy", "web", "--image=web", "--replicas=2"]).success();
    eventually("two pods", || (watch.objects("ADDED").len() == 2).then_some(()));

    let nobody = Api::new(&plane.kubeconfig_for("shop", "default"));
    assert_eq!(nobody.get(pods).unwrap_err().status, 403);

    plane.stop_api_server();
    assert_eq!(plane.api().get(pods).unwrap_err().status, 0);
    plane.start_api_server();
    let scale = "/apis/apps/v1/namespaces/shop/deployments/web/scale";
    plane.api().patch(scale, &json!({"spec": {"replicas": 3}})).unwrap();
    eventually("a third pod", || (plane.api().list(pods).len() == 3).then_some(()));
}
