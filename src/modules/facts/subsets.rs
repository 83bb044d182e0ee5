//! The groups of facts, and which of them `gather_subset` asks for.

use super::{
    Survey, distribution, hardware, local, macos, managers, network, platform, security, session, storage,
    virtualization,
};
use crate::modules::framework::{Failure, Result};

pub(super) type Gather = fn(&mut Survey);

struct Subset {
    name: &'static str,
    gather: Gather,
    /// Part of `min`, which is gathered unless it is left out by name.
    minimal: bool,
    /// Facts whose names also ask for the group, separated by spaces.
    facts: &'static str,
    brings: &'static [&'static str],
}

const fn minimal(name: &'static str, gather: Gather) -> Subset {
    Subset { name, gather, minimal: true, facts: "", brings: &[] }
}

const fn optional(name: &'static str, gather: Gather) -> Subset {
    Subset { minimal: false, ..minimal(name, gather) }
}

static SUBSETS: &[Subset] = &[
    Subset {
        facts: "architecture kernel kernel_version machine machine_id python_version system",
        ..minimal("platform", platform::identity)
    },
    Subset {
        facts: "distribution_major_version distribution_release distribution_version os_family",
        ..minimal("distribution", distribution::gather)
    },
    minimal("lsb", distribution::lsb),
    minimal("selinux", security::selinux),
    minimal("apparmor", security::apparmor),
    minimal("fips", security::fips),
    Subset { facts: "system_capabilities system_capabilities_enforced", ..minimal("caps", security::capabilities) },
    Subset {
        facts: "ssh_host_key_dsa_public ssh_host_key_ecdsa_public ssh_host_key_ed25519_public ssh_host_key_rsa_public \
                ssh_host_pub_keys",
        ..minimal("ssh_pub_keys", security::host_keys)
    },
    minimal("python", platform::python),
    minimal("cmdline", platform::kernel_arguments),
    Subset { brings: &["distribution"], ..minimal("pkg_mgr", managers::gather_packages) },
    Subset { brings: &["distribution", "platform"], ..minimal("service_mgr", managers::gather_services) },
    minimal("date_time", session::date_time),
    minimal("env", session::environment),
    Subset {
        facts: "effective_group_ids effective_user_id real_user_id user_dir user_gecos user_gid user_id user_shell user_uid",
        ..minimal("user", session::user)
    },
    minimal("dns", network::resolver),
    minimal("local", local::gather),
    Subset { facts: "is_chroot", ..optional("chroot", session::chroot) },
    optional("loadavg", hardware::load),
    optional("systemd", managers::systemd),
    Subset {
        facts: "virtualization_role virtualization_tech_guest virtualization_tech_host virtualization_type",
        ..optional("virtual", virtualization::gather)
    },
    Subset {
        facts: "devices mounts processor processor_cores processor_count",
        brings: &["platform"],
        ..optional("hardware", hardware::gather)
    },
    Subset {
        facts: "all_ipv4_addresses all_ipv6_addresses default_ipv4 default_ipv6 interfaces",
        brings: &["distribution", "platform"],
        ..optional("network", network::gather)
    },
    optional("fibre_channel_wwn", storage::fibre_channel),
    optional("iscsi", storage::iscsi),
    optional("nvme", storage::nvme),
];

impl Subset {
    fn names(&self) -> impl Iterator<Item = &'static str> {
        self.facts.split_whitespace().chain([self.name])
    }

    fn is_named(&self, name: &str) -> bool {
        self.names().any(|known| known == name)
    }

    fn is_wanted(&self, request: &[String]) -> bool {
        let has = |word: &str| request.iter().any(|given| given == word);
        let named = request.iter().any(|name| self.is_named(name));
        let included = self.minimal || request.is_empty() || has("all");
        named || included && !has(&format!("!{}", self.name)) && !has(if self.minimal { "!min" } else { "!all" })
    }
}

pub(super) fn select(request: &[String]) -> Result<Vec<Gather>> {
    let is_known = |name: &str| matches!(name, "all" | "min") || SUBSETS.iter().any(|subset| subset.is_named(name));
    if let Some(bad) = request.iter().find(|name| !name.starts_with('!') && !is_known(name)) {
        let mut names: Vec<_> = SUBSETS.iter().flat_map(Subset::names).collect();
        names.sort_unstable();
        let allowed = names.join(", ");
        return Err(Failure::new(format!(
            "Bad subset '{bad}' given to Ansible. gather_subset options allowed: all, {allowed}"
        )));
    }
    if crate::os::IS_MACOS {
        return Ok(chosen(request).filter_map(|subset| macos::adapt(subset.name, subset.gather)).collect());
    }
    Ok(chosen(request).map(|subset| subset.gather).collect())
}

fn chosen(request: &[String]) -> impl Iterator<Item = &'static Subset> {
    let wanted: Vec<_> = SUBSETS.iter().filter(|subset| subset.is_wanted(request)).collect();
    SUBSETS
        .iter()
        .filter(move |subset| wanted.iter().any(|it| it.name == subset.name || it.brings.contains(&subset.name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(request: &str) -> Vec<&'static str> {
        chosen(&request.split(',').map(String::from).collect::<Vec<_>>()).map(|subset| subset.name).collect()
    }

    #[test]
    fn a_named_group_wins_over_any_exclusion() {
        assert_eq!(names("!all,!min"), [""; 0]);
        assert_eq!(names("!all,!min,mounts"), ["platform", "hardware"]);
        assert_eq!(names("!min,virtual,!virtual"), ["virtual"]);
        assert_eq!(names("!all"), names("!hardware"));
        assert_eq!(names("all,!network").len(), SUBSETS.len() - 1);
        assert!(select(&["nonsense".into()]).is_err());
    }
}
