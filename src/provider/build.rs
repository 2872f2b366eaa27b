fn main() -> Result<(), Box<dyn std::error::Error>> {
    let files = ["plugin.proto", "tfplugin.proto", "tfplugin5.proto", "tfplugin6.proto"];
    for file in files {
        println!("cargo::rerun-if-changed=../../proto/{file}");
    }
    tonic_prost_build::configure()
        .build_server(false)
        .bytes(".tfplugin.SchemaReply")
        .bytes(".tfplugin.Block")
        .bytes(".tfplugin6.NestedAttributes")
        .compile_fds(protox::compile(files, ["../../proto"])?)?;
    Ok(())
}
