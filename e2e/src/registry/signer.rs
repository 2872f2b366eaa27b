//! Keys and signatures from real `gpg`.

use std::fs;
use std::sync::LazyLock;

use crate::{Args, Scratch, run, testbed};

/// A key ring with one key. Its agent ends when its folder is removed.
pub struct Signer {
    home: Scratch,
    pub fingerprint: String,
}

impl Signer {
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Signer> = LazyLock::new(|| Signer::new("ed25519 sign never", ""));
        &SHARED
    }

    /// `key` is the algorithm, use and lifetime, and `settings` are lines for `gpg.conf`.
    pub fn new(key: &str, settings: &str) -> Self {
        let mut signer = Self { home: Scratch::create(), fingerprint: String::new() };
        fs::write(signer.home.path().join("gpg.conf"), settings).unwrap();
        signer.gpg(format!("--quick-generate-key publisher {key}"), "");
        let keys = signer.gpg("--list-keys --with-colons", "");
        let line = keys.lines().find_map(|line| line.strip_prefix("fpr:")).unwrap();
        signer.fingerprint = line.trim_matches(':').into();
        signer
    }

    /// From then on, `gpg` signs with the subkey.
    pub fn add_subkey(&self, key: &str) {
        self.gpg(format!("--quick-add-key {} {key}", self.fingerprint), "");
    }

    pub fn revoke(&self) {
        let path = self.home.path().join(format!("openpgp-revocs.d/{}.rev", self.fingerprint));
        self.gpg("--import", &fs::read_to_string(path).unwrap().replace(":-----", "-----"));
    }

    pub fn revoke_subkey(&self) {
        self.gpg("--command-fd 0 --edit-key publisher", "key 1\nrevkey\ny\n0\n\ny\nsave\n");
    }

    pub fn public_key(&self) -> String {
        self.gpg("--armor --export", "")
    }

    /// A binary, detached signature.
    pub fn sign(&self, text: &str) -> Vec<u8> {
        let scratch = Scratch::create();
        let path = scratch.path().join("signature");
        self.gpg(["--output", path.to_str().unwrap(), "--detach-sign"], text);
        fs::read(path).unwrap()
    }

    fn gpg(&self, args: impl Args, input: &str) -> String {
        let mut command = testbed::command(&testbed::tool("gpg"), self.home.path());
        command.env("GNUPGHOME", self.home.path());
        command.args(["--batch", "--pinentry-mode", "loopback", "--passphrase", ""]);
        run(command.args(args.words()), input).succeeds().stdout
    }
}
