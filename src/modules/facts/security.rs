//! The host's security modules, the task's capabilities, and the SSH host keys.

use serde_json::json;

use super::Survey;
use crate::modules::host;
use crate::modules::host::root::labelled;

/// By bit, without the `cap_` that each begins with.
const CAPABILITIES: &str = "chown dac_override dac_read_search fowner fsetid kill setgid setuid setpcap \
    linux_immutable net_bind_service net_broadcast net_admin net_raw ipc_lock ipc_owner sys_module sys_rawio \
    sys_chroot sys_ptrace sys_pacct sys_admin sys_boot sys_nice sys_resource sys_time sys_tty_config mknod lease \
    audit_write audit_control setfcap mac_override mac_admin syslog wake_alarm block_suspend audit_read perfmon bpf \
    checkpoint_restore";

pub(super) fn selinux(survey: &mut Survey) {
    let root = survey.root;
    let mut selinux = json!({"status": "disabled"});
    if host::selinux::is_enabled() {
        let config = root.assignments("/etc/selinux/config");
        let configured = |name| config.get(name).map_or("unknown", String::as_str);
        selinux = json!({
            "status": "enabled",
            "policyvers": root.number("/sys/fs/selinux/policyvers"),
            "config_mode": configured("SELINUX"),
            "mode": if root.number("/sys/fs/selinux/enforce") == Some(1) { "enforcing" } else { "permissive" },
            "type": configured("SELINUXTYPE"),
        });
    }
    survey.set("selinux", selinux);
    // Playbooks read this as "SELinux can be managed here".
    survey.set("selinux_python_present", true);
}

pub(super) fn apparmor(survey: &mut Survey) {
    let status = if survey.root.has("/sys/kernel/security/apparmor") { "enabled" } else { "disabled" };
    survey.set("apparmor", json!({"status": status}));
}

pub(super) fn fips(survey: &mut Survey) {
    survey.set("fips", survey.root.number("/proc/sys/crypto/fips_enabled") == Some(1));
}

/// The capabilities are listed only when some are missing.
pub(super) fn capabilities(survey: &mut Survey) {
    let status = survey.root.text("/proc/self/status");
    let held =
        labelled(&status).find(|(name, _)| *name == "CapEff").and_then(|(_, bits)| u64::from_str_radix(bits, 16).ok());
    let (held, last) = (held.unwrap_or(0), survey.root.number("/proc/sys/kernel/cap_last_cap").unwrap_or(0));
    let limited = i64::from(held.trailing_ones()) <= last;
    let names = CAPABILITIES.split_whitespace().enumerate().filter(|(bit, _)| limited && held >> bit & 1 == 1);
    survey.set("system_capabilities", names.map(|(_, name)| format!("cap_{name}")).collect::<Vec<_>>());
    survey.set("system_capabilities_enforced", if limited { "True" } else { "False" });
}

pub(super) fn host_keys(survey: &mut Survey) {
    for algorithm in ["dsa", "rsa", "ecdsa", "ed25519"] {
        let line = survey.root.text(&format!("/etc/ssh/ssh_host_{algorithm}_key.pub"));
        if let [kind, key, ..] = line.split_whitespace().collect::<Vec<_>>()[..] {
            survey.set(&format!("ssh_host_key_{algorithm}_public"), key);
            survey.set(&format!("ssh_host_key_{algorithm}_public_keytype"), kind);
        }
    }
}
