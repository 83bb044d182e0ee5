//! `runbook inventory`, which prints what `ansible-inventory` prints.

use std::path::PathBuf;

use clap::Parser;

use super::destination::{Destination, Mode, STANDARD_STREAM};
use super::exit::{Exit, Failure};
use super::options::{InventoryOptions, OutputOptions, PROGRAM, VERSION, VaultOptions};
use crate::data::{Diagnostic, Kind, Result, Value, json, path, yaml};
use crate::inventory::Listing;

/// Shows the hosts, groups and variables of an inventory.
#[derive(Parser)]
#[command(name = &**PROGRAM, version = &**VERSION, infer_long_args = true, args_override_self = true)]
pub struct Arguments {
    /// The group that --graph starts at
    #[arg(default_value = "all")]
    group: String,
    /// Show everything, as an inventory script would
    #[arg(long)]
    list: bool,
    /// Show the variables of one host
    #[arg(long)]
    host: Option<String>,
    /// Draw the tree of groups
    #[arg(long)]
    graph: bool,
    /// Add variables to the drawing
    #[arg(long)]
    vars: bool,
    /// Write YAML instead of JSON
    #[arg(short, long)]
    yaml: bool,
    /// Write TOML instead of JSON
    #[arg(long)]
    toml: bool,
    /// Show variables where they are defined, instead of on every host that gets them
    #[arg(long)]
    export: bool,
    /// Write to this file
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The folder whose group_vars and host_vars count as a playbook's would
    #[arg(long, value_name = "FOLDER")]
    playbook_dir: Option<String>,
    #[command(flatten)]
    printing: OutputOptions,
    #[command(flatten)]
    inventory: InventoryOptions,
    #[command(flatten)]
    vault: VaultOptions,
}

pub fn run(arguments: Arguments) -> Result<Exit, Failure> {
    let settings = arguments.printing.settings()?;
    match [arguments.list, arguments.host.is_some(), arguments.graph].into_iter().filter(|&given| given).count() {
        0 => {
            return Err(Failure::usage(
                "No action selected, at least one of --host, --graph or --list needs to be specified.",
            ));
        }
        1 => {}
        _ => {
            return Err(Failure::usage(
                "Conflicting options used, only one of --host, --graph or --list can be used at the same time.",
            ));
        }
    }
    let templar = arguments.vault.templar(&settings)?;
    let (mut inventory, _) = arguments.inventory.load(&templar, &settings)?;
    if let Some(limit) = arguments.inventory.limit.as_ref().filter(|_| arguments.list) {
        inventory.limit_to(limit)?;
    }
    let playbook_dir = arguments.playbook_dir.as_deref().map(path::absolute).or(settings.playbook_dir.clone());
    let export = arguments.export || settings.inventory_export;
    let listing =
        Listing { inventory: &inventory, loader: templar.loader(), playbook_dirs: playbook_dir.as_slice(), export };
    let text = arguments.show(&listing)?;
    let (destination, text) = match &arguments.output {
        Some(file) => (file.clone(), text),
        None => (STANDARD_STREAM.into(), if text.ends_with('\n') { text } else { text + "\n" }),
    };
    Destination::prepare(&destination, Mode::Kept)?.write(text.as_bytes())?;
    Ok(Exit::Success)
}

impl Arguments {
    fn show(&self, listing: &Listing) -> Result<String, Failure> {
        let document = if let Some(pattern) = &self.host {
            let [host] = listing.inventory.matching(&[pattern])?[..] else {
                return Err(Failure::usage("You must pass a single valid host to --host parameter"));
            };
            listing.host_variables(host)?.into()
        } else if self.graph {
            let drawing = listing.as_graph(&self.group, self.vars)?;
            return drawing.ok_or_else(|| Failure::usage("Pattern must be valid group name when using --graph"));
        } else if self.yaml {
            listing.as_tree()?
        } else if self.toml {
            listing.as_tables()?
        } else {
            listing.as_script_output()?
        };
        Ok(self.format(&document)?)
    }

    fn format(&self, document: &Value) -> Result<String> {
        if self.yaml {
            let style = yaml::Style { flow: Some(false), sort_keys: true, allow_unicode: true, ..Default::default() };
            yaml::dump_with_aliases(document, &style)
        } else if self.toml {
            toml::to_string(&to_toml(document)?).map_err(|error| Diagnostic::new(format!("cannot write TOML: {error}")))
        } else {
            let style =
                json::Style { indent: Some("    ".into()), sort_keys: true, ensure_ascii: false, separators: None };
            Ok(json::dump(document, &style))
        }
    }
}

fn to_toml(value: &Value) -> Result<toml::Value> {
    let unfit = |what: &str| value.error(format!("TOML cannot hold {what}")).help("use --yaml, or the default JSON");
    Ok(match &value.kind {
        Kind::Bool(truth) => (*truth).into(),
        Kind::Int(number) => (*number).into(),
        Kind::Float(number) => (*number).into(),
        Kind::Str(text) => (&**text).into(),
        Kind::Date(_) | Kind::DateTime(_) => {
            toml::Value::Datetime(value.to_string().parse().map_err(|_| unfit("this date"))?)
        }
        Kind::List(items) => toml::Value::Array(items.iter().map(to_toml).collect::<Result<_>>()?),
        Kind::Map(map) => toml::Value::Table(
            map.iter().map(|(key, item)| Ok((key.to_string(), to_toml(item)?))).collect::<Result<_>>()?,
        ),
        Kind::Null => return Err(unfit("an empty value")),
        Kind::Vaulted(_) => return Err(unfit("a vaulted value")),
        Kind::BigInt(_) | Kind::Bytes(_) => return Err(unfit("this value")),
    })
}
