//! The Kubernetes and Fission modules against a real kube-apiserver and etcd, which `scripts/install-kubernetes`
//! installs. No controller runs, so tests write the statuses themselves. The real kubectl reads back.

mod access;
mod apply;
mod fission;
mod lab;
#[path = "../support/mod.rs"]
mod support;
mod waiting;
