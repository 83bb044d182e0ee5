//! Processors, memory and what the firmware says about the machine.

use std::collections::{HashMap, HashSet};

use serde_json::json;

use super::{Survey, storage};
use crate::modules::host::root::labelled;

const DMI: &str = "/sys/devices/virtual/dmi/id";

/// Facts that have the name of their file.
const DMI_FILES: &str = "bios_date bios_vendor bios_version board_asset_tag board_name board_serial board_vendor \
    board_version chassis_asset_tag chassis_serial chassis_vendor chassis_version product_name product_serial \
    product_uuid product_version";

/// SMBIOS chassis types, by number.
const FORM_FACTORS: &str = "Unknown|Other|Unknown|Desktop|Low Profile Desktop|Pizza Box|Mini Tower|Tower|Portable|\
    Laptop|Notebook|Hand Held|Docking Station|All In One|Sub Notebook|Space-saving|Lunch Box|Main Server Chassis|\
    Expansion Chassis|Sub Chassis|Bus Expansion Chassis|Peripheral Chassis|RAID Chassis|Rack Mount Chassis|\
    Sealed-case PC|Multi-system|CompactPCI|AdvancedTCA|Blade|Blade Enclosure|Tablet|Convertible|Detachable|\
    IoT Gateway|Embedded PC|Mini PC|Stick PC";

pub(super) fn gather(survey: &mut Survey) {
    processors(survey);
    memory(survey);
    firmware(survey);
    storage::gather(survey);
    let uptime = survey.root.text("/proc/uptime");
    survey.set_if_known("uptime_seconds", uptime.split('.').next().and_then(|seconds| seconds.parse::<u64>().ok()));
}

pub(super) fn load(survey: &mut Survey) {
    let text = survey.root.text("/proc/loadavg");
    if let [one, five, fifteen] = text.split(' ').take(3).flat_map(str::parse).collect::<Vec<f64>>()[..] {
        survey.set("loadavg", json!({"1m": one, "5m": five, "15m": fifteen}));
    }
}

fn processors(survey: &mut Survey) {
    let text = survey.root.text("/proc/cpuinfo");
    let describes = |name| matches!(name, "processor" | "Processor" | "vendor_id" | "Vendor" | "model name" | "cpu");
    survey.set("processor", labelled(&text).filter(|(name, _)| describes(name)).map(|it| it.1).collect::<Vec<_>>());
    survey.set_if_known("flags", values(&text, "flags").next().map(|flags| Vec::from_iter(flags.split_whitespace())));
    let [sockets, cores, threads, total] = topology(&text);
    survey.set("processor_count", sockets);
    survey.set("processor_cores", cores);
    survey.set("processor_threads_per_core", threads);
    survey.set("processor_vcpus", total);
    survey.set("processor_nproc", crate::os::allowed_processors().unwrap_or(total));
}

fn values<'a>(cpuinfo: &'a str, wanted: &'a str) -> impl Iterator<Item = &'a str> {
    labelled(cpuinfo).filter(move |(name, _)| *name == wanted).map(|(_, value)| value)
}

/// Sockets, cores in each, threads in each core, and threads in all. Where sockets are not listed, each thread is one.
fn topology(cpuinfo: &str) -> [usize; 4] {
    let count = |name| values(cpuinfo, name).next().and_then(|it| it.parse::<usize>().ok()).unwrap_or(1).max(1);
    let total = values(cpuinfo, "processor").count();
    let sockets = values(cpuinfo, "physical id").collect::<HashSet<_>>().len();
    let cores = count("cpu cores");
    [if sockets == 0 { total } else { sockets }, cores, ((count("siblings") + cores / 2) / cores).max(1), total]
}

fn memory(survey: &mut Survey) {
    let text = survey.root.text("/proc/meminfo");
    let sizes: HashMap<_, _> = labelled(&text).collect();
    let megabytes = |name| sizes.get(name).and_then(|it| it.split(' ').next()?.parse::<i64>().ok()).unwrap_or(0) / 1024;
    let [total, free, swap, swap_free] = ["MemTotal", "MemFree", "SwapTotal", "SwapFree"].map(megabytes);
    let reclaimable = free + megabytes("Cached") + megabytes("Buffers");
    survey.set("memtotal_mb", total);
    survey.set("memfree_mb", free);
    survey.set("swaptotal_mb", swap);
    survey.set("swapfree_mb", swap_free);
    let memory = json!({
        "real": {"total": total, "used": total - free, "free": free},
        "nocache": {"free": reclaimable, "used": total - reclaimable},
        "swap": {"total": swap, "free": swap_free, "used": swap - swap_free, "cached": megabytes("SwapCached")},
    });
    survey.set("memory_mb", memory);
}

fn firmware(survey: &mut Survey) {
    let root = survey.root;
    for (fact, file) in DMI_FILES.split_whitespace().map(|name| (name, name)).chain([("system_vendor", "sys_vendor")]) {
        survey.set(fact, root.read(&format!("{DMI}/{file}")).unwrap_or_else(|| "NA".into()));
    }
    let chassis = root.number(&format!("{DMI}/chassis_type")).and_then(|number| usize::try_from(number).ok());
    survey.set("form_factor", chassis.map_or("NA", |number| FORM_FACTORS.split('|').nth(number).unwrap_or("Unknown")));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_sockets_cores_and_threads() {
        let thread =
            |n: usize| format!("processor\t: {n}\nphysical id\t: {}\nsiblings\t: 4\ncpu cores\t: 2\n\n", n / 4);
        assert_eq!(topology(&(0..8).map(thread).collect::<String>()), [2, 2, 2, 8]);
        assert_eq!(topology("processor\t: 0\nBogoMIPS\t: 50\n\nprocessor\t: 1\n"), [2, 1, 1, 2]);
    }
}
