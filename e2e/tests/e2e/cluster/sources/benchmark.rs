//! `make bench-sources`: what a second Stack downloads, and the controller's memory by the size of
//! a download. `docs/sources.md` has the method and the figures.

use std::fs;
use std::time::Instant;

use loam_e2e::registry::{Registry, zip};
use loam_e2e::testbed;

use super::providers::{online, using_null};
use super::*;

const PADDING_MIB: [usize; 3] = [1, 16, 128];

#[test]
#[ignore = "a benchmark"]
#[expect(clippy::print_stdout, reason = "the figures are the result")]
fn downloads_and_memory() {
    println!("\n| Downloaded | First Stack | Second Stack | Controller's peak memory |");
    println!("|---|---|---|---|");
    let peaks = PADDING_MIB.map(|mib| {
        let (row, peak) = measure(mib);
        println!("{row} {:.1} MiB |", peak as f64 / 1024.0);
        peak
    });
    assert!(peaks[2] < peaks[0] + (16 << 10), "the controller grew with the download");
}

/// Gives the start of a row, and the peak in KiB.
fn measure(mib: usize) -> (String, u64) {
    let (host, registry) = (online(&format!("bench-{mib}")), Registry::start());
    let padding = vec![b'x'; mib << 20];
    let program = testbed::package("null").read_dir().unwrap().next().unwrap().unwrap();
    let program = fs::read(program.path()).unwrap();
    let provider = zip(&[("terraform-provider-null", &program), ("padding", &padding)]);
    let module = zip(&[("main.tf", &using_null(&registry).into_bytes()), ("padding", &padding)]);
    let mut row = format!("| {} MiB |", (provider.len() + module.len()) >> 20);
    registry.publish_provider("acme/null", "1.0.0", provider);
    registry.put("/files/module.zip", module);
    registry.publish_module_at("acme/db/aws", "1.0.0", &registry.url("/files/module.zip"));

    let controller = host.start();
    let mut spec = auto();
    spec["source"]["registry"]["address"] = format!("{}/acme/db/aws", registry.host()).into();
    for (name, expected) in [("first", 2), ("second", 0)] {
        let (before, start) = (registry.requests(".zip").len(), Instant::now());
        host.team.apply(stack(name, spec.clone()));
        host.team.wait_for_phase(name, "Ready");
        let archives = registry.requests(".zip").len() - before;
        row += &format!(" {archives} archives, {:.1} s |", start.elapsed().as_secs_f64());
        assert_eq!(archives, expected, "downloads of the {name} Stack");
    }
    let status = fs::read_to_string(format!("/proc/{}/status", controller.process.id())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    (row, peak.trim_end_matches("kB").trim().parse().unwrap())
}
