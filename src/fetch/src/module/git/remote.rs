//! The URL of a repository, checked and parted from its credentials.

use std::fmt;

use url::Url;

use crate::FetchError;
use crate::module::access::{Login, Reach};
use crate::module::address::clean;
use crate::module::invalid;

#[derive(Clone)]
pub(in crate::module) struct Remote {
    /// All that comes before the path, such as `https://host/` or `git@host:`.
    start: String,
    path: String,
    /// What was written in an HTTP URL.
    pub login: Option<Login>,
}

impl Remote {
    pub fn parse(text: &str) -> Result<Self, FetchError> {
        if text.starts_with('-') || text.contains(char::is_control) {
            return Err(malformed("it starts with a dash or holds a control character"));
        }
        if text.starts_with('/') {
            return Self::parse(&format!("file://{text}"));
        }
        if !text.contains("://") {
            return Self::like_scp(text);
        }
        let mut url = Url::parse(text).map_err(malformed)?;
        let mut login = None;
        match url.scheme() {
            "https" | "http" => login = Login::take_from(&mut url),
            "ssh" | "git" if url.password().is_some() => {
                return Err(malformed("SSH takes a key, not a password"));
            }
            "ssh" | "git" | "file" => {}
            other => return Err(malformed(format!("the protocol {other:?} is not allowed"))),
        }
        if url.scheme() != "file" {
            // Some hosts know their users by mail address.
            check_names(&url.username().replace("%40", "."), url.host_str().unwrap_or_default())?;
        }
        if url.query().is_some() || url.fragment().is_some() {
            return Err(malformed("it must end with the repository's path"));
        }
        let start = format!("{}/", &url[..url::Position::BeforePath]);
        Ok(Self { start, path: url.path().trim_start_matches('/').into(), login })
    }

    fn like_scp(text: &str) -> Result<Self, FetchError> {
        let (account, path) = text.split_once(':').ok_or_else(|| malformed("it has no scheme"))?;
        let (user, host) = account.split_once('@').unwrap_or(("", account));
        check_names(user, host)?;
        // To git, `NAME::` names a helper program. An `@` this late means a password.
        if path.starts_with([':', '-']) || path.is_empty() || path.contains('@') {
            return Err(malformed("no path follows the host"));
        }
        Ok(Self { start: format!("{account}:"), path: path.into(), login: None })
    }

    /// Where a submodule of this repository is.
    pub fn submodule(&self, url: &str) -> Result<Self, FetchError> {
        let remote = if url.starts_with("./") || url.starts_with("../") {
            Self::parse(&format!("{}{}", self.start, clean(&format!("{}/{url}", self.path))))?
        } else {
            Self::parse(url)?
        };
        remote.check_reach(if self.is_file() { Reach::ThisMachine } else { Reach::Network })?;
        let inherited = self.login.clone().filter(|_| remote.start == self.start);
        Ok(Self { login: remote.login.clone().or(inherited), ..remote })
    }

    pub fn check_reach(&self, reach: Reach) -> Result<(), FetchError> {
        if self.is_file() { reach.allow_path() } else { Ok(()) }
    }

    fn is_file(&self) -> bool {
        self.start.starts_with("file://")
    }

    /// `https://HOST[:PORT]`, or the same with `http`.
    pub fn web_origin(&self) -> Option<&str> {
        let is_web = self.start.starts_with("https://") || self.start.starts_with("http://");
        is_web.then(|| self.start.trim_end_matches('/'))
    }
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.start, self.path)
    }
}

/// Both reach the command line of ssh.
fn check_names(user: &str, host: &str) -> Result<(), FetchError> {
    let is_plain = |name: &str, more: &str| {
        let allowed = |it: char| it.is_ascii_alphanumeric() || more.contains(it);
        name.chars().all(allowed) && !name.starts_with('-')
    };
    if host.is_empty() || !is_plain(host, "._-[]:") || !is_plain(user, "._-+") {
        return Err(malformed("its user or host is not a plain name"));
    }
    Ok(())
}

fn malformed(cause: impl fmt::Display) -> FetchError {
    invalid(format!(
        "The repository's URL cannot be used: {cause}. Write https://HOST/PATH, \
         ssh://USER@HOST[:PORT]/PATH or git@HOST:PATH."
    ))
}
