//! Turns what git printed into a cause and a next step.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::Remote;
use crate::FetchError;
use crate::module::Login;

pub(super) const OTHER: &str = "Git failed";

const MAX_QUOTED: usize = 400;

struct Cause {
    /// In lower case.
    signs: &'static [&'static str],
    summary: &'static str,
    advice: &'static str,
    transient: bool,
}

const CAUSES: &[Cause] = &[
    Cause {
        signs: &["host identification has changed"],
        summary: "SSH host key has changed",
        advice: "If the server's owner confirms the new key, put it in known_hosts.",
        transient: false,
    },
    Cause {
        signs: &["host key verification failed"],
        summary: "SSH host key is not known",
        advice: "Add the server's key to known_hosts.",
        transient: false,
    },
    Cause {
        signs: &["permission denied (", "load key "],
        summary: "Git authentication failed",
        advice: "Give a private key that has no passphrase and may read the repository.",
        transient: false,
    },
    Cause {
        signs: &["authentication failed", "could not read username", "could not read password"],
        summary: "Git authentication failed",
        advice: "Check the user name and the password or token.",
        transient: false,
    },
    Cause {
        signs: &["error: 401", "error: 403"],
        summary: "Git authentication failed",
        advice: "Check that the password or token may read the repository.",
        transient: false,
    },
    Cause {
        signs: &["certificate"],
        summary: "Git server's certificate is not trusted",
        advice: "Check the host's name, and give the certificate of its CA.",
        transient: false,
    },
    Cause {
        signs: &["' not found", "repository not found", "not appear to be a git repository"],
        summary: "Git repository not found",
        advice: "Check the URL. A private repository may look like this without credentials.",
        transient: false,
    },
    Cause {
        signs: &[
            "error: 429",
            "error: 5",
            "http 429",
            "http 5",
            "timed out",
            "too slow",
            "not responding",
            "could not resolve",
            "connection re",
            "connection closed",
            "failed to connect",
            "early eof",
            "empty reply",
            "error: 408",
            "network is unreachable",
            "no route to host",
            "non-properly terminated",
            "not closed cleanly",
            "recv error",
            "recv failure",
            "send failure",
            "ssl_error_syscall",
            "transfer closed",
            "unexpected disconnect",
            "unexpected eof",
        ],
        summary: "Git server is not available",
        advice: "Check the URL and the network, or try again later.",
        transient: true,
    },
];

pub(super) fn explain(remote: &Remote, printed: &str, login: Option<&Login>) -> FetchError {
    let detail =
        |said, advice| format!("For {remote}, git said {:?}. {advice}", quote(said, login));
    // A repository's name is no sign of anything.
    let url = remote.to_string();
    let cause_in = |line: &str, cause: &Cause| {
        let line = line.replace(&url, "").to_lowercase();
        cause.signs.iter().any(|sign| line.contains(sign))
    };
    for cause in CAUSES {
        if let Some(line) = printed.lines().find(|line| cause_in(line, cause)) {
            let error = FetchError::new(cause.summary, detail(line, cause.advice));
            return FetchError { transient: cause.transient, ..error };
        }
    }
    FetchError::new(OTHER, detail(printed, "Check the URL and the ref."))
}

/// A server may echo what it was sent, and git may name the user, who may be a token.
fn quote(printed: &str, login: Option<&Login>) -> String {
    let secrets = login.into_iter().flat_map(|login| {
        let (user, secret) = (login.username(), login.secret());
        let encoded = BASE64_STANDARD.encode(format!("{user}:{secret}"));
        [encoded, if secret.is_empty() { user } else { secret }.to_owned()]
    });
    let secrets = secrets.filter(|secret| !secret.is_empty());
    let printed = secrets.fold(printed.to_owned(), |text, secret| text.replace(&secret, "***"));
    let words = printed.split_whitespace().filter(|word| !matches!(*word, "@" | "fatal:"));
    words.collect::<Vec<_>>().join(" ").chars().take(MAX_QUOTED).collect()
}
