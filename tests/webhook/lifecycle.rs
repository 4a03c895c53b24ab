//! Shutting down.

use std::net::TcpStream;

use rustix::process::Signal;
use serde_json::json;

use crate::support::https::{self, head};
use crate::support::objects::{pod, sound};
use crate::support::wait::eventually;
use crate::support::webhook::{Webhook, review};

#[test]
fn on_sigterm_it_turns_unready_and_keeps_serving_until_a_second_signal() {
    let mut webhook = Webhook::standalone("", &["--shutdown-delay=1h"]);
    webhook.process.signal(Signal::TERM);
    eventually("it to turn unready", || (!webhook.is_ready()).then_some(()));
    assert_eq!(https::get(webhook.admin.address(), "/livez").unwrap().status, 200);
    let body = review(&pod("p", &json!({}), &sound())).to_string();
    let reply = webhook.connect().post("/validate", body.as_bytes()).unwrap();
    assert!(reply.status == 200 && reply.headers.contains("connection: close"), "{reply:?}");
    webhook.process.signal(Signal::INT);
    assert!(webhook.process.wait().success());
}

#[test]
fn a_request_in_flight_is_finished_before_it_exits() {
    let mut webhook = Webhook::standalone("", &["--read-timeout=1h"]);
    let body = review(&pod("p", &json!({}), &sound())).to_string();
    let (mut busy, mut idle) = (webhook.connect(), webhook.connect());
    idle.post("/validate", body.as_bytes()).unwrap();
    // The interim reply shows that the server has begun on this request.
    let head = head("/validate", body.len()).replace("Host: x", "Expect: 100-continue");
    assert_eq!(busy.send(head.as_bytes()).unwrap().status, 100);
    webhook.process.signal(Signal::TERM);
    eventually("the listener to close", || TcpStream::connect(webhook.port.address()).err());
    assert_eq!(busy.send(body.as_bytes()).unwrap().status, 200);
    assert!(webhook.process.wait().success());
    assert!(webhook.process.log().contains("drained=true"));
}
