//! The command line and the environment.

use loam_e2e::Module;

use super::{SIMPLE, answering, check_refused, has_file};

#[test]
fn a_flag_takes_one_dash_or_two_and_its_last_value_counts() {
    let module = Module::new(SIMPLE);
    module.loam("plan -detailed-exitcode -var text=one").exits_with(2).prints("\"one\"");
    module.loam("plan --detailed-exitcode=true --var=text=a=b").exits_with(2).prints("\"a=b\"");
    module.loam("plan -detailed-exitcode -detailed-exitcode=false").succeeds();
    module.apply();
    module.loam("plan -detailed-exitcode").succeeds();
}

#[test]
fn a_bad_command_line_is_refused_by_name_and_changes_nothing() {
    let module = Module::new(SIMPLE).with("empty.txt", "# none\n").with("bad.txt", "a.b\nc\n");
    for (args, cause) in [
        ("plan -generate-config-out=x.tf", "Unsupported flag -generate-config-out"),
        ("apply -auto-aprove", "Did you mean -auto-approve?"),
        ("import a.b c", "import"),
        ("plan -parallelism=0", "-parallelism"),
        ("plan -lock-timeout=soon", "write a duration"),
        ("plan -input=perhaps", "-input"),
        ("plan -var text", "NAME=VALUE"),
        ("plan -var txet=1", "txet"),
        ("plan -var-file=absent.tfvars", "absent.tfvars"),
        ("plan -target=terraform_data", "name is missing"),
        ("plan -target=a.b -exclude=a.c", "Conflicting flags"),
        ("plan -replace=data.a.b", "managed resource"),
        ("plan -target-file=bad.txt", "bad.txt:2"),
        ("destroy -auto-approve -target-file=empty.txt", "No address in empty.txt"),
        ("destroy -refresh-only", "Conflicting flags"),
        ("plan -out=absent/tfplan", "absent/tfplan"),
        ("apply -json", "-auto-approve"),
        ("init -upgrade -lockfile=readonly", "Conflicting flags"),
        ("providers schema", "-json"),
        ("-chdir=absent plan", "Cannot enter absent"),
    ] {
        if args.contains("-json") {
            module.loam(args).fails().prints(cause);
        } else {
            check_refused(&module, args, cause);
        }
        assert!(!has_file(&module, "terraform.tfstate"), "{args}");
    }
}

#[test]
fn variables_count_in_the_order_in_which_they_are_typed() {
    let module = Module::new(SIMPLE).with("f.tfvars", "text = \"file\"").env("TF_VAR_text", "env");
    let planned = |flags| module.plan(flags)["variables"]["text"]["value"].clone();
    assert_eq!(planned(""), "env");
    assert_eq!(planned("-var text=flag -var-file f.tfvars"), "file");
    assert_eq!(planned("-var-file f.tfvars -var text=flag"), "flag");
}

#[test]
fn the_environment_adds_flags_that_typed_ones_override() {
    let module = Module::new(SIMPLE).env("TF_CLI_ARGS_plan", "-var 'text=two words'");
    module.loam("plan").succeeds().prints("two words");
    module.loam("plan -var text=typed").succeeds().prints("typed");
    check_refused(&module.env("TF_CLI_ARGS", "'"), "plan", "TF_CLI_ARGS");
}

#[test]
fn a_missing_variable_is_asked_for_unless_input_is_off() {
    let module = Module::new(&SIMPLE.replace("default = \"default\"", "description = \"Any\""));
    answering(&module, "plan", "typed\r\n").succeeds().prints("var.text Any").prints("\"typed\"");
    answering(&module, "plan", "").fails().prints("main.tf:2");
    answering(&module, "plan -input=false", "typed\n").fails().omits("Value:");
}

#[test]
fn a_file_of_targets_may_have_comments_and_windows_line_ends() {
    let module = Module::new("resource \"terraform_data\" \"a\" { count = 3 }")
        .with("list", "\u{feff}# two\r\n terraform_data.a[0] \r\n\r\nterraform_data.a[2]");
    module.loam("plan -target-file=list").succeeds().prints("2 to add");
    module.loam("plan -exclude-file=list").succeeds().prints("1 to add");
}

#[test]
fn chdir_moves_everything_but_path_cwd() {
    let main = "output \"cwd\" { value = path.cwd }";
    let module = Module::new("").with("inner/main.tf", main);
    module.loam("-chdir=inner apply -auto-approve").succeeds();
    let cwd = module.loam("-chdir=inner output -raw cwd").succeeds().stdout;
    assert_eq!(cwd, module.directory().canonicalize().unwrap().to_str().unwrap());
    assert!(has_file(&module, "inner/terraform.tfstate"));
}

#[test]
fn a_workspace_keeps_its_state_where_opentofu_does() {
    let module = Module::new("output \"name\" { value = terraform.workspace }");
    module.plan("");
    let module = module.env("TF_WORKSPACE", "blue");
    check_refused(&module, "apply tfplan", "another workspace");
    module.apply();
    assert_eq!(module.tofu("output -raw name").succeeds().stdout, "blue");
    check_refused(&module.env("TF_WORKSPACE", "../x"), "plan", "workspace name");
}

#[test]
fn providers_need_init_and_go_to_the_data_directory() {
    let module = Module::new("resource \"null_resource\" \"a\" {}").env("TF_DATA_DIR", "data");
    check_refused(&module, "plan", "init");
    check_refused(&module, "init -lockfile=readonly", "hashicorp/null");
    module.loam("init -input=false").succeeds().prints("hashicorp/null");
    module.loam("init -lockfile=readonly").succeeds();
    module.apply();
    assert!(has_file(&module, "data/providers") && !has_file(&module, ".terraform"));
}

#[test]
fn a_local_backend_is_honoured_and_any_other_refused_with_its_line() {
    let backend = "terraform {\n  backend \"local\" { path = \"state/here.json\" }\n}";
    let module = Module::new(SIMPLE);
    module.apply();
    module.write("backend.tf", backend);
    check_refused(&module, "plan", "Move it there");
    module.write("state/here.json", module.read("terraform.tfstate"));
    module.loam("apply -auto-approve -var text=moved").succeeds().prints("0 added, 1 changed");
    assert!(module.read("state/here.json").contains("moved") && module.output("text") == "moved");

    module.edit("backend.tf", "\"local\"", "\"s3\"");
    for args in ["init", "plan", "output", "state list"] {
        check_refused(&module, args, "backend.tf:2");
    }
    module.loam("init -backend=false").succeeds();
    module.loam("validate").succeeds();
}

#[test]
fn debug_logs_go_to_standard_error_or_a_file() {
    let module = Module::new(SIMPLE);
    assert_eq!(module.loam("plan").succeeds().stderr, "");
    let module = module.env("TF_LOG", "debug");
    assert!(module.loam("plan").succeeds().stderr.contains("DEBUG"));
    let module = module.env("TF_LOG_PATH", "log");
    assert_eq!(module.loam("plan").succeeds().stderr, "");
    assert!(module.read("log").contains("DEBUG"));
}

#[test]
fn compact_warnings_take_a_line_each() {
    let module = Module::new(SIMPLE).with("terraform.tfvars", "stray = 1\n");
    let warning = |args| {
        let printed = module.loam(args).succeeds().stdout;
        printed[printed.find("Warning: ").expect("a warning")..].lines().count()
    };
    assert!(warning("plan") > 1);
    assert_eq!(warning("plan -compact-warnings"), 1);
}

#[test]
fn a_missing_cli_configuration_is_only_a_warning() {
    let module = Module::new(SIMPLE).env("TF_CLI_CONFIG_FILE", "absent.tfrc");
    module.loam("plan").succeeds().prints("Warning: ").prints("absent.tfrc");
}
