//! Mounts, block devices and volumes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Instant;

use serde_json::{Value as Json, json};

use super::{Survey, known};
use crate::modules::framework::Context;
use crate::modules::host::root::Root;
use crate::wire::Fields;

pub(super) fn gather(survey: &mut Survey) {
    let links = Links::read(survey.root);
    let devices =
        survey.root.list("/sys/block").into_iter().map(|name| (name.clone(), disk(survey.root, &links, &name)));
    survey.set("devices", devices.collect::<Fields>());
    survey.set("mounts", mounts(survey, &links));
    survey.set("device_links", json!(links.0));
    survey.set("lvm", volumes(survey.context).unwrap_or_else(|| "N/A".into()));
}

/// For each kind of link, each device's other names.
struct Links(BTreeMap<&'static str, BTreeMap<String, Vec<String>>>);

impl Links {
    fn read(root: &Root) -> Links {
        let mut links = BTreeMap::from(["ids", "labels", "masters", "uuids"].map(|kind| (kind, BTreeMap::new())));
        let mut add =
            |kind, device, name| links.entry(kind).or_default().entry(device).or_insert_with(Vec::new).push(name);
        for (kind, folder) in [("ids", "by-id"), ("labels", "by-label"), ("uuids", "by-uuid")] {
            for name in root.list(&format!("/dev/disk/{folder}")) {
                if let Some(device) = root.link_name(&format!("/dev/disk/{folder}/{name}")) {
                    add(kind, device, name);
                }
            }
        }
        for master in root.list("/sys/block") {
            root.list(&format!("/sys/block/{master}/slaves"))
                .into_iter()
                .for_each(|it| add("masters", it, master.clone()));
        }
        Links(links)
    }

    fn names(&self, kind: &str, device: &str) -> &[String] {
        self.0.get(kind).and_then(|devices| devices.get(device)).map_or(&[], Vec::as_slice)
    }

    fn of(&self, device: &str) -> Fields {
        self.0.keys().map(|kind| (kind.to_string(), self.names(kind, device).into())).collect()
    }
}

fn disk(root: &Root, links: &Links, name: &str) -> Json {
    let folder = format!("/sys/block/{name}");
    let entries = root.list(&folder);
    let has_device = entries.iter().any(|entry| entry == "device");
    let read = |file: &str| root.read(&format!("{folder}/{file}"));
    let device = |file: &str| has_device.then(|| read(&format!("device/{file}"))).flatten();
    let sector_size = root.number(&format!("{folder}/queue/logical_block_size")).unwrap_or(512).max(1);
    let partitions = entries.iter().filter(|entry| entry.starts_with(name)).map(|part| {
        let mut facts = extent(root, links, &format!("{folder}/{part}"), part, 512);
        facts["start"] = read(&format!("{part}/start")).into();
        facts["uuid"] = links.names("uuids", part).first().cloned().into();
        (part.clone(), facts)
    });
    let scheduler = read("queue/scheduler").and_then(|all| Some(all.split_once('[')?.1.split_once(']')?.0.to_string()));
    let discards = read("queue/discard_max_hw_bytes").as_deref() != Some("0");
    let mut facts = extent(root, links, &folder, name, sector_size);
    for file in ["vendor", "model", "sas_address", "sas_device_handle"] {
        facts[file] = device(file).into();
    }
    facts["sectorsize"] = sector_size.to_string().into();
    facts["partitions"] = partitions.collect::<Fields>().into();
    facts["removable"] = read("removable").into();
    facts["rotational"] = read("queue/rotational").into();
    facts["support_discard"] = if discards { read("queue/discard_granularity").into() } else { "0".into() };
    facts["scheduler_mode"] = scheduler.unwrap_or_default().into();
    (facts["virtual"], facts["host"]) = (1.into(), "".into());
    let wwn = links.names("ids", name).iter().find_map(|id| id.strip_prefix("wwn-"));
    for (name, value) in known([("serial", device("serial").map(Json::from)), ("wwn", wwn.map(Json::from))]) {
        facts[name] = value;
    }
    facts
}

/// What disks and partitions have in common.
fn extent(root: &Root, links: &Links, folder: &str, name: &str, sector_size: i64) -> Json {
    let bytes = root.number(&format!("{folder}/size")).unwrap_or(0) * 512;
    let holder = |holder: String| root.read(&format!("/sys/block/{holder}/dm/name")).unwrap_or(holder);
    json!({
        "links": links.of(name),
        "holders": root.list(&format!("{folder}/holders")).into_iter().map(holder).collect::<Vec<_>>(),
        "sectors": bytes / sector_size,
        "sectorsize": sector_size,
        "size": human_size(bytes),
    })
}

fn human_size(bytes: i64) -> String {
    let power = bytes.max(1).ilog2() / 10;
    let unit = ["Bytes", "KB", "MB", "GB", "TB", "PB", "EB"][power as usize];
    format!("{:.2} {unit}", bytes as f64 / 1024f64.powi(power as i32))
}

#[derive(Debug, PartialEq)]
struct Mount {
    path: String,
    device: String,
    kind: String,
    options: String,
}

/// Those that have a device or a server behind them. Of several at one path, only the last can be seen.
fn parse_mounts(mountinfo: &str) -> Vec<Mount> {
    let unescape = |text: &str| {
        [("\\040", " "), ("\\011", "\t"), ("\\012", "\n"), ("\\134", "\\")]
            .iter()
            .fold(text.to_string(), |text, (a, b)| text.replace(a, b))
    };
    let parse = |line: &str| {
        let (own, shared) = line.split_once(" - ")?;
        let [_, _, _, source_folder, path, options, ..] = own.split(' ').collect::<Vec<_>>()[..] else { return None };
        let [kind, device, more] = shared.split(' ').collect::<Vec<_>>()[..] else { return None };
        let more = more.split(',').filter(|option| !matches!(*option, "ro" | "rw"));
        let options: Vec<_> =
            [options].into_iter().chain(more).chain((source_folder != "/").then_some("bind")).collect();
        Some(Mount { path: unescape(path), device: unescape(device), kind: kind.into(), options: options.join(",") })
    };
    let is_backed = |mount: &Mount| mount.device.starts_with(['/', '\\']) || mount.device.contains(":/");
    let mut seen = std::collections::HashSet::new();
    let mut mounts: Vec<_> = mountinfo.lines().rev().filter_map(parse).filter(is_backed).collect();
    mounts.retain(|mount| seen.insert(mount.path.clone()));
    mounts.reverse();
    mounts
}

fn mounts(survey: &Survey, links: &Links) -> Vec<Json> {
    let deadline = Instant::now().checked_add(survey.timeout);
    let describe = |mount: Mount| {
        let device = Path::new(&mount.device);
        let is_local = device.starts_with("/dev") && !mount.kind.starts_with("fuse");
        let kernel_name = is_local.then(|| device.canonicalize().ok()).flatten().unwrap_or_default();
        let uuid = links.names("uuids", &kernel_name.file_name().unwrap_or_default().to_string_lossy()).first();
        let mut facts = json!({
            "mount": mount.path, "device": mount.device, "fstype": mount.kind, "options": mount.options,
            "dump": 0, "passno": 0, "uuid": uuid.map_or("N/A", String::as_str),
        });
        let path = PathBuf::from(&mount.path);
        match if is_local { Some(usage(&path)) } else { usage_by(deadline, path) } {
            Some(usage) => usage.into_iter().for_each(|(name, size)| facts[name] = size.into()),
            None => {
                survey.context.warn(format!("Timeout exceeded when getting mount info for {}", mount.path));
                facts["note"] = "Could not get extra information due to timeout".into();
            }
        }
        facts
    };
    parse_mounts(&survey.root.text("/proc/self/mountinfo")).into_iter().map(describe).collect()
}

/// A server that has gone away never answers, so the asking is left to a thread that can be abandoned.
fn usage_by(deadline: Option<Instant>, path: PathBuf) -> Option<Vec<(&'static str, u64)>> {
    const LEAST_WAIT: std::time::Duration = std::time::Duration::from_millis(200);
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(usage(&path))).ok()?;
    match deadline {
        Some(deadline) => {
            receiver.recv_timeout(deadline.saturating_duration_since(Instant::now()).max(LEAST_WAIT)).ok()
        }
        None => receiver.recv().ok(),
    }
}

fn usage(path: &Path) -> Vec<(&'static str, u64)> {
    let Ok(found) = rustix::fs::statvfs(path) else { return Vec::new() };
    vec![
        ("size_total", found.f_frsize.saturating_mul(found.f_blocks)),
        ("size_available", found.f_frsize.saturating_mul(found.f_bavail)),
        ("block_size", found.f_bsize),
        ("block_total", found.f_blocks),
        ("block_available", found.f_bavail),
        ("block_used", found.f_blocks.saturating_sub(found.f_bavail)),
        ("inode_total", found.f_files),
        ("inode_available", found.f_favail),
        ("inode_used", found.f_files.saturating_sub(found.f_favail)),
    ]
}

/// LVM's metadata is on the disks, so only its own tools can tell, and only to root.
fn volumes(context: &Context) -> Option<Json> {
    let report = |tool, columns: &str, names: &[&str]| -> Option<Fields> {
        let options = ["--noheadings", "--nosuffix", "--units", "g", "--separator", ",", "-o", columns];
        let output = context.tool(tool).ok()?.args(options).run().ok()?;
        let row = |line: &str| {
            let mut cells = line.trim().split(',');
            let key = cells.next()?.to_string();
            Some((key, names.iter().zip(cells).map(|(name, cell)| (name.to_string(), Json::from(cell))).collect()))
        };
        Some(output.stdout.lines().filter_map(row).collect())
    };
    rustix::process::getuid().is_root().then_some(())?;
    let mut groups =
        report("vgs", "vg_name,vg_size,vg_free,lv_count,pv_count", &["size_g", "free_g", "num_lvs", "num_pvs"])?;
    let logical = report("lvs", "lv_name,lv_size,vg_name", &["size_g", "vg"])?;
    for (name, group) in &mut groups {
        let own = logical.iter().filter(|(_, volume)| volume["vg"] == **name);
        group["lvs"] = own.map(|(name, volume)| (name.clone(), json!({"size_g": volume["size_g"]}))).collect();
    }
    let physical = report("pvs", "pv_name,pv_size,pv_free,vg_name", &["size_g", "free_g", "vg"])?;
    Some(json!({"lvs": logical, "vgs": groups, "pvs": physical}))
}

pub(super) fn fibre_channel(survey: &mut Survey) {
    let root = survey.root;
    let ports = root
        .list("/sys/class/fc_host")
        .into_iter()
        .filter_map(|it| root.read(&format!("/sys/class/fc_host/{it}/port_name")));
    survey.set("fibre_channel_wwn", ports.map(|name| name.trim_start_matches("0x").to_string()).collect::<Vec<_>>());
}

pub(super) fn iscsi(survey: &mut Survey) {
    survey.set(
        "iscsi_iqn",
        survey.root.assignments("/etc/iscsi/initiatorname.iscsi").remove("InitiatorName").unwrap_or_default(),
    );
}

pub(super) fn nvme(survey: &mut Survey) {
    survey.set(
        "hostnqn",
        survey.root.text("/etc/nvme/hostnqn").lines().find(|line| line.starts_with("nqn.")).unwrap_or_default(),
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_the_mounts_that_have_storage_behind_them() {
        let mountinfo = "\
            22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw,discard\n\
            23 22 0:5 / /proc rw - proc proc rw\n\
            24 22 8:1 /srv /my\\040data ro - ext4 /dev/sda1 rw\n";
        let found: Vec<_> =
            parse_mounts(mountinfo).into_iter().map(|it| format!("{} {}", it.path, it.options)).collect();
        assert_eq!(found, ["/ rw,relatime,discard", "/my data ro,bind"]);
    }

    #[test]
    fn describes_a_disk_and_its_partitions() {
        let files = [
            ("/sys/block/sda/size", "41943040"),
            ("/sys/block/sda/queue/scheduler", "none [mq-deadline]"),
            ("/sys/block/sda/sda1/size", "2048"),
        ];
        let (root, _folder) = Root::with_files(&files);
        let disk = disk(&root, &Links::read(&root), "sda");
        let found = [&disk["size"], &disk["scheduler_mode"], &disk["partitions"]["sda1"]["size"]];
        assert_eq!(found, ["20.00 GB", "mq-deadline", "1.00 MB"]);
    }
}
