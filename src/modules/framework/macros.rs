//! Declares parameters once, for the typed struct, for validation and for the reference text.

/// A struct of parameters. Each field is `name | "alias": Type = "default"`, under its help text.
/// One that is neither an `Option` nor has a default is required. Groups that several modules share follow the struct:
///
/// ```text
/// parameters! {
///     struct Args {
///         /// The file to change.
///         path | "dest" | "name": HostPath,
///         /// Whether to follow links.
///         follow: bool = "true",
///     }
///     + attributes: AttributeArgs
/// }
/// ```
macro_rules! parameters {
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident {
            $($(#[doc = $help:literal])+ $field:ident $(| $alias:literal)*: $type:ty $(= $default:literal)?,)+
        }
        $(+ $group:ident: $group_type:ident)*
    ) => {
        $(#[$attribute])*
        $visibility struct $name {
            $($(#[doc = $help])+ $visibility $field: $type,)+
            $($visibility $group: $group_type,)*
        }

        const _: () = {
            use $crate::modules::framework::{Argument, Arguments, Given, Parameter, Result};

            const OWN: &[Parameter] = &[$({
                let default: Option<&str> = [$(Some($default),)? None][0];
                Parameter {
                    name: Parameter::name_of(stringify!($field)),
                    aliases: &[$($alias),*],
                    kind: <$type as Argument>::KIND,
                    required: default.is_none() && !<$type as Argument>::OPTIONAL,
                    default,
                    choices: <$type as Argument>::CHOICES,
                    // The helper shows no help, and crosses the network.
                    help: if cfg!(feature = "controller") { concat!($($help),+).trim_ascii() } else { "" },
                }
            }),+];
            const COUNT: usize = OWN.len() $(+ <$group_type as Arguments>::PARAMETERS.len())*;

            impl Arguments for $name {
                const PARAMETERS: &[Parameter] =
                    &Parameter::join::<COUNT>(&[OWN $(, <$group_type as Arguments>::PARAMETERS)*]);

                fn read(given: &Given) -> Result<Self> {
                    let [$($field),+] = OWN else { unreachable!("there is one parameter for each field") };
                    Ok($name {
                        $($field: given.read($field)?,)+
                        $($group: <$group_type as Arguments>::read(given)?,)*
                    })
                }
            }
        };
    };
}

/// An enum for a parameter that takes one of a few words: `enum State { Absent = "absent", ... }`.
macro_rules! choices {
    ($(#[$attribute:meta])* $visibility:vis enum $name:ident { $($variant:ident = $word:literal),+ $(,)? }) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        $visibility enum $name {
            $($variant),+
        }

        const _: () = {
            use $crate::modules::framework::{Argument, Environment, Mismatch, ParameterType};

            impl Argument for $name {
                const KIND: ParameterType = ParameterType::Str;
                const CHOICES: &[&str] = &[$($word),+];

                fn convert(value: &serde_json::Value, _: &Environment) -> std::result::Result<Self, Mismatch> {
                    Ok([$($name::$variant),+][Mismatch::choose(value, Self::CHOICES)?])
                }
            }

            impl std::fmt::Display for $name {
                fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                    f.write_str(Self::CHOICES[*self as usize])
                }
            }
        };
    };
}

pub(crate) use {choices, parameters};
