//! The threads that have connected to us and wait for the core to open a connection for each.

use std::collections::HashMap;
use std::io::BufReader;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};

use crossbeam_channel::{Receiver, Sender, unbounded};
use serde_json::Value;

use super::attach::{Attachment, Endpoint};
use super::inspector::{Answer, Inspector};
use super::wire::{Framing, Wire};
use crate::dap::RawRequest;
use crate::dap::server::Client;
use crate::json::json;
use crate::os::{self, Stream};
use crate::sync::{lock, spawn};

pub struct PendingThread {
    pub inspector: Inspector,
    pub name: String,
    /// The body of its `process` event.
    pub process: Value,
}

pub struct PendingThreads {
    by_id: Mutex<HashMap<u64, PendingThread>>,
    last_id: AtomicU64,
    new_id_sender: Sender<u64>,
    /// The ids that the root connection has yet to announce.
    pub new_ids: Receiver<u64>,
    undebugged_sender: Sender<String>,
    /// Why each process that has called cannot be debugged.
    pub undebugged: Receiver<String>,
    /// Every process's wire, to be closed when the run ends.
    wires: Mutex<Vec<Weak<Wire>>>,
}

impl PendingThreads {
    pub fn new() -> Self {
        let (new_id_sender, new_ids) = unbounded();
        let (undebugged_sender, undebugged) = unbounded();
        Self {
            by_id: Mutex::default(),
            last_id: 0.into(),
            new_id_sender,
            new_ids,
            undebugged_sender,
            undebugged,
            wires: Mutex::default(),
        }
    }

    /// Reads from a launched process until it ends.
    pub fn read_launched(&self, stream: Stream) {
        let Ok(wire) = self.open_wire(&stream, Framing::Lines) else { return };
        let mut reader = BufReader::new(stream);
        let Some(hello) = wire.read(&mut reader) else { return };
        if let Some(reason) = hello["undebugged"].as_str() {
            return drop(self.undebugged_sender.send(reason.to_owned()));
        }
        let name = match hello["script"].as_str() {
            None | Some("") => "node",
            Some(script) => os::file_name(script),
        };
        let process = json!({"name": name, "systemProcessId": hello["pid"], "mcpMain": hello["main"]});
        let (sender, inspector) = Inspector::new(&wire, None);
        self.add(PendingThread { inspector, name: "main".into(), process: process.clone() });
        self.route(&wire, reader, &sender, &process);
    }

    /// Connects to a running process, and returns its main thread. Its workers are added as they appear.
    pub fn connect(self: &Arc<Self>, attachment: &Attachment, abandoned: &Receiver<()>) -> Answer<PendingThread> {
        let reader = attachment.connect(abandoned)?;
        let wire = self.open_wire(reader.get_ref(), Framing::WebSocket)?;
        let (sender, inspector) = Inspector::new(&wire, None);
        let mut process = json!({"name": "node", "mcpMain": true});
        if let Endpoint::Process(pid) = attachment.endpoint {
            process["systemProcessId"] = pid.into();
        }
        let main = PendingThread { inspector, name: "main".into(), process: process.clone() };
        let pending = Arc::clone(self);
        spawn("node process", move || pending.route(&wire, reader, &sender, &process))
            .map_err(|cause| cause.to_string())?;
        Ok(main)
    }

    pub fn take(&self, id: u64) -> Option<PendingThread> {
        lock(&self.by_id).remove(&id)
    }

    pub fn take_all(&self) -> Vec<PendingThread> {
        lock(&self.by_id).drain().map(|(_, thread)| thread).collect()
    }

    pub fn close(&self) {
        for wire in lock(&self.wires).iter().filter_map(Weak::upgrade) {
            wire.close();
        }
        self.take_all();
    }

    fn open_wire(&self, stream: &Stream, framing: Framing) -> Answer<Arc<Wire>> {
        let wire = Wire::new(stream, framing).map_err(|cause| format!("Cannot keep the connection open: {cause}"))?;
        let mut wires = lock(&self.wires);
        wires.retain(|wire| wire.strong_count() > 0);
        wires.push(Arc::downgrade(&wire));
        Ok(wire)
    }

    fn route(&self, wire: &Arc<Wire>, reader: BufReader<Stream>, main: &Sender<Value>, process: &Value) {
        wire.route(reader, main, |session, worker_id| {
            let (sender, inspector) = Inspector::new(wire, Some(session));
            self.add(PendingThread { inspector, name: format!("worker {worker_id}"), process: process.clone() });
            sender
        });
    }

    fn add(&self, thread: PendingThread) {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        lock(&self.by_id).insert(id, thread);
        self.new_id_sender.send(id).ok();
    }
}

/// Asks the core to open a connection for a process or worker.
pub fn announce(client: &Client, id: u64) {
    client.tell("startDebugging", json!({"request": "attach", "configuration": {"pendingThread": id}}));
}

/// The thread that a connection was opened for; `None` for the root connection.
pub fn requested_id(opening: &RawRequest) -> Option<u64> {
    opening.arguments["pendingThread"].as_u64()
}
