//! Addresses alone. Nothing here fetches.

use super::checksum::Checksum;
use super::git::Remote;
use super::{Address, Source};

/// Compares with the source that OpenTofu records, which must also read back as itself.
#[track_caller]
fn check(written: &str, normal: &str) {
    assert_eq!(Address::parse(written, None).unwrap().normal(), normal);
    assert_eq!(Address::parse(normal, None).unwrap().normal(), normal);
}

#[track_caller]
fn check_refused(written: &str, words: &str) {
    let error = Address::parse(written, None).unwrap_err().to_string();
    assert!(error.contains(words) && !error.contains("s3cret"), "{error}");
}

#[test]
fn local_paths_are_tidied() {
    check("./a/../b/", "./b");
    check("..\\a\\b", "../a/b");
    check("./../a", "../a");
}

#[test]
fn a_registry_address_gets_its_host() {
    check("acme/db/aws", "registry.opentofu.org/acme/db/aws");
    check("Example.COM:443/acme/db/aws//a/./b", "example.com/acme/db/aws//a/b");
    check("127.0.0.1:8443/acme/db/aws", "127.0.0.1:8443/acme/db/aws");
}

#[test]
fn shorthands_are_spelled_out() {
    check("github.com/acme/db", "git::https://github.com/acme/db.git");
    check("github.com/acme/db/aws", "git::https://github.com/acme/db.git//aws");
    check(
        "github.com/acme/db.git/a//b?ref=x/y",
        "git::https://github.com/acme/db.git//a/b?ref=x/y",
    );
    check("bitbucket.org/acme/db//a?ref=v1", "git::https://bitbucket.org/acme/db.git//a?ref=v1");
    check("git@example.com:acme/db.git//a", "git::ssh://git@example.com/acme/db.git//a");
    check(
        "git::git@example.com:db?ref=x/y&depth=1",
        "git::ssh://git@example.com/db?depth=1&ref=x%2Fy",
    );
    check("/srv/db", "file:///srv/db");
    check("git::/srv/db//a?ref=v1", "git::file:///srv/db//a?ref=v1");
}

#[test]
fn a_url_is_parted_from_its_directory_and_ref() {
    let written = "git::https://me:s3cret@example.com/db.git//a/b?ref=v1&depth=1";
    let Address::Package(address) = Address::parse(written, None).unwrap() else { panic!() };
    let url = "https://me:s3cret@example.com/db.git".into();
    assert_eq!(address.source, Source::Git { url, reference: Some("v1".into()), ssh_key: None });
    assert_eq!(format!("{address:?}"), "https://example.com/db.git//a/b");
}

#[test]
fn other_sources_are_refused_by_name() {
    check_refused("hg::https://me:s3cret@example.com/db", "Mercurial");
    check_refused("s3::https://example.com/db.zip", "Amazon S3");
    check_refused("bucket.s3.amazonaws.com/db.zip", "Amazon S3");
    check_refused("gcs::https://example.com/db.zip", "Google Cloud Storage");
    check_refused("ftp://me:s3cret@example.com/db.zip", "\"ftp\"");
    check_refused("modules/db", "A local path starts with");
    check_refused("git::https://example.com/db//../a", "outside the package");
    check_refused("git::https://example.com/db?tag=v1", "only ref, depth and sshkey");
    check_refused("oci://example.com/db?tag=a&digest=sha256:0", "either ?tag=TAG or ?digest");
    assert!(Address::parse("git::https://example.com/db", Some("1.0.0")).is_err());
}

#[test]
fn no_repository_url_can_be_an_option_or_a_helper() {
    for url in [
        "--upload-pack=x",
        "ssh://-oProxyCommand=x/db",
        "ssh://%2DoProxyCommand=x/db",
        "ssh://-l@example.com/db",
        "git@-oProxyCommand=x:db",
        "example.com:-x",
        "ext::sh",
        "ext://sh",
        "https://example.com/a\nb",
        "me:s3cret@example.com:db",
        "../db",
    ] {
        let error = Remote::parse(url).err().expect(url).to_string();
        assert!(error.contains("cannot be used") && !error.contains("s3cret"), "{error}");
    }
}

#[test]
fn a_submodule_inherits_credentials_only_on_the_same_server() {
    let find = |parent, url| {
        let remote = Remote::parse(parent).unwrap().submodule(url).ok()?;
        Some((remote.to_string(), remote.login.is_some()))
    };
    let parent = "https://me:s3cret@example.com/acme/db.git";
    assert_eq!(find(parent, "../net.git"), Some(("https://example.com/acme/net.git".into(), true)));
    assert_eq!(
        find(parent, "https://example.org/a"),
        Some(("https://example.org/a".into(), false))
    );
    assert_eq!(find("me@example.com:a/b", "../c"), Some(("me@example.com:a/c".into(), false)));
    assert_eq!(find(parent, "/srv/db"), None);
}

#[test]
fn a_list_of_sums_is_read_in_either_style() {
    let (empty, other) = ("d41d8cd98f00b204e9800998ecf8427e", "0".repeat(32));
    let gnu = format!("{other}  b.zip\r\n{empty} *dist/a.zip\r\n");
    for list in [gnu, format!("MD5 (b.zip) = {other}\nMD5 (a.zip) = {empty}")] {
        let check =
            |name| Checksum::in_list(&list, name).map(|it| it.check(&b""[..], "It").is_ok());
        assert_eq!(["a.zip", "b.zip", "c.zip"].map(check), [Some(true), Some(false), None]);
    }
}
