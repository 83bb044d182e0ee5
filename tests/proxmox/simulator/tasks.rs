//! Tasks. Each does its work when its time is up, and holds its VM's file lock until then.

use std::time::Instant;

use serde_json::{Value as Json, json};

use super::Cluster;
use super::http::{Reply, Request, fail, invalid};

type Work = Box<dyn FnOnce(&mut Cluster) -> Reply<()> + Send>;

pub struct Task {
    upid: String,
    due: Instant,
    vm: Option<u64>,
    /// The storage that a clone is writing to.
    pub storage: Option<String>,
    work: Option<Work>,
    warnings: Vec<String>,
    error: Option<String>,
}

impl Task {
    pub fn is_running(&self) -> bool {
        self.work.is_some()
    }

    pub fn warn(&mut self, warning: &str) {
        self.warnings.push(format!("WARN: {warning}"));
    }

    fn ending(&self) -> String {
        let success = if self.warnings.is_empty() { "OK".into() } else { format!("WARNINGS: {}", self.warnings.len()) };
        self.error.clone().unwrap_or(success)
    }

    pub fn status(&self) -> Json {
        if self.is_running() {
            return json!({"upid": self.upid, "status": "running"});
        }
        json!({"upid": self.upid, "status": "stopped", "exitstatus": self.ending()})
    }

    pub fn log(&self) -> Json {
        let last = format!("TASK {}{}", if self.error.is_some() { "ERROR: " } else { "" }, self.ending());
        let lines = self.warnings.iter().cloned().chain([if self.is_running() { "no content".into() } else { last }]);
        lines.zip(1..).map(|(line, number)| json!({"n": number, "t": line})).collect()
    }
}

impl Cluster {
    pub fn task(
        &mut self,
        node: &str,
        kind: &str,
        vm: Option<u64>,
        work: impl FnOnce(&mut Cluster) -> Reply<()> + Send + 'static,
    ) -> Reply {
        let (number, id) = (self.tasks.len(), vm.map(|id| id.to_string()).unwrap_or_default());
        let upid = format!("UPID:{node}:{number:08X}:1{number:08X}:6B000000:{kind}:{id}:runbook@pve!simulated:");
        let (due, work) = (Instant::now() + self.task_time, Some(Box::new(work) as Work));
        self.tasks.push(Task { upid: upid.clone(), due, vm, storage: None, work, warnings: Vec::new(), error: None });
        Ok(upid.into())
    }

    pub fn vm_task(
        &mut self,
        id: u64,
        kind: &str,
        request: &Request,
        work: fn(&mut Cluster, u64, &Request) -> Reply<()>,
    ) -> Reply {
        self.check_free(id)?;
        let (node, request) = (self.vm(id).node.clone(), request.clone());
        self.task(&node, kind, Some(id), move |cluster| work(cluster, id, &request))
    }

    pub fn check_free(&self, id: u64) -> Reply<()> {
        if let Some(lock) = self.vms[&id].config.get("lock") {
            return fail(format!("VM is locked ({lock})"));
        }
        if self.tasks.iter().any(|task| task.is_running() && task.vm == Some(id)) {
            return fail(format!("can't lock file '/var/lock/qemu-server/lock-{id}.conf' - got timeout"));
        }
        Ok(())
    }

    pub fn latest_task(&mut self) -> &mut Task {
        self.tasks.last_mut().unwrap()
    }

    pub fn find_task(&self, node: &str, upid: &str) -> Reply<&Task> {
        let found = self.tasks.iter().find(|task| task.upid == upid && upid.split(':').nth(1) == Some(node));
        found.map_or_else(|| invalid("upid", "no such task"), Ok)
    }

    pub fn advance(&mut self) {
        while let Some(at) = self.tasks.iter().position(|task| task.is_running() && task.due <= Instant::now()) {
            let work = self.tasks[at].work.take().unwrap();
            self.tasks[at].error = work(self).err().map(|refusal| refusal.message);
        }
    }
}
