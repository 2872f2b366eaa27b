//! Real `sshd`, which serves Git repositories and nothing else to one key.

use std::fs;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use super::Repository;
use crate::registry::Listener;
use crate::{Scratch, run, testbed};

const SSHD: &str = "/usr/sbin/sshd";

pub struct SshServer {
    /// The key that it lets in.
    pub key: SshKey,
    /// Whoever runs the tests, since sshd can become nobody else.
    pub user: String,
    listener: Listener,
    home: Scratch,
}

pub struct SshKey {
    pub private: String,
    pub public: String,
    pub file: PathBuf,
    _home: Scratch,
}

impl SshServer {
    pub fn start() -> Self {
        let (home, key) = (Scratch::create(), SshKey::generate(""));
        let dir = home.path().to_owned();
        fs::write(dir.join("authorized_keys"), &key.public).unwrap();
        fs::write(dir.join("config"), configuration(&dir)).unwrap();
        // sshd needs this as root, and only then can it be made.
        _ = fs::create_dir_all("/run/sshd");
        let user = run(testbed::command(Path::new("id"), &dir).arg("-un"), "").stdout.trim().into();
        assert!(Path::new(SSHD).exists(), "there is no {SSHD}: run e2e/testbed/system-packages");
        // One sshd for each connection, which ends with it.
        let listener = Listener::start(move |socket| {
            let mut sshd = testbed::command(Path::new(SSHD), &dir);
            sshd.args(["-i", "-f", "config", "-E", "log"]).stderr(Stdio::null());
            sshd.stdin(OwnedFd::from(socket.try_clone()?)).stdout(OwnedFd::from(socket));
            sshd.status().map(drop)
        });
        let server = Self { key, user, listener, home };
        server.change_host_key();
        server
    }

    pub fn port(&self) -> u16 {
        self.listener.port
    }

    pub fn url(&self, repository: &Repository) -> String {
        format!("ssh://{}@127.0.0.1:{}{}", self.user, self.port(), repository.dir.display())
    }

    /// The line for the present host key.
    pub fn known_hosts(&self) -> String {
        fs::read_to_string(self.home.path().join("known_hosts")).unwrap()
    }

    pub fn change_host_key(&self) {
        let key = SshKey::generate("");
        fs::copy(&key.file, self.home.path().join("host_key")).unwrap();
        let line = format!("[127.0.0.1]:{} {}", self.port(), key.public);
        fs::write(self.home.path().join("known_hosts"), line).unwrap();
    }
}

fn configuration(dir: &Path) -> String {
    let dir = dir.display();
    format!(
        "HostKey {dir}/host_key
        AuthorizedKeysFile {dir}/authorized_keys
        AuthenticationMethods publickey
        KexAlgorithms curve25519-sha256
        StrictModes no
        PermitUserRC no
        DisableForwarding yes
        AcceptEnv GIT_PROTOCOL
        SetEnv HOME={dir}
        ForceCommand git shell -c \"$SSH_ORIGINAL_COMMAND\"\n"
    )
}

impl SshKey {
    pub fn generate(passphrase: &str) -> Self {
        let home = Scratch::create();
        let mut command = testbed::command(Path::new("ssh-keygen"), home.path());
        run(command.args(["-t", "ed25519", "-a", "1", "-f", "key", "-N", passphrase]), "")
            .succeeds();
        let read = |name| fs::read_to_string(home.path().join(name)).unwrap();
        let file = home.path().join("key");
        Self { private: read("key"), public: read("key.pub"), file, _home: home }
    }
}
