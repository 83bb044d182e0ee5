//! Whether the host is a container or a virtual machine, or runs some.

use std::collections::{BTreeSet, HashMap};

use super::Survey;
use crate::modules::host::root::Root;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Guest,
    Host,
}

enum Sign {
    Exists,
    Contains(&'static str),
    /// The file starts with one of these, separated by `|`.
    StartsWith(&'static str),
    /// A kernel module of this name is loaded.
    Module(&'static str),
}

const PRODUCT: &str = "/sys/devices/virtual/dmi/id/product_name";
const VENDOR: &str = "/sys/devices/virtual/dmi/id/sys_vendor";
const BIOS: &str = "/sys/devices/virtual/dmi/id/bios_vendor";

/// The first that applies gives the type and the role, so a container comes before the machine that it runs on.
const CONTAINER_SIGNS: &[(&str, Sign, &str, Role)] = &[
    ("/proc/1/cgroup", Sign::Contains("/docker/"), "docker", Role::Guest),
    ("/proc/1/cgroup", Sign::Contains("/docker-"), "docker", Role::Guest),
    ("/proc/1/cgroup", Sign::Contains("/lxc/"), "lxc", Role::Guest),
    ("/proc/1/cgroup", Sign::Contains("/machine.slice/machine-lxc"), "lxc", Role::Guest),
    ("/proc/1/cgroup", Sign::Contains("/system.slice/containerd.service"), "containerd", Role::Guest),
    ("/proc/1/environ", Sign::Contains("container=lxc"), "lxc", Role::Guest),
    ("/proc/1/environ", Sign::Contains("container=podman"), "podman", Role::Guest),
    ("/proc/1/environ", Sign::Contains("\0container="), "container", Role::Guest),
    ("/proc/1/environ", Sign::StartsWith("container="), "container", Role::Guest),
    ("/proc/bc", Sign::Exists, "openvz", Role::Host),
];

const MACHINE_SIGNS: &[(&str, Sign, &str, Role)] = &[
    ("/proc/xen/capabilities", Sign::Contains("control_d"), "xen", Role::Host),
    ("/proc/xen", Sign::Exists, "xen", Role::Guest),
    (PRODUCT, Sign::StartsWith("KVM|Bochs|AHV|CloudStack KVM"), "kvm", Role::Guest),
    (VENDOR, Sign::StartsWith("oVirt"), "oVirt", Role::Guest),
    ("/sys/devices/virtual/dmi/id/product_family", Sign::StartsWith("RHV"), "RHV", Role::Guest),
    (PRODUCT, Sign::StartsWith("RHEV Hypervisor"), "RHEV", Role::Guest),
    (PRODUCT, Sign::StartsWith("VMware"), "VMware", Role::Guest),
    (PRODUCT, Sign::StartsWith("OpenStack"), "openstack", Role::Guest),
    (PRODUCT, Sign::StartsWith("BHYVE"), "bhyve", Role::Guest),
    (BIOS, Sign::StartsWith("Xen"), "xen", Role::Guest),
    (BIOS, Sign::StartsWith("innotek"), "virtualbox", Role::Guest),
    (BIOS, Sign::StartsWith("Amazon EC2|DigitalOcean|Hetzner|Linode"), "kvm", Role::Guest),
    (VENDOR, Sign::StartsWith("QEMU|Amazon EC2|DigitalOcean|Google|Scaleway|Nutanix"), "kvm", Role::Guest),
    (VENDOR, Sign::StartsWith("KubeVirt"), "KubeVirt", Role::Guest),
    (VENDOR, Sign::StartsWith("Microsoft Corporation"), "VirtualPC", Role::Guest),
    (VENDOR, Sign::StartsWith("Parallels"), "parallels", Role::Guest),
    (VENDOR, Sign::StartsWith("OpenStack"), "openstack", Role::Guest),
    ("/proc/cpuinfo", Sign::Contains("QEMU Virtual CPU"), "kvm", Role::Guest),
    ("/proc/cpuinfo", Sign::Contains("User Mode Linux"), "uml", Role::Guest),
    ("/proc/modules", Sign::Module("kvm"), "kvm", Role::Host),
    ("/proc/modules", Sign::Module("vboxdrv"), "virtualbox", Role::Host),
    ("/proc/modules", Sign::Module("virtio"), "kvm", Role::Guest),
    ("/dev/kvm", Sign::Exists, "kvm", Role::Host),
];

fn applying(root: &Root, signs: &[(&str, Sign, &str, Role)]) -> Vec<(String, Role)> {
    let mut texts = HashMap::new();
    let mut applies = |path: &str, sign: &Sign| {
        let text = texts.entry(path.to_string());
        let text = || &*text.or_insert_with(|| root.text(path));
        match sign {
            Sign::Exists => root.has(path),
            Sign::Contains(part) => text().contains(part),
            Sign::StartsWith(starts) => {
                let text = text();
                starts.split('|').any(|start| text.starts_with(start))
            }
            Sign::Module(name) => text().lines().any(|line| line.split(' ').next() == Some(name)),
        }
    };
    signs.iter().filter(|(path, sign, ..)| applies(path, sign)).map(|&(_, _, name, role)| (name.into(), role)).collect()
}

fn detect(root: &Root) -> Vec<(String, Role)> {
    let mut found = applying(root, CONTAINER_SIGNS);
    let is_openvz_guest = root.has("/proc/vz") && !root.has("/proc/bc") && !root.has("/proc/lve");
    let others = [
        is_openvz_guest.then(|| "openvz".into()),
        root.read("/run/systemd/container"),
        root.has("/.dockerenv").then(|| "docker".into()),
    ];
    found.extend(others.into_iter().flatten().map(|name| (name, Role::Guest)));
    if found.iter().any(|(_, role)| *role == Role::Guest) {
        found.push(("container".into(), Role::Guest));
    }
    found.extend(applying(root, MACHINE_SIGNS));
    found
}

pub(super) fn gather(survey: &mut Survey) {
    let found = detect(survey.root);
    let word = |role| if role == Role::Guest { "guest" } else { "host" };
    survey.set("virtualization_type", found.first().map_or("NA", |(name, _)| name));
    survey.set("virtualization_role", found.first().map_or("NA", |(_, role)| word(*role)));
    for role in [Role::Guest, Role::Host] {
        let names: BTreeSet<_> = found.iter().filter(|it| it.1 == role).map(|(name, _)| name.as_str()).collect();
        survey.set(&format!("virtualization_tech_{}", word(role)), Vec::from_iter(names));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_container_comes_before_its_machine() {
        let cases: [(&[_], &[&str]); 4] = [
            (&[], &[]),
            (&[(VENDOR, "QEMU\n")], &["kvm"]),
            (&[(VENDOR, "QEMU\n"), ("/.dockerenv", "")], &["docker", "container", "kvm"]),
            (&[("/proc/modules", "kvm_intel 1 0\nvboxdrv 2 0")], &["virtualbox"]),
        ];
        for (files, expected) in cases {
            let (root, _folder) = Root::with_files(files);
            assert_eq!(detect(&root).iter().map(|(name, _)| name).collect::<Vec<_>>(), expected);
        }
    }
}
