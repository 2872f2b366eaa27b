//! Answers a registry's challenges, for a password or for a token from its token server.

use regex::Regex;
use serde::Deserialize;

use super::{Repository, docker_config};
use crate::FetchError;
use crate::http::{Http, Reply, Request};
use crate::module::{Access, Login};

pub(in crate::module) struct Client<'a> {
    http: &'a Http,
    access: &'a Access,
    pub(super) repository: &'a Repository,
    /// What met the last challenge.
    answer: Option<Login>,
}

#[derive(Deserialize)]
struct Grant {
    token: Option<String>,
    access_token: Option<String>,
}

impl<'a> Client<'a> {
    pub fn new(http: &'a Http, access: &'a Access, repository: &'a Repository) -> Self {
        Self { http, access, repository, answer: None }
    }

    pub(super) fn send<Body>(
        &mut self,
        request: Request,
        send: impl Fn(&Http, &Request) -> Result<Reply<Body>, FetchError>,
    ) -> Result<Reply<Body>, FetchError> {
        let reply = send(self.http, &Login::sign(self.answer.as_ref(), request.clone()))?;
        // Whoever the registry redirected to has no claim on its credentials.
        if !reply.is_denied() || reply.url.origin() != request.url.origin() {
            return Ok(reply);
        }
        let login = docker_config::login(self.access, self.repository)?;
        let challenge = reply.header("WWW-Authenticate").unwrap_or_default();
        self.answer = match (&login, parameter(challenge, "realm")) {
            (None | Some(Login::Basic { .. }), Some(realm))
                if challenge.to_ascii_lowercase().starts_with("bearer") =>
            {
                Some(self.token(&reply, realm, parameter(challenge, "service"), login.as_ref())?)
            }
            _ => login.clone(),
        };
        let reply = send(self.http, &Login::sign(self.answer.as_ref(), request))?;
        if reply.is_denied() { Err(self.denied(login.as_ref())) } else { Ok(reply) }
    }

    fn token<Body>(
        &self,
        challenge: &Reply<Body>,
        realm: &str,
        service: Option<&str>,
        login: Option<&Login>,
    ) -> Result<Login, FetchError> {
        let mut url = challenge.resolve(realm)?;
        if url.scheme() != "https" {
            return Err(challenge.invalid("its token server does not use HTTPS"));
        }
        url.query_pairs_mut()
            .extend_pairs(service.map(|service| ("service", service)))
            .append_pair("scope", &format!("repository:{}:pull", self.repository.name));
        let reply = self.http.send(&Login::sign(login, Request::get(url)))?;
        if reply.is_denied() {
            return Err(self.denied(login));
        }
        let reply = reply.success()?;
        let Grant { token, access_token } = reply.json()?;
        let token = token.or(access_token).ok_or_else(|| reply.invalid("it holds no token"))?;
        Ok(Login::bearer(&token))
    }

    fn denied(&self, login: Option<&Login>) -> FetchError {
        let cause = if login.is_some() { "refused the credentials" } else { "needs credentials" };
        let Repository { host, name } = self.repository;
        let detail = format!(
            "{host} {cause} for {name}. Check the name, and put valid ones for that host in the \
             Docker configuration (`docker login`, or a Stack's pull Secret)."
        );
        FetchError::new("Access denied", detail)
    }
}

fn parameter<'a>(challenge: &'a str, name: &str) -> Option<&'a str> {
    let pattern = Regex::new(&format!(r#"(?i)[\s,]{name}=(?:"([^"]*)"|([^\s,]+))"#)).ok()?;
    let (_, [value]) = pattern.captures(challenge)?.extract();
    Some(value)
}
