//! Git over SSH.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use loam_e2e::Module;
use loam_e2e::sources::{GitServer, Repository, SshKey, SshServer};
use loam_fetch::Secret;
use loam_fetch::module::Source;

use super::{Fetcher, calling, check_with_tofu, init_on_terminal, named, source};

struct Bed {
    git: GitServer,
    repository: Repository,
    ssh: SshServer,
}

impl Bed {
    fn start() -> Self {
        let git = GitServer::start();
        let repository = git.repository("db");
        repository.commit(&named("over ssh"));
        Self { git, repository, ssh: SshServer::start() }
    }

    fn address(&self) -> String {
        format!("git::{}", self.ssh.url(&self.repository))
    }

    fn fetcher(&self, key: &str) -> (Fetcher, Source) {
        let mut fetcher = Fetcher::new();
        fetcher.access.credentials.ssh_key = Some(Secret::new(key));
        fetcher.access.credentials.known_hosts = Some(self.ssh.known_hosts());
        (fetcher, source(&self.address()))
    }

    /// With a user's own settings, which lead every host to the server.
    fn calling(&self, addresses: &[String], key: &str) -> Module {
        let module = calling(addresses).with("known_hosts", &self.ssh.known_hosts());
        let (dir, port, user) = (module.directory(), self.ssh.port(), &self.ssh.user);
        let dir = dir.display();
        let settings = format!(
            "HostName 127.0.0.1\nPort {port}\nIdentityFile {key}\nUserKnownHostsFile {dir}/known_hosts"
        );
        module.write("ssh_config", settings);
        module.env("GIT_SSH_COMMAND", format!("ssh -F {dir}/ssh_config -l {user}"))
    }
}

#[test]
fn local_commands_use_the_users_ssh_settings() {
    let bed = Bed::start();
    let like_scp = format!("git@modules.invalid:{}?ref=main", bed.repository.dir.display());
    let module = bed.calling(&[bed.address(), like_scp], bed.ssh.key.file.to_str().unwrap());
    check_with_tofu(&module, &["over ssh in m0", "over ssh in m1"]);

    module.write("known_hosts", "");
    module.edit("main.tf", "ref=main", "ref=HEAD");
    init_on_terminal(&module).fails().prints("Add the server's key").omits("Are you sure");
}

#[test]
fn an_address_may_bring_its_key() {
    let bed = Bed::start();
    let key = BASE64_STANDARD.encode(&bed.ssh.key.private);
    let module = bed.calling(&[format!("{}?sshkey={key}", bed.address())], "none");
    module.loam("init").succeeds().omits(&key[60..90]);
    assert_eq!(module.read(".terraform/modules/m0/name"), "over ssh");
    bed.ssh.change_host_key();
    module.loam("init -upgrade").fails().prints("host key has changed").omits("sshkey=");
}

#[test]
fn a_key_works_as_people_paste_it_and_for_submodules() {
    let bed = Bed::start();
    let inner = bed.git.repository("inner");
    bed.repository.add_submodule("inner", "../inner.git", &inner.commit(&named("inner")));
    let (fetcher, source) = bed.fetcher(bed.ssh.key.private.replace('\n', "\r\n").trim_end());
    let revision = fetcher.resolve(&source).unwrap();
    assert_eq!(fetcher.read(&source, &revision, "inner/name").unwrap(), "inner");
    let left: Vec<_> =
        fetcher.home.path().read_dir().unwrap().flatten().map(|it| it.file_name()).collect();
    assert_eq!(left, ["cache"]);
}

#[test]
fn the_host_key_is_checked() {
    let bed = Bed::start();
    let (mut fetcher, source) = bed.fetcher(&bed.ssh.key.private);
    bed.ssh.change_host_key();
    fetcher.check_refused(&source, &["SSH host key has changed", "put it in known_hosts"]);
    fetcher.access.credentials.known_hosts = None;
    fetcher.check_refused(&source, &["SSH host key is not known", "Add the server's key"]);
}

#[test]
fn a_key_that_is_wrong_locked_or_no_key_is_explained() {
    let bed = Bed::start();
    for key in [SshKey::generate("").private, SshKey::generate("phrase").private, "s3cret".into()] {
        let (fetcher, source) = bed.fetcher(&key);
        fetcher.check_refused(&source, &["authentication failed", "Give a private key"]);
    }
}
