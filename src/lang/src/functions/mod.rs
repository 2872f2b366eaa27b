//! The built-in functions. `try` and `can` take expressions, so they belong to the evaluator.

mod collections;
mod conversion;
mod csv;
mod dates;
mod encoding;
mod files;
mod format;
mod glob;
mod graphemes;
mod gzip;
mod hashes;
mod json;
pub mod limits;
mod lists;
mod maps;
mod memo;
mod network;
mod numbers;
mod paths;
mod patterns;
mod rsa;
mod search;
mod sensitivity;
mod sets;
mod signature;
mod strings;
mod templates;
#[cfg(test)]
mod tests;
mod text_encodings;
mod yaml;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use self::signature::Function;
use crate::diagnostic::did_you_mean;
use crate::{Diagnostics, Type, Value};

/// All that functions may learn of the world, besides the files that they read.
pub trait Host {
    /// The directory against which relative paths are resolved.
    fn base_dir(&self) -> &Path;

    /// Told of each file or directory that a function looks at.
    fn note_read(&self, path: &Path);

    /// For `timestamp`; `None` until apply, which makes the result unknown.
    fn now(&self) -> Option<jiff::Timestamp>;

    /// For `plantimestamp`; `None` during validation.
    fn plan_time(&self) -> Option<jiff::Timestamp>;

    /// For `uuid` and `bcrypt`; `None` until apply.
    fn random_bytes(&self) -> Option<[u8; 16]>;

    /// Calls a function whose name starts with `provider::`. Arguments arrive as evaluated.
    fn call_provider_function(&self, name: &str, arguments: &[Value]) -> Result<Value, CallError>;

    /// How many `templatefile` and `templatestring` calls enclose the current one.
    fn template_depth(&self) -> usize {
        0
    }

    /// What a leading `~` in a path stands for.
    fn home_dir(&self) -> Option<PathBuf> {
        std::env::home_dir()
    }

    /// The result of `type(value)`, given the value's type. Only a console has that function.
    fn reveal_type(&self, _ty: &Type) -> Option<Value> {
        None
    }
}

#[derive(Debug, Clone)]
pub enum CallError {
    /// The argument at this position is at fault.
    Argument(usize, String),
    /// Too few or too many arguments.
    Arity(String),
    /// No such function; the text says more.
    Undefined(String),
    Failed(String),
    /// Faults in a template that the function evaluated.
    Nested(Diagnostics),
}

/// Calls a built-in by its plain or `core::` name. Checks and converts the arguments, and deals
/// with nulls, unknowns and marks as that function does in OpenTofu.
pub fn call(name: &str, arguments: &[Value], host: &dyn Host) -> Result<Value, CallError> {
    find(name)?.call(arguments, host)
}

/// Fails as [`call`] does where there is no such function.
pub fn check_defined(name: &str) -> Result<(), CallError> {
    find(name).map(drop)
}

fn find(name: &str) -> Result<&'static Function, CallError> {
    let plain = name.strip_prefix("core::").unwrap_or(name);
    FUNCTIONS.get(plain).ok_or_else(|| {
        let names = FUNCTIONS.keys().copied().filter(|name| !UNSUGGESTED.contains(name));
        let hint = did_you_mean(plain, names.chain(["can", "try"]));
        CallError::Undefined(format!("There is no function named {name:?}.{hint}"))
    })
}

/// Names that are defined only to explain why a module cannot call them.
const UNSUGGESTED: [&str; 3] = ["list", "map", "type"];

static FUNCTIONS: LazyLock<BTreeMap<&str, Function>> = LazyLock::new(|| {
    let families = [
        collections::functions(),
        conversion::functions(),
        csv::functions(),
        dates::functions(),
        encoding::functions(),
        files::functions(),
        format::functions(),
        hashes::functions(),
        json::functions(),
        lists::functions(),
        maps::functions(),
        network::functions(),
        numbers::functions(),
        paths::functions(),
        patterns::functions(),
        rsa::functions(),
        search::functions(),
        sensitivity::functions(),
        sets::functions(),
        strings::functions(),
        templates::functions(),
        text_encodings::functions(),
        yaml::functions(),
    ];
    families.into_iter().flatten().map(|function| (function.name, function)).collect()
});
