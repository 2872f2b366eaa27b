//! Repositories, and `git http-backend` behind TLS.

use std::fs;
use std::io::Write;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use super::{Files, write_files};
use crate::registry::{Request, Response, Server};
use crate::{Args, Scratch, run, testbed};

/// Its [`Server`] has the log of requests and the faults.
pub struct GitServer {
    server: Server,
    root: Scratch,
    allowed: Arc<Mutex<Vec<String>>>,
}

/// Changes are served at once. The first branch is `main`.
pub struct Repository {
    pub url: String,
    /// Also its path for an [`SshServer`](super::SshServer).
    pub dir: PathBuf,
}

impl GitServer {
    pub fn start() -> Self {
        let (root, allowed) = (Scratch::create(), Arc::new(Mutex::new(Vec::<String>::new())));
        let (dir, shared) = (root.path().to_owned(), allowed.clone());
        let server = Server::start(move |request| {
            let allowed = shared.lock().unwrap().clone();
            let given = request.header("authorization").unwrap_or_default();
            if allowed.is_empty() || allowed.iter().any(|it| it == given) {
                return http_backend(&dir, request);
            }
            // Some servers do echo it, and no message may repeat that.
            Response::new(401, format!("{given} is not valid"))
                .header("Content-Type", "text/plain")
                .header("WWW-Authenticate", r#"Basic realm="git""#)
        });
        Self { server, root, allowed }
    }

    /// From now on, requests need this `Authorization` header or another that was allowed.
    pub fn allow(&self, authorization: &str) {
        self.allowed.lock().unwrap().push(authorization.into());
    }

    /// An empty one, served as `/NAME.git`.
    pub fn repository(&self, name: &str) -> Repository {
        let dir = self.root.path().join(format!("{name}.git"));
        fs::create_dir_all(&dir).unwrap();
        let repository = Repository { url: self.url(&format!("/{name}.git")), dir };
        repository.git("init --initial-branch=main --template=");
        repository
    }

    /// How many times files were sent, as opposed to refs.
    pub fn downloads(&self) -> usize {
        let asks_refs =
            |it: &Request| String::from_utf8_lossy(&it.body).contains("command=ls-refs");
        self.requests("").iter().filter(|it| it.method == "POST" && !asks_refs(it)).count()
    }
}

impl Deref for GitServer {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

impl Repository {
    /// Writes these files beside the others, commits, and gives the commit's id.
    pub fn commit(&self, files: &Files<'_>) -> String {
        write_files(&self.dir, files);
        self.git("add --all");
        self.git("commit --allow-empty --message=Change");
        self.git("rev-parse HEAD")
    }

    /// Commits a submodule. `url` is not contacted.
    pub fn add_submodule(&self, path: &str, url: &str, commit: &str) -> String {
        for (key, value) in [("path", path), ("url", url)] {
            self.git([
                "config",
                "-f",
                ".gitmodules",
                "--",
                &format!("submodule.{path}.{key}"),
                value,
            ]);
        }
        fs::create_dir_all(self.dir.join(path)).unwrap();
        self.git(format!("update-index --add --cacheinfo 160000,{commit},{path}"));
        self.commit(&[])
    }

    #[track_caller]
    pub fn git(&self, args: impl Args) -> String {
        let mut command = testbed::command(Path::new("git"), &self.dir);
        command.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]);
        run(command.args(args.words()), "").succeeds().stdout.trim().into()
    }
}

fn http_backend(root: &Path, request: &Request) -> Response {
    let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
    let mut command = testbed::command(Path::new("git"), root);
    command.arg("http-backend").env("GIT_PROJECT_ROOT", root).env("GIT_HTTP_EXPORT_ALL", "1");
    command
        .env("REQUEST_METHOD", &request.method)
        .env("PATH_INFO", path)
        .env("QUERY_STRING", query);
    for (variable, header) in [
        ("CONTENT_TYPE", "content-type"),
        ("HTTP_CONTENT_ENCODING", "content-encoding"),
        ("GIT_PROTOCOL", "git-protocol"),
    ] {
        command.envs(request.header(header).map(|value| (variable, value)));
    }
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().unwrap();
    _ = child.stdin.take().unwrap().write_all(&request.body);
    let output = child.wait_with_output().unwrap().stdout;
    let end = output.windows(4).position(|it| it == b"\r\n\r\n").unwrap();
    let mut response = Response::new(200, &output[end + 4..]);
    for line in String::from_utf8_lossy(&output[..end]).lines() {
        match line.split_once(": ").unwrap() {
            ("Status", status) => response.status = status[..3].parse().unwrap(),
            (name, value) => response = response.header(name, value),
        }
    }
    response
}
