//! The Fission modules. Fission's controllers do not run, so these tests play its builder.
//!
//! They use small CRDs of their own, unless `FISSION_CRDS` names a folder with Fission's, and in `v1.22.0/` the
//! Package CRD from before it had a status subresource.

use std::io::Cursor;
use std::sync::Once;
use std::thread;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value as Json, json};

use crate::lab::{Lab, REPOSITORY, Run, SHARED, Server, definition};
use crate::support::wait_until;

const ENVIRONMENT: &str = "fission_environment: {name: python, image: runtime, builder_image: builder}";
const DEPLOY: &str = "fission_package: {name: code, environment: python, source_dir: src}";
const BUILD: &str = "fission_package: {name: code, environment: python, source_dir: src, build_command: ./build.sh}";
const FUNCTION: &str = "fission_function: {name: f, environment: python, package: code, entrypoint: main.main}";

fn install(server: &Server, is_old: bool) {
    let folder = tempfile::tempdir().unwrap();
    for kind in ["Package", "Environment", "Function", "TimeTrigger", "HTTPTrigger"] {
        let (file, is_old) = (format!("fission.io_{}s.yaml", kind.to_lowercase()), is_old && kind == "Package");
        let text = match std::env::var("FISSION_CRDS") {
            Ok(real) => {
                std::fs::read_to_string(format!("{real}/{}{file}", if is_old { "v1.22.0/" } else { "" })).unwrap()
            }
            Err(_) if is_old => definition("fission.io", kind).replace("status: {}", ""),
            Err(_) => definition("fission.io", kind),
        };
        // Without the marker, kubectl would take a flow mapping for JSON.
        std::fs::write(folder.path().join(file), format!("---\n{text}")).unwrap();
    }
    server.kubectl(folder.path(), "create --filename .");
    server.kubectl(folder.path(), "wait --for condition=Established --filename .");
}

fn lab(namespace: &str) -> Lab<'static> {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| install(&SHARED, false));
    let lab = Lab::new(namespace);
    lab.write("src/main.py", "one");
    lab
}

fn stamp(lab: &Lab) -> Json {
    lab.get("function f")["spec"]["package"]["packageref"]["resourceversion"].take()
}

/// Runs a task that asks for a build, and ends that build.
fn with_builder(lab: &Lab, task: &str, part: &str, outcome: &str) -> Run {
    let patch =
        |part: &str, patch: Json| lab.kubectl(&format!("patch package code {part} --type merge --patch '{patch}'"));
    thread::scope(|scope| {
        let run = scope.spawn(|| lab.play(task, "-v"));
        wait_until("a build is asked for", || {
            let package = lab.get("package code");
            let status = package["status"]["buildstatus"].as_str();
            run.is_finished() || (!package.is_null() && matches!(status, None | Some("pending")))
        });
        patch(part, json!({"status": {"buildstatus": "running"}}));
        if outcome == "succeeded" {
            let checksum = json!({"type": "sha256", "sum": "0".repeat(64)});
            patch(
                "",
                json!({"spec": {"deployment": {"type": "url", "url": "http://storage.invalid/1", "checksum": checksum}}}),
            );
        }
        patch(part, json!({"status": {"buildstatus": outcome, "buildlog": format!("the build {outcome}")}}));
        run.join().unwrap()
    })
}

fn builds(lab: &Lab, part: &str) {
    lab.play(ENVIRONMENT, "").went("changed");
    with_builder(lab, BUILD, part, "succeeded").went("changed").says(r#""build_log": "the build succeeded""#);
    let spec = lab.get("package code")["spec"].take();
    assert_eq!((&spec["buildcmd"], &spec["source"]["type"]), (&json!("./build.sh"), &json!("literal")));
    lab.play(&format!("{BUILD}\n{FUNCTION}\n{BUILD}\n{FUNCTION}"), "").went("ok changed ok ok");

    let first = stamp(lab);
    lab.write("src/main.py", "two");
    with_builder(lab, BUILD, part, "failed").went("fatal").says("the build failed");
    assert_eq!(stamp(lab), first);
    with_builder(lab, BUILD, part, "succeeded").went("changed");
    assert_ne!(stamp(lab), first);
    lab.play(BUILD, "").went("ok");

    lab.write("src/main.py", "three");
    lab.play(&BUILD.replace("src,", "src, wait_timeout: 0.1,"), "").went("fatal").says("is still pending");
    lab.play(&format!("{DEPLOY}\n{DEPLOY}"), "").went("changed ok");
    let package = lab.get("package code");
    assert_eq!(package["status"]["buildstatus"], "none");
    let spec = &package["spec"];
    assert!([&spec["source"], &spec["buildcmd"], &spec["deployment"]["url"]].into_iter().all(Json::is_null), "{spec}");
}

#[test]
fn source_is_built_and_rebuilt() {
    builds(&lab("build"), "--subresource status");
}

#[test]
fn source_is_built_before_fission_had_a_status_subresource() {
    let server = Server::start(false);
    install(&server, true);
    let lab = Lab::on(&server, "old");
    lab.write("src/main.py", "one");
    builds(&lab, "");
}

#[test]
fn the_example_deploys_a_scheduled_function_from_nothing() {
    let lab = lab("example");
    let example = |flags: &str| {
        lab.runbook(&format!("{REPOSITORY}/playbooks/fission-cron.yaml -e fission_namespace=example {flags}"))
    };
    let all = "get environments,packages,functions,timetriggers,httptriggers --output name";
    example("--check --diff").went("changed changed changed changed changed").says("bytes, sha256");
    assert_eq!(lab.kubectl(all), "");
    example("").went("changed changed changed changed changed");
    assert_eq!(lab.kubectl(all).lines().count(), 5);
    example("").went("ok ok ok ok ok");
    example("--check").went("ok ok ok ok ok");
    example("-e state=absent").went("changed changed changed changed changed");
    example("-e state=absent").went("ok ok ok ok ok");
    assert_eq!(lab.kubectl(all), "");
}

#[test]
fn a_change_of_content_and_nothing_else_reaches_the_functions() {
    let lab = lab("deploy");
    lab.write("src/lib/util.py", "util");
    let run =
        lab.play(&format!("{DEPLOY}\n{ENVIRONMENT}\n{DEPLOY}\n{FUNCTION}"), "-v").went("fatal changed changed changed");
    let package = lab.get("package code");
    run.says("Environment deploy/python does not exist")
        .says(r#""build_status": "none""#)
        .says(package["metadata"]["uid"].as_str().unwrap());
    let zip = BASE64_STANDARD.decode(package["spec"]["deployment"]["literal"].as_str().unwrap()).unwrap();
    let mut zip = zip::ZipArchive::new(Cursor::new(zip)).unwrap();
    assert!(zip.by_name("main.py").is_ok() && zip.by_name("lib/util.py").is_ok());

    let mut stamps = vec![stamp(&lab)];
    lab.write("src/main.py", "one");
    lab.kubectl("label package code theirs=kept");
    lab.play(&format!("{DEPLOY}\n{FUNCTION}"), "").went("ok ok");
    assert_eq!(stamp(&lab), stamps[0]);
    let disturbances: [&dyn Fn(); 3] =
        [
            &|| lab.write("src/lib/util.py", "edited"),
            &|| {
                drop(lab.kubectl(
                    r#"patch package code --type merge --patch '{"spec": {"deployment": {"literal": "eA=="}}}'"#,
                ))
            },
            &|| drop(lab.kubectl("annotate package code runbook/unfinished=true")),
        ];
    for disturb in disturbances {
        disturb();
        lab.play(DEPLOY, "--check").went("changed");
        lab.play(&format!("{DEPLOY}\n{DEPLOY}\n{FUNCTION}"), "").went("changed ok ok");
        assert!(!stamps.contains(&stamp(&lab)));
        stamps.push(stamp(&lab));
    }
    assert_eq!(lab.get("package code")["metadata"]["labels"]["theirs"], "kept");

    lab.write("large", &"x".repeat(262_145));
    let by_url = DEPLOY.replace("source_dir: src", "url: 'http://storage.invalid/a.zip', code_hash: a");
    let tasks = [
        &*DEPLOY.replace("source_dir: src", "code_path: large"),
        &by_url,
        &by_url,
        &by_url.replace("hash: a", "hash: b"),
    ];
    lab.play(&tasks.join("\n"), "").went("fatal changed ok changed").says("256 KiB");
    assert_eq!(
        lab.get("package code")["spec"]["deployment"],
        json!({"type": "url", "url": "http://storage.invalid/a.zip"})
    );
}

#[test]
fn triggers_are_checked_and_take_over_what_exists() {
    let lab = lab("triggers");
    let weighted = "{type: function-weights, name: '', functionweights: {f: 100}}";
    lab.write("old.yaml", &format!("apiVersion: fission.io/v1\nkind: TimeTrigger\nmetadata: {{name: t}}\nspec: {{cron: x, functionref: {weighted}}}"));
    lab.kubectl("create --filename old.yaml");
    let cron = "fission_cron_trigger: {name: t, function: f, cron: '*/10 * * * *', method: get, subpath: /tick}";
    let http = "fission_http_trigger: {name: h, function: f, prefix: /api, methods: [get, POST]}";
    let never = cron.replace("*/10 * * * *", "0 0 * * 7");
    let tasks = [cron, ENVIRONMENT, DEPLOY, FUNCTION, &never, cron, cron, http, http, &http.replace("/api", "/")];
    let run = lab.play(&tasks.join("\n"), "").went("fatal changed changed changed fatal changed ok changed ok fatal");
    run.says("Function triggers/f does not exist").says("would never fire: the day of the week");
    let expected = json!({"cron": "*/10 * * * *", "method": "GET", "subpath": "/tick", "functionref": {"type": "name", "name": "f"}});
    let trigger = lab.get("timetrigger t");
    assert_eq!(trigger["spec"], expected);
    assert_eq!(lab.get("httptrigger h")["spec"]["methods"], json!(["GET", "POST"]));

    let verdict = json!({
        "type": "Scheduled", "status": "False", "reason": "InvalidCron", "message": "no such zone",
        "observedGeneration": trigger["metadata"]["generation"], "lastTransitionTime": "2025-01-01T00:00:00Z",
    });
    lab.set_status("timetrigger t", json!({"conditions": [verdict]}));
    lab.play(cron, "").went("fatal").says("InvalidCron: no such zone");
}
