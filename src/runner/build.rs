fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=../../proto/runner.proto");
    let descriptors = protox::compile(["runner.proto"], ["../../proto"])?;
    let builder = tonic_prost_build::configure().build_transport(false);
    Ok(builder.btree_map(".").bytes(".").compile_fds(descriptors)?)
}
