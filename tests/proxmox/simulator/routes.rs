//! From a request to its handler, by way of the log and the injected faults.

use std::io::Write;

use serde_json::{Value as Json, json};

use super::Cluster;
use super::access::{authenticate, log_in};
use super::http::{Answer, Reply, Request, fail, refuse};

pub struct Fault {
    /// Part of `METHOD /path`.
    pub request: &'static str,
    pub times: usize,
    pub effect: Effect,
}

#[derive(Clone, Copy)]
pub enum Effect {
    Refuse(u16, &'static str),
    HangUp,
    /// The task does nothing, and ends with this error.
    FailTask(&'static str),
    /// The task succeeds with this warning.
    Warn(&'static str),
    /// Someone else changes the cluster just before the request.
    Meddle(fn(&mut Cluster)),
}

impl Cluster {
    pub fn answer(&mut self, request: &Request) -> Answer {
        self.advance();
        if self.is_stalled() {
            return Answer::Silence;
        }
        log(request);
        self.requests.push(request.clone());
        let fault = self.faults.iter_mut().find(|fault| fault.times > 0 && request.line().contains(fault.request));
        let effect = fault.map(|fault| {
            fault.times -= 1;
            fault.effect
        });
        let reply = match effect {
            None => self.route(request),
            Some(Effect::HangUp) => return Answer::HangUp,
            Some(Effect::Refuse(status, message)) => refuse(status, message),
            Some(Effect::FailTask(message)) => self.task(&request.segments[1], "failing", None, move |_| fail(message)),
            Some(Effect::Warn(warning)) => self.route(request).inspect(|_| self.latest_task().warn(warning)),
            Some(Effect::Meddle(meddle)) => {
                meddle(self);
                self.route(request)
            }
        };
        let reply = reply.map(|data| if self.quotes_numbers { quoted(data) } else { data });
        if self.is_stalled() { Answer::Silence } else { Answer::Reply(reply) }
    }

    pub fn is_stalled(&self) -> bool {
        self.stalls_after.is_some_and(|limit| self.writes() >= limit)
    }

    fn route(&mut self, request: &Request) -> Reply {
        let (method, segments) = (&*request.method, request.segments.iter().map(|it| &**it).collect::<Vec<_>>());
        if let Some(flaw) = request.flaw {
            return refuse(501, flaw);
        } else if request.line() == "POST /access/ticket" {
            return log_in(request);
        }
        authenticate(request)?;
        self.authorize(&segments, method)?;
        match (method, &segments[..]) {
            ("GET", ["version"]) => Ok(json!({"version": if self.is_version_8 { "8.4.0" } else { "9.1.0" }})),
            ("GET", ["cluster", "resources"]) => Ok(self.resources()),
            ("GET", ["cluster", "nextid"]) => self.next_id(request),
            ("GET", ["nodes"] | ["cluster", "status"]) => Ok(self.nodes()),
            ("GET", ["storage"]) => Ok(self.storages.iter().map(|(name, it)| it.definition(name)).collect()),
            (_, ["nodes", node, tail @ ..]) => self.check_node(node).and_then(|()| self.on_node(node, tail, request)),
            _ => unknown(request),
        }
    }

    fn on_node(&mut self, node: &str, segments: &[&str], request: &Request) -> Reply {
        match (&*request.method, segments) {
            ("GET", ["qemu"]) => Ok(self.vms_on(node)),
            ("POST", ["qemu"]) => self.create(node, request),
            (_, ["qemu", id, tail @ ..]) => {
                match id.parse().ok().filter(|id| self.vms.get(id).is_some_and(|vm| vm.node == node)) {
                    Some(id) => self.on_vm(id, tail, request),
                    None => fail(format!("Configuration file 'nodes/{node}/qemu-server/{id}.conf' does not exist")),
                }
            }
            ("GET", ["lxc", "300", tail @ ..]) => container(tail).map_or_else(|| unknown(request), Ok),
            ("GET", ["tasks", upid, "status"]) => Ok(self.find_task(node, upid)?.status()),
            ("GET", ["tasks", upid, "log"]) => Ok(self.find_task(node, upid)?.log()),
            ("GET", ["storage", name, "content"]) => self.content(node, name, request),
            ("POST", ["storage", name, "download-url" | "upload"]) => self.receive(node, name, request),
            ("DELETE", ["storage", name, "content", volume @ ..]) => self.remove_file(node, name, volume.join("/")),
            _ => unknown(request),
        }
    }

    fn on_vm(&mut self, id: u64, segments: &[&str], request: &Request) -> Reply {
        match (&*request.method, segments) {
            ("GET", ["config"]) => Ok(self.vm(id).shown(request.get("current") != Some("1"))),
            ("GET", ["pending"]) => Ok(self.vm(id).shown_with_pending()),
            ("GET", ["status", "current"]) => Ok(self.vm(id).summary(id)),
            ("GET", ["snapshot"]) => Ok(json!([{"name": "current"}])),
            ("GET", ["agent", "network-get-interfaces"]) => self.interfaces(id),
            ("PUT", ["config"]) => self.check_free(id).and_then(|()| self.update(id, request)).map(|()| Json::Null),
            ("POST", ["config"]) => self.vm_task(id, "qmconfig", request, Cluster::update),
            ("PUT", ["resize"]) => self.vm_task(id, "resize", request, Cluster::resize),
            ("POST", ["move_disk"]) => self.vm_task(id, "qmmove", request, Cluster::move_disk),
            ("POST", ["migrate"]) => self.vm_task(id, "qmigrate", request, Cluster::migrate),
            ("POST", ["template"]) => self.vm_task(id, "qmtemplate", request, Cluster::make_template),
            ("POST", ["status", "start"]) => self.vm_task(id, "qmstart", request, Cluster::start),
            ("POST", ["status", "stop" | "shutdown"]) => self.vm_task(id, "qmstop", request, Cluster::stop),
            ("POST", ["status", "reboot"]) => self.vm_task(id, "qmreboot", request, Cluster::reboot),
            ("POST", ["clone"]) => self.clone_vm(id, request),
            ("DELETE", []) => self.vm_task(id, "qmdestroy", request, Cluster::destroy),
            _ => unknown(request),
        }
    }
}

fn container(segments: &[&str]) -> Option<Json> {
    Some(match segments {
        ["config"] => json!({"hostname": "dns", "net0": "name=eth0,bridge=vmbr0,hwaddr=BC:24:11:FF:00:02,ip=dhcp"}),
        ["status", "current"] => json!({"status": "running"}),
        ["snapshot"] => json!([{"name": "before-upgrade"}, {"name": "current"}]),
        ["interfaces"] => json!([{"name": "eth0", "hwaddr": "bc:24:11:ff:00:02", "inet": "198.51.100.53/24"}]),
        _ => return None,
    })
}

fn unknown(request: &Request) -> Reply {
    refuse(501, format!("Method '{}' not implemented", request.line()))
}

fn quoted(value: Json) -> Json {
    match value {
        Json::Number(number) => number.to_string().into(),
        Json::Array(items) => items.into_iter().map(quoted).collect(),
        Json::Object(fields) => Json::Object(fields.into_iter().map(|(key, value)| (key, quoted(value))).collect()),
        other => other,
    }
}

fn log(request: &Request) {
    if let Some(path) = std::env::var_os("PROXMOX_SIMULATOR_LOG") {
        let entry = json!({"method": request.method, "path": request.segments, "parameters": request.parameters});
        let mut file = std::fs::File::options().create(true).append(true).open(path).unwrap();
        file.write_all(format!("{entry}\n").as_bytes()).unwrap();
    }
}
