//! `proxmox_image` and `proxmox_snippet`.

use sha2::{Digest, Sha256};

use crate::simulator::Simulator;

fn stored(lab: &Simulator) -> Vec<(String, Vec<u8>)> {
    lab.cluster().storages["local"]
        .files
        .iter()
        .map(|((_, volume), content)| (volume.clone(), content.clone()))
        .collect()
}

#[test]
fn downloads_an_image_once() {
    let (lab, url) = (Simulator::start(), "https://images.invalid/a/cloud+1.img?x=y");
    let image = |more: &str| lab.tasks(&[&format!("proxmox_image: {{node: fenix, url: '{url}', {more}}}")], "");
    let checksum = |content: &str| format!("checksum: 'SHA256:{}'", hex::encode(Sha256::digest(content)));
    image("checksum: 'sha256:12'").refuses("checksum must be");
    image("name: ../a.qcow2").refuses("may hold only");
    image(&checksum("other")).fails("checksum mismatch");
    image(&checksum(url)).changes().says(r#""volid": "local:import/cloud_1.qcow2""#);
    assert_eq!(image(&checksum(url)).idles().requests, 1);
    image("state: absent").changes();
    assert_eq!(stored(&lab), []);
}

#[test]
fn uploads_an_image_once() {
    let lab = Simulator::start();
    let image =
        |more: &str| lab.tasks(&[&format!("proxmox_image: {{node: fenix, src: a.iso, content: iso, {more}}}")], "");
    for content in ["first\r\n--", "the second"] {
        lab.sshd.write("a.iso", content);
        image(&format!("checksum: 'md5:{}'", "0".repeat(32))).refuses("checksum mismatch");
        image("").changes();
        image("").idles();
        assert_eq!(stored(&lab), [("local:iso/a.iso".into(), content.into())]);
    }
}

#[test]
fn writes_a_snippet_where_the_storage_keeps_them() {
    let lab = Simulator::start();
    let snippet = |more: &str, flags| lab.tasks(&[&format!("proxmox_snippet: {{name: a.yaml, {more}}}")], flags);
    let file = lab.sshd.path("storage/nas/snippets/a.yaml");
    snippet("content: text", "").refuses("the storage 'local' takes no snippets");
    snippet("storage: nas, content: text", "--check").changes();
    assert!(!file.parent().unwrap().exists());
    snippet("storage: nas, content: text", "").changes().says(r#""volid": "nas:snippets/a.yaml""#);
    snippet("storage: nas, content: text", "").idles();
    assert_eq!(std::fs::read_to_string(&file).unwrap(), "text");
    snippet("storage: nas, state: absent", "").changes();
    assert!(!file.exists());
}
