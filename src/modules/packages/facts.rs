//! `package_facts`.

use serde_json::{Value as Json, json};

use super::debian::{origins::Origins, status::Status};
use super::redhat::rpm;
use crate::modules::framework::{Context, Declaration, Effects, Explain, Failure, Module, Result, choices, parameters};
use crate::modules::host::root::Root;
use crate::wire::{Fields, Outcome};

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>(
        "package_facts",
        Effects::None,
        "Lists the installed packages as the fact `packages`.",
    ),
    run,
};

choices! {
    enum Strategy { First = "first", All = "all" }
}

parameters! {
    struct Args {
        /// The package managers to ask: `apk`, `apt`, `pacman`, `rpm` (also as `dnf`, `dnf5`, `yum` or `zypper`) or `auto`.
        manager: Vec<String> = "auto",
        /// Whether to stop at the first manager that has packages.
        strategy: Strategy = "first",
    }
}

struct Manager {
    /// Also that of its program.
    name: &'static str,
    /// Where we read its records ourselves.
    database: Option<&'static str>,
    list: fn(&Context, &Root) -> Result<Vec<Json>>,
}

const APK_DATABASE: &str = "/lib/apk/db/installed";
const PACMAN_DATABASE: &str = "/var/lib/pacman/local";

static MANAGERS: [Manager; 4] = [
    Manager { name: "apk", database: Some(APK_DATABASE), list: apk },
    Manager { name: "apt", database: Some(Status::PATH), list: apt },
    Manager { name: "pacman", database: Some(PACMAN_DATABASE), list: pacman },
    Manager { name: "rpm", database: None, list: rpm },
];

impl Manager {
    /// Trouble with one manager is only a warning, since another may do.
    fn packages(&self, context: &Context, root: &Root, is_requested: bool) -> Vec<Json> {
        let name = self.name;
        if !self.database.is_some_and(|path| root.has(path))
            && let Err(missing) = context.tool(name)
        {
            if is_requested {
                context.warn(format!("Requested package manager {name} was not usable by this module: {missing}"));
            }
            return Vec::new();
        }
        (self.list)(context, root).unwrap_or_else(|failure| {
            context.warn(format!("Failed to retrieve packages with {name}: Unable to list packages: {failure}"));
            Vec::new()
        })
    }
}

fn run(context: &Context) -> Result<Outcome> {
    let args: Args = context.arguments()?;
    let (root, mut packages) = (super::root(context), Fields::new());
    for manager in chosen(&args.manager)? {
        let is_requested = args.manager.iter().any(|name| name == manager.name);
        for mut package in manager.packages(context, &root, is_requested) {
            package["source"] = manager.name.into();
            let namesakes = packages.entry(package["name"].as_str().unwrap_or_default()).or_insert(json!([]));
            namesakes.as_array_mut().into_iter().for_each(|list| list.push(package.take()));
        }
        if args.strategy == Strategy::First && !packages.is_empty() {
            break;
        }
    }
    if packages.is_empty() {
        let names = args.manager.join(", ");
        return Err(Failure::new(format!(
            "Could not detect a supported package manager from the following list: {names}"
        )));
    }
    packages.sort_keys();
    Ok(Outcome { facts: Some(Fields::from_iter([("packages".into(), packages.into())])), ..Outcome::default() })
}

/// Those that are named come before those that `auto` stands for.
fn chosen(names: &[String]) -> Result<Vec<&'static Manager>> {
    let (automatic, mut names): (Vec<_>, Vec<_>) =
        names.iter().map(|name| name.to_lowercase()).partition(|name| name == "auto");
    names.extend(automatic.iter().flat_map(|_| &MANAGERS).map(|manager| manager.name.into()));
    let mut chosen: Vec<&Manager> = Vec::new();
    for name in &names {
        let name = if matches!(&**name, "dnf" | "dnf5" | "yum" | "zypper") { "rpm" } else { name };
        let manager = MANAGERS.iter().find(|known| known.name == name);
        let manager = manager.ok_or_else(|| Failure::new(format!("Unsupported package managers requested: {name}")))?;
        if chosen.iter().all(|known| known.name != name) {
            chosen.push(manager);
        }
    }
    Ok(chosen)
}

fn apt(_: &Context, root: &Root) -> Result<Vec<Json>> {
    let status = Status::read(root)?;
    let present = || status.packages().filter(|package| package.is_unpacked());
    let origins = Origins::find(root, present());
    let describe = |package| {
        let (name, origin) = (status.label(package), origins.of(package));
        json!({"name": name, "version": package.version, "arch": package.architecture, "category": package.section, "origin": origin})
    };
    Ok(present().map(describe).collect())
}

fn rpm(context: &Context, _: &Root) -> Result<Vec<Json>> {
    let describe = |package: rpm::Package| {
        let epoch = package.epoch.map_or("None".into(), |epoch| epoch.to_string());
        let arch = package.architecture.replace("(none)", "None");
        json!({"name": package.name, "version": package.version, "release": package.release, "epoch": epoch, "arch": arch})
    };
    Ok(rpm::installed(context, "/")?.into_iter().map(describe).collect())
}

fn apk(_: &Context, root: &Root) -> Result<Vec<Json>> {
    let describe = |record: &str| {
        let field = |tag| record.lines().find_map(|line| line.strip_prefix(tag));
        let (version, release) = field("V:")?.rsplit_once('-')?;
        Some(json!({"name": field("P:")?, "version": version, "release": release}))
    };
    let records = std::fs::read(root.path(APK_DATABASE)).could_not("read", APK_DATABASE)?;
    Ok(String::from_utf8_lossy(&records).split("\n\n").filter_map(describe).collect())
}

fn pacman(_: &Context, root: &Root) -> Result<Vec<Json>> {
    let describe = |folder: &String| {
        let record = root.read(&format!("{PACMAN_DATABASE}/{folder}/desc"))?;
        let field = |heading| record.split("\n\n").find_map(|part| part.strip_prefix(heading)).map(str::trim);
        let provides =
            field("%PROVIDES%").map(|list| Vec::from_iter(list.lines().filter_map(|it| it.split('=').next())));
        Some(
            json!({"name": field("%NAME%")?, "version": field("%VERSION%")?, "arch": field("%ARCH%"), "provides": provides}),
        )
    };
    Ok(root.list(PACMAN_DATABASE).iter().filter_map(describe).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::modules::testing::Scratch;

    #[test]
    fn each_database_is_read_without_its_tool() {
        let mut scratch = Scratch::default();
        scratch.environment = vec![("DPKG_ROOT".into(), scratch.path("").display().to_string())];
        let stanza = |name, state, arch| {
            format!(
                "Package: {name}\nStatus: install ok {state}\nSection: admin\nArchitecture: {arch}\nVersion: 1:2-3\n\n"
            )
        };
        let status = [
            stanza("dpkg", "installed", "amd64"),
            stanza("gone", "config-files", "all"),
            stanza("lib", "installed", "i386"),
        ];
        scratch.write("var/lib/dpkg/status", status.concat());
        scratch
            .write("var/lib/apt/lists/a_dists_b_InRelease", "-----BEGIN PGP SIGNED MESSAGE-----\n\nOrigin: Debian\n");
        scratch.write("var/lib/apt/lists/a_dists_b_main_binary-amd64_Packages", &status[0]);
        scratch.write("lib/apk/db/installed", "C:x\nP:musl\nV:1.2.4-r2\n\n");
        scratch.write(
            "var/lib/pacman/local/dpkg-1-1/desc",
            "%NAME%\ndpkg\n\n%VERSION%\n1-1\n\n%ARCH%\nany\n\n%PROVIDES%\na=1\nb\n\n",
        );
        let facts = scratch.succeed("package_facts", json!({"manager": "apt,APK,pacman", "strategy": "all"})).facts;
        let expected = json!({
            "dpkg": [
                {"name": "dpkg", "version": "1:2-3", "arch": "amd64", "category": "admin", "origin": "Debian", "source": "apt"},
                {"name": "dpkg", "version": "1-1", "arch": "any", "provides": ["a", "b"], "source": "pacman"},
            ],
            "lib:i386": [{"name": "lib:i386", "version": "1:2-3", "arch": "i386", "category": "admin", "origin": "", "source": "apt"}],
            "musl": [{"name": "musl", "version": "1.2.4", "release": "r2", "source": "apk"}],
        });
        assert_eq!(facts.unwrap()["packages"], expected);
        std::fs::remove_dir_all(scratch.path("lib")).unwrap();
        let outcome = scratch.succeed("package_facts", json!({"manager": "apk,apt"}));
        assert!(matches!(&outcome.warnings[..], [only] if only.contains(" apk")), "{:?}", outcome.warnings);
        assert_eq!(scratch.fail("package_facts", json!({"manager": "x"})), "Unsupported package managers requested: x");
    }
}
