//! Reading the command line as OpenTofu does: a flag takes one dash or two.

use std::ffi::OsString;
use std::process::ExitCode;

/// `Err` holds the exit status, once help or the fault has been printed.
pub fn parse<T: clap::Parser>() -> Result<T, ExitCode> {
    T::try_parse_from(std::env::args_os().map(with_two_dashes)).map_err(|error| {
        let _ = error.print();
        // Status 2 would mean "there are changes" to a caller of `plan -detailed-exitcode`.
        ExitCode::from(u8::from(error.use_stderr()))
    })
}

fn with_two_dashes(argument: OsString) -> OsString {
    match argument.as_encoded_bytes() {
        [b'-', first, _, ..] if first.is_ascii_alphabetic() => {
            [OsString::from("-"), argument].into_iter().collect()
        }
        _ => argument,
    }
}
