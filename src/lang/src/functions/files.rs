//! Functions that read files. The path is always the first argument.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use super::encoding::to_base64;
use super::limits::{MAX_FILE_BYTES, in_mebibytes};
use super::signature::{Call, Function, Outcome, fault, string};
use super::{CallError, glob, paths};
use crate::{Type, Value};

pub(super) fn functions() -> Vec<Function> {
    let path = || string().with_marks();
    vec![
        Function::new("file", [path()], Type::String, |call| {
            Ok(Value::string(read_text(call)?).marked(call.marks()))
        }),
        Function::new("filebase64", [path()], Type::String, |call| {
            Ok(to_base64(&read(call)?).marked(call.marks()))
        }),
        Function::new("fileexists", [path()], Type::Bool, fileexists),
        Function::new("fileset", [path(), path()], Type::set(Type::String), fileset),
    ]
}

fn fileexists(call: &Call) -> Outcome {
    let exists = match fs::metadata(locate(call)?) {
        Ok(metadata) if metadata.is_file() => true,
        Ok(metadata) => return Err(not_a_file(call, &metadata)),
        Err(error) if error.kind() == ErrorKind::NotFound => false,
        Err(error) => return Err(unreadable(call, &error)),
    };
    Ok(Value::bool(exists).marked(call.marks()))
}

fn fileset(call: &Call) -> Outcome {
    let directory = paths::clean(call.text(0));
    let pattern = paths::clean(&format!("{directory}/{}", call.text(1)));
    let files = glob::find_files(&pattern, call.host).map_err(|cause| {
        let secret = usize::from(!call.is_secret(0));
        call.fault_with_cause(secret, "the files cannot be listed", cause)
    })?;
    let names = files.iter().map(|file| Value::string(paths::relative(&directory, file)));
    Ok(Value::set(Type::String, names.collect()).marked(call.marks()))
}

pub(super) fn read_text(call: &Call) -> Outcome<String> {
    String::from_utf8(read(call)?).map_err(|_| {
        let advice = "use filebase64 for its bytes, or filesha256 for a digest";
        fault(0, format!("the file {} is not UTF-8 text; {advice}", call.shown(0)))
    })
}

fn read(call: &Call) -> Outcome<Vec<u8>> {
    let mut file = open(call)?;
    let length = file.metadata().map_err(|error| unreadable(call, &error))?.len();
    if length > MAX_FILE_BYTES as u64 {
        let (path, limit) = (call.shown(0), in_mebibytes(MAX_FILE_BYTES));
        return Err(fault(0, format!("the file {path} is larger than the limit of {limit}")));
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).map_err(|error| unreadable(call, &error))?;
    Ok(bytes)
}

/// A pipe or device might never end. Modules do use `/dev/null` as an empty file.
pub(super) fn open(call: &Call) -> Outcome<File> {
    let path = locate(call)?;
    let metadata = fs::metadata(&path).map_err(|error| unreadable(call, &error))?;
    if !metadata.is_file() && path != Path::new("/dev/null") {
        return Err(not_a_file(call, &metadata));
    }
    File::open(path).map_err(|error| unreadable(call, &error))
}

fn locate(call: &Call) -> Outcome<PathBuf> {
    let path = call.host.base_dir().join(paths::clean(&paths::expand_home(call)?));
    call.host.note_read(&path);
    Ok(path)
}

fn not_a_file(call: &Call, metadata: &fs::Metadata) -> CallError {
    let kind = if metadata.is_dir() { "a directory" } else { "a device, pipe or socket" };
    fault(0, format!("{} is {kind}, not a file", call.shown(0)))
}

pub(super) fn unreadable(call: &Call, error: &io::Error) -> CallError {
    let path = call.shown(0);
    if error.kind() != ErrorKind::NotFound {
        return fault(0, format!("the file {path} cannot be read: {error}"));
    }
    let advice = "a file that a resource will create must be read through that resource";
    fault(0, format!("there is no file at {path}; {advice}"))
}
