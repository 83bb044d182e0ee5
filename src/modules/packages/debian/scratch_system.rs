//! A Debian system in a scratch folder, for tests. The real apt and dpkg work on it, as any user.

use serde_json::json;

use crate::modules::network::test_server;
use crate::modules::testing::Scratch;

const LAYOUT: &str = r#"
mkdir -p repo usr/sbin var/log/apt var/cache/apt/archives/partial var/lib/apt/lists/partial var/lib/dpkg/updates
mkdir -p var/lib/dpkg/info etc/apt/apt.conf.d etc/apt/preferences.d etc/apt/sources.list.d etc/apt/trusted.gpg.d
printf '%s\n' 'Package: dpkg' 'Status: install ok installed' 'Version: 1.21' "Architecture: $(dpkg --print-architecture)" \
    'Maintainer: nobody' 'Description: marks the native architecture' > var/lib/dpkg/status
mkdir -p var/cache/debconf
touch var/lib/dpkg/info/dpkg.list repo/Packages var/cache/debconf/config.dat
sed "s|: /var/|: $PWD/var/|" /usr/share/debconf/debconf.conf > debconf.conf
# Only newer versions of debconf put DPKG_ROOT before their paths. This way both kinds end up here.
mkdir -p ".$(dirname "$PWD")"; ln -s "$PWD" ".$PWD"
echo "deb [trusted=yes] file:$PWD/repo ./" > etc/apt/sources.list
cat > apt.conf <<END
Dir "$PWD/";
Dir::State::status "$PWD/var/lib/dpkg/status";
DPkg::Options { "--root=$PWD"; "--force-not-root"; "--force-bad-path"; };
APT::Sandbox::User "$(id -un)";
END
"#;

pub fn new() -> Scratch {
    let mut scratch = test_server::scratch();
    let root = scratch.path("").display().to_string();
    // dpkg takes options from its user's home, and would otherwise write to this machine's log.
    scratch.write(".dpkg.cfg", format!("log={root}/dpkg.log\nforce-not-root\nforce-bad-path\n"));
    let variables = [
        ("DEBCONF_SYSTEMRC", format!("{root}/debconf.conf")),
        ("APT_CONFIG", format!("{root}/apt.conf")),
        ("DPKG_ROOT", root.clone()),
        ("HOME", root),
    ];
    scratch.environment.extend(variables.map(|(name, value)| (name.into(), value)));
    scratch.succeed("shell", json!({"cmd": format!("set -e{LAYOUT}")}));
    scratch
}

/// Adds `repo/NAME_VERSION.deb`, which holds `/etc/NAME.conf`. `fields` are whole lines.
pub fn publish(scratch: &Scratch, name: &str, version: &str, fields: &str) {
    let control = format!(
        "Package: {name}\nVersion: {version}\nArchitecture: all\nMaintainer: nobody\n{fields}Description: test\n"
    );
    scratch.write("build/DEBIAN/control", control);
    scratch.write("build/DEBIAN/conffiles", format!("/etc/{name}.conf\n"));
    scratch.write(&format!("build/etc/{name}.conf"), version);
    let script = format!(
        "set -e; chmod -R go+rX-w build; cd repo; deb={name}_{version}.deb; dpkg-deb -Znone --root-owner-group -b ../build $deb
        {{ cat ../build/DEBIAN/control; echo Filename: ./$deb; echo Size: $(wc -c < $deb)
        echo SHA256: $(sha256sum $deb | cut -c-64); echo; }} >> Packages; rm -r ../build"
    );
    scratch.succeed("shell", json!({"cmd": script}));
}
