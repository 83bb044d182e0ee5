//! The two example playbooks, as shipped.

use crate::lab::Run;
use crate::simulator::Simulator;

fn playbook(lab: &Simulator, name: &str, flags: &str) -> Run {
    lab.run(&mut lab.command(&format!("-i inventory/homelab.yaml playbooks/proxmox-{name}.yaml {flags}")))
}

fn converges(lab: &Simulator, name: &str, flags: &str) -> Run {
    let dry = playbook(lab, name, &format!("{flags} --check --diff")).changes().says(r#"+    "status": "running""#);
    assert_eq!(dry.writes, 0);
    playbook(lab, name, flags).changes();
    playbook(lab, name, &format!("{flags} --check")).idles();
    playbook(lab, name, flags).idles()
}

fn guest_commands(lab: &Simulator, id: u64) -> String {
    lab.sshd.read(&format!("guest-{}/var/log/commands", lab.vm(id).serial))
}

#[test]
fn the_template_playbook_makes_and_destroys_its_vms() {
    let lab = Simulator::start();
    assert!(converges(&lab, "template", "--tags vms").requests <= 4 * 4);
    let (template, clone) = (lab.vm(1002), lab.vm(1102));
    assert_eq!((template.get("template"), template.get("scsi0")), ("1", "local-lvm:base-1002-disk-0,size=8G"));
    assert_eq!((clone.get("cores"), clone.get("scsi1")), ("4", "local-lvm:vm-1102-disk-1,size=64G"));
    let snippet = lab.sshd.read("storage/local-snippets/snippets/cloud-init-iac-k8s-k8s-worker-1.yaml");
    for part in ["#cloud-config\n", "hostname: k8s-worker-1\n", "packages:\n- qemu-guest-agent\n- open-iscsi\n"] {
        assert!(snippet.contains(part), "{snippet}");
    }
    playbook(&lab, "template", "--tags destroy").changes();
    playbook(&lab, "template", "--tags destroy").idles();
    assert_eq!((lab.ids(), lab.sshd.shell("find storage -type f")), (vec![9000], String::new()));
}

#[test]
fn the_nodes_playbook_makes_control_planes_first_and_reports_strays() {
    let lab = Simulator::start();
    lab.cluster().add(460, "Covenant", "name=Retired tags=runbook-nodes");
    let rerun = converges(&lab, "nodes", "--tags vms").says("No longer listed, and left alone: Retired");
    assert!(rerun.requests <= 4 * 6);
    assert!([451, 452, 453].iter().all(|id| [455, 456, 457].iter().all(|it| lab.vm(*id).serial < lab.vm(*it).serial)));
    assert_eq!(lab.vm(455).get("scsi0"), "MD-3:vm-455-disk-0,discard=on,size=25G");
    assert_eq!(lab.vm(451).get("ipconfig0"), "gw=10.66.99.254,ip=10.66.99.171/24");
    assert_eq!(lab.sshd.shell("find . -name 'guest-*'"), "");
    playbook(&lab, "nodes", "--tags destroy").changes();
    assert_eq!(lab.ids(), [460, 9000]);
}

#[test]
fn the_vms_need_no_key_in_the_home() {
    let lab = Simulator::start();
    for name in ["template", "nodes"] {
        let mut command = lab.command(&format!("-i inventory/homelab.yaml playbooks/proxmox-{name}.yaml --tags vms"));
        lab.run(command.env_remove("PROXMOX_GUEST_KEY")).changes();
    }
}

#[test]
#[ignore = "simulated guests need user namespaces"]
fn the_template_playbook_reaches_its_guests() {
    let lab = Simulator::start();
    converges(&lab, "template", "");
    assert!(guest_commands(&lab, 1103).starts_with("cloud-init status --wait\n"));
}

#[test]
#[ignore = "simulated guests need user namespaces"]
fn the_nodes_playbook_leads_to_a_cluster_and_trusts_only_a_rebuilt_vm_anew() {
    let lab = Simulator::start();
    converges(&lab, "nodes", "");
    lab.cluster().vms.remove(&457);
    playbook(&lab, "nodes", "--tags vms").changes();
    playbook(&lab, "nodes", "").changes();
    for (id, command) in [(451, "kubeadm init --config"), (452, "--control-plane"), (457, "kubeadm join")] {
        let commands = guest_commands(&lab, id);
        assert_eq!([command, "apt-mark hold"].map(|it| commands.matches(it).count()), [1, 1], "{commands}");
    }
    let impostor = lab.cluster().serial();
    lab.cluster().vm(456).serial = impostor;
    let login = format!("adhoc -i inventory/homelab.yaml Itala -m ping -e ansible_user={}", lab.sshd.user);
    assert!(lab.run(&mut lab.command(&login)).output.to_lowercase().contains("host key"));
}
