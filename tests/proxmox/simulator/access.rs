//! Tokens, tickets and privileges.

use serde_json::json;

use super::Cluster;
use super::http::{Reply, Request, refuse};

pub const USER: &str = "runbook@pve";
pub const TOKEN_ID: &str = "simulated";
pub const TOKEN_SECRET: &str = "5ec4e700-0000-4000-8000-00000000c0de";
pub const PASSWORD: &str = "simulated; pass=word";
const TICKET: &str = "PVE:runbook@pve:00000000::c2ltdWxhdGVk+/==";
const CSRF: &str = "00000000:c2ltdWxhdGVk";

pub fn log_in(request: &Request) -> Reply {
    if (request.need("username")?, request.need("password")?) != (USER, PASSWORD) {
        return refuse(401, "authentication failure");
    }
    Ok(json!({"username": USER, "ticket": TICKET, "CSRFPreventionToken": CSRF}))
}

pub fn authenticate(request: &Request) -> Reply<()> {
    let header = |name| request.headers.get(name).map(String::as_str);
    match (header("cookie"), header("authorization")) {
        (Some(cookie), _) if !super::http::decode(cookie).contains(TICKET) => refuse(401, "Authentication failed!"),
        (Some(_), _) if request.method != "GET" && header("csrfpreventiontoken") != Some(CSRF) => {
            refuse(401, "Permission denied - invalid csrf token")
        }
        (Some(_), _) => Ok(()),
        (None, Some(token)) if token == format!("PVEAPIToken={USER}!{TOKEN_ID}={TOKEN_SECRET}") => Ok(()),
        (None, Some(_)) => refuse(401, "Authentication failed!"),
        (None, None) => refuse(401, "No ticket"),
    }
}

impl Cluster {
    pub fn authorize(&self, segments: &[&str], method: &str) -> Reply<()> {
        let (path, privilege) = match segments {
            ["nodes", _, "qemu"] if method == "POST" => ("/vms".into(), "VM.Allocate"),
            ["nodes", _, "qemu", id, tail @ ..] => {
                let privilege = match (method, tail) {
                    (_, ["agent", ..]) if self.is_version_8 => "VM.Monitor",
                    (_, ["agent", ..]) => "VM.GuestAgent.Audit",
                    ("GET", _) => "VM.Audit",
                    (_, ["clone"]) => "VM.Clone",
                    (_, ["status", _]) => "VM.PowerMgmt",
                    (_, [] | ["template"]) => "VM.Allocate",
                    _ => "VM.Config.Options",
                };
                (format!("/vms/{id}"), privilege)
            }
            ["nodes", _, "storage", name, ..] if method != "GET" => {
                (format!("/storage/{name}"), "Datastore.AllocateTemplate")
            }
            _ => return Ok(()),
        };
        if self.denied.contains(&privilege) {
            return refuse(403, format!("Permission check failed ({path}, {privilege})"));
        }
        Ok(())
    }
}
