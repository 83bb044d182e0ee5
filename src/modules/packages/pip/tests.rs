//! `pip` with the real pip, in a virtual environment that is offered only local wheels.

use serde_json::json;

use crate::modules::testing::Scratch;

#[test]
fn a_package_is_installed_upgraded_and_removed() {
    let mut scratch = Scratch::default();
    let wheels = scratch.path("").display().to_string();
    scratch.environment = vec![("PIP_NO_INDEX".into(), "1".into()), ("PIP_FIND_LINKS".into(), wheels)];
    for version in [1, 2] {
        let info = format!("my_app-{version}.dist-info");
        scratch
            .write(&format!("{info}/METADATA"), format!("Metadata-Version: 2.1\nName: my_app\nVersion: {version}\n"));
        scratch.write(&format!("{info}/WHEEL"), "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n");
        scratch.write(&format!("{info}/RECORD"), "");
        scratch.succeed(
            "shell",
            json!({"cmd": format!("python3 -m zipfile -c my_app-{version}-py3-none-any.whl {info}")}),
        );
    }
    let steps = [
        json!({"name": "My.App", "version": 1}),
        json!({"name": "my-app>1,<3"}),
        json!({"name": "my_app", "state": "absent"}),
    ];
    for mut args in steps {
        (args["virtualenv"], args["virtualenv_command"]) = ("env".into(), "python3 -m venv".into());
        scratch.converge("pip", args);
    }
}
