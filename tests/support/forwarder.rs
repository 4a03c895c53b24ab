//! What a Service does: sends each new connection to a replica that was ready a moment ago.

use std::io;
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::Duration;

use super::https;

/// Like a real Service's endpoints, ours lag behind.
const LAG: Duration = Duration::from_millis(200);

#[derive(Clone, Copy)]
struct Endpoint {
    webhook: SocketAddr,
    admin: SocketAddr,
    ready: bool,
}

type Endpoints = Mutex<Vec<Endpoint>>;

/// Its threads end when it is dropped.
pub struct Forwarder {
    address: SocketAddr,
    endpoints: Arc<Endpoints>,
}

impl Forwarder {
    pub fn start(address: SocketAddr) -> Self {
        let (listener, endpoints) = (TcpListener::bind(address).unwrap(), Arc::default());
        let [for_polls, for_clients] = [(); 2].map(|()| Arc::downgrade(&endpoints));
        thread::spawn(move || poll(&for_polls));
        thread::spawn(move || accept(&listener, &for_clients));
        Self { address, endpoints }
    }

    pub fn add(&self, webhook: SocketAddr, admin: SocketAddr) {
        self.endpoints.lock().unwrap().push(Endpoint { webhook, admin, ready: false });
    }
}

impl Drop for Forwarder {
    fn drop(&mut self) {
        self.endpoints = Arc::default();
        // Wakes the listener, which then finds its endpoints gone.
        let _ = TcpStream::connect(self.address);
    }
}

fn poll(endpoints: &Weak<Endpoints>) -> Option<()> {
    loop {
        let known = endpoints.upgrade()?.lock().unwrap().clone();
        for (index, endpoint) in known.iter().enumerate() {
            let ready =
                https::get(endpoint.admin, "/readyz").is_ok_and(|reply| reply.status == 200);
            endpoints.upgrade()?.lock().unwrap()[index].ready = ready;
        }
        thread::sleep(LAG);
    }
}

fn accept(listener: &TcpListener, endpoints: &Weak<Endpoints>) -> Option<()> {
    for (turn, client) in listener.incoming().flatten().enumerate() {
        let mut ready = endpoints.upgrade()?.lock().unwrap().clone();
        ready.retain(|endpoint| endpoint.ready);
        let chosen = turn.checked_rem(ready.len()).map(|index| ready[index].webhook);
        if let Some(Ok(server)) = chosen.map(TcpStream::connect) {
            copy(client.try_clone().ok()?, server.try_clone().ok()?);
            copy(server, client);
        }
    }
    None
}

fn copy(mut from: TcpStream, mut to: TcpStream) {
    thread::spawn(move || {
        let _ = to.set_nodelay(true);
        let _ = io::copy(&mut from, &mut to);
        let _ = to.shutdown(Shutdown::Write);
    });
}
