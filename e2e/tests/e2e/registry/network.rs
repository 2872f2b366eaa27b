//! Credentials, trust, proxies, redirects and servers that fail.

use std::time::{Duration, Instant};

use loam_e2e::eventually;
use loam_e2e::registry::{Fault, Proxy, Response};

use super::*;

const TOKEN: &str = "right-token";

fn tokens_seen(server: &Registry, part: &str) -> Vec<bool> {
    server.requests(part).iter().map(|it| it.header("authorization").is_some()).collect()
}

#[test]
fn a_token_comes_from_the_configuration_or_a_variable_and_is_never_shown() {
    let (registry, _) = registry();
    registry.allow_token(TOKEN);
    check_refused(&user_of(&registry), "needs a token").prints("TF_TOKEN_");
    let settings = format!("credentials {:?} {{\n token = {TOKEN:?}\n}}\n", registry.host());
    let user = || user_of(&registry).with("cli.tfrc", &settings);
    let wrong = user().env(&token_variable(&registry), "wrong-token").env("TF_LOG", "trace");
    check_refused(&wrong, "refused the token").omits("wrong-token");
    user().init();
    assert_eq!(tokens_seen(&registry, "/files/"), [false; 3]);
    user_of(&registry).env(&token_variable(&registry), format!("{TOKEN}\r\n")).init();
}

#[test]
fn a_token_follows_a_redirect_on_its_own_host_only() {
    let ((registry, _), (elsewhere, _)) = (registry(), registry());
    registry.allow_token(TOKEN);
    let versions = "/v1/providers/acme/thing/versions";
    registry.fail(versions, 1, Fault::redirect("/moved"));
    registry.fail("/moved", 1, Fault::redirect(&elsewhere.url(versions)));
    user_of(&registry).env(&token_variable(&registry), TOKEN).init();
    assert_eq!(tokens_seen(&registry, "/moved"), [true]);
    assert_eq!(tokens_seen(&elsewhere, ""), [false]);
}

#[test]
fn redirects_cannot_loop_or_leave_https() {
    let (registry, release) = registry();
    let module = user_of(&registry);
    registry.fail(".zip", 1, Fault::redirect(&format!("http://{}/plain", registry.host())));
    check_refused(&module, "not HTTPS");
    registry.fail(".zip", ALWAYS, Fault::redirect(&release.archive));
    check_refused(&module, "redirects over 10 times");
}

#[test]
fn the_key_in_a_signed_address_is_never_shown() {
    let (registry, release) = registry();
    let url = format!("https://user:hush@{}/files/gone.zip?key=hush", registry.host());
    registry.edit(&release.document, |it| it["download_url"] = url.into());
    check_refused(&user_of(&registry), "/files/gone.zip answered 404").omits("hush");
}

#[test]
fn passing_faults_are_retried() {
    let (registry, _) = registry();
    let busy = Response::new(429, "").header("Retry-After", "1");
    registry.fail("terraform.json", 1, Fault::status(502));
    registry.fail("/versions", 1, Fault::Answer(busy));
    registry.fail(".zip", 1, Fault::Cut);
    let (module, start) = (user_of(&registry), Instant::now());
    assert_eq!(installed(&module.init()), "1.0.0");
    assert!(start.elapsed() > Duration::from_millis(1500));
    assert_eq!(downloads(&registry), 2);
}

#[test]
fn a_silent_server_is_left_and_asked_again() {
    let (registry, _) = registry();
    registry.fail(".zip", 1, Fault::Silence);
    registry.fail(".zip", 1, Fault::Stall);
    let module = user_of(&registry).env("TF_REGISTRY_CLIENT_TIMEOUT", "1").init();
    assert_eq!(installed(&module), "1.0.0");
    registry.fail("/versions", ALWAYS, Fault::Silence);
    let module = module.env("TF_REGISTRY_DISCOVERY_RETRY", "0");
    module.loam("init -upgrade").fails().prints("timed out");
}

#[test]
fn an_interrupt_ends_a_download() {
    let (registry, _) = registry();
    registry.fail(".zip", 1, Fault::Stall);
    let module = user_of(&registry);
    let mut running = module.start_loam("init");
    eventually("the download", || registry.requests(".zip").pop().ok_or("none".into()));
    // Not SIGINT, which a shell leaves ignored in what it runs in the background.
    running.process.signal("TERM");
    assert_ne!(running.finish().code, Some(0));
    assert_eq!(downloads(&registry), 1);
}

#[test]
fn a_lasting_fault_is_reported_and_what_was_installed_stays() {
    let (registry, _) = registry();
    let module = user_of(&registry).init();
    let lock = module.read(LOCK);
    publish(&registry, "2.0.0");
    let away = Response::new(429, "").header("Retry-After", "3600");
    let huge = Response::new(200, "").header("Content-Length", "5000000000");
    for (fault, cause, attempts) in [
        (Fault::status(503), "503 Service Unavailable", 4),
        (Fault::Answer(away), "429 Too Many Requests", 1),
        (Fault::status(403), "403 Forbidden", 1),
        (Fault::Answer(huge), "sends over 4 GiB", 1),
    ] {
        let before = downloads(&registry);
        registry.recover();
        registry.fail(".zip", ALWAYS, fault);
        module.loam("init -upgrade").fails().prints(cause).prints("acme/thing 2.0.0");
        assert_eq!(downloads(&registry) - before, attempts);
    }
    assert_eq!((installed(&module), module.read(LOCK)), ("1.0.0".into(), lock));
}

#[test]
fn an_oversized_document_is_refused() {
    let (registry, release) = registry();
    registry.put(&release.sums, vec![b' '; 17 << 20]);
    check_refused(&user_of(&registry), "sends over 16 MiB");
}

#[test]
fn a_private_authority_must_be_named() {
    let (registry, _) = registry();
    let without_file = || user_of(&registry).env("SSL_CERT_FILE", "");
    check_refused(&without_file(), "SSL_CERT_FILE");
    let text = user_of(&registry).with("ca.pem", "text").env("SSL_CERT_FILE", "ca.pem");
    check_refused(&text, "must hold certificates in PEM");
    assert!(registry.requests("").is_empty());
    without_file().env("SSL_CERT_DIR", Authority::shared().file.parent().unwrap()).init();
}

#[test]
fn a_self_signed_certificate_serves_if_it_is_trusted_and_has_the_name() {
    let trusting = |name| {
        let (registry, pem) = Registry::self_signed(name);
        publish(&registry, "1.0.0");
        check_refused(&user_of(&registry), "Server is not trusted");
        let as_saved = format!("\u{feff}{}", pem.replace('\n', "\r\n"));
        user_of(&registry).with("ca.pem", &as_saved).env("SSL_CERT_FILE", "ca.pem").loam("init")
    };
    trusting("127.0.0.1").succeeds();
    trusting("registry.test").fails().prints("not valid for name");
}

#[test]
fn a_proxy_carries_everything_but_loopback() {
    let (registry, _) = registry();
    let proxy = Proxy::to(&registry);
    let address = format!("http://user:secret@{}", proxy.host());
    user_of(&registry).env("HTTPS_PROXY", &address).init();
    assert!(proxy.requests().is_empty());

    let module = module("registry.test", "1.0.0").env("https_proxy", &address).init();
    assert_eq!(installed(&module), "1.0.0");
    let tunnel = &proxy.requests()[0];
    assert_eq!((&*tunnel.method, &*tunnel.path), ("CONNECT", "registry.test:443"));
    assert_eq!(tunnel.header("proxy-authorization"), Some("Basic dXNlcjpzZWNyZXQ="));
    assert!(registry.requests("").iter().all(|it| it.header("proxy-authorization").is_none()));
}
