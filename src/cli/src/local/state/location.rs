//! Where a directory's state is: the default place, or the one that a `local` backend names.

use std::path::{Path, PathBuf};

use loam_engine::config::ModuleLoader;
use loam_lang::eval::evaluate_constant;
use loam_lang::syntax::{Block, Body, Name, parse_json, parse_native};
use loam_lang::{Diagnostic, Diagnostics, SourceFile};

use crate::local::directory::{DEFAULT_WORKSPACE, Directory};
use crate::local::{OrFail, Outcome};

const FILE_NAME: &str = "terraform.tfstate";
const WORKSPACES: &str = "terraform.tfstate.d";

/// A fault elsewhere in the configuration must not keep anyone from reading state.
pub async fn of_directory(directory: &Directory) -> Outcome<PathBuf> {
    let root = directory.modules().root().await.or_fail("Cannot read the configuration")?;
    let mut files: Vec<_> = root.files.iter().collect();
    files.retain(|(_, text)| text.contains("backend") || text.contains("cloud"));
    files.sort_by_key(|(name, _)| name.contains("override."));
    let backend = files.into_iter().rev().find_map(|(name, text)| backend_in(name, text));
    of_backend(directory, backend.as_ref())
}

fn backend_in(name: &str, text: &str) -> Option<(Name, Body)> {
    let parse = if name.ends_with(".json") { parse_json } else { parse_native };
    let file = parse(&SourceFile::new(name, text), &mut Diagnostics::new());
    blocks(&file, "terraform", 0).find_map(|settings| {
        let block = blocks(&settings.body, "backend", 1)
            .chain(blocks(&settings.body, "cloud", 0))
            .next()?;
        Some((block.labels.first().unwrap_or(&block.kind).clone(), Body::clone(&block.body)))
    })
}

fn blocks(body: &Body, kind: &'static str, labels: usize) -> impl Iterator<Item = Block> + use<> {
    let body = body.with_blocks(|name| (name == kind).then_some(labels), &mut Diagnostics::new());
    body.blocks.into_iter().filter(move |block| &*block.kind.text == kind)
}

pub fn of_backend(directory: &Directory, backend: Option<&(Name, Body)>) -> Outcome<PathBuf> {
    let place = |file: &str, workspaces: &str| match directory.workspace.as_str() {
        DEFAULT_WORKSPACE => PathBuf::from(file),
        name => Path::new(workspaces).join(name).join(FILE_NAME),
    };
    let usual = place(FILE_NAME, WORKSPACES);
    let Some((kind, body)) = backend else { return Ok(usual) };
    let refuse = |summary: String, detail: String| {
        Err(Diagnostic::error(summary, detail).at(&kind.span).into())
    };
    if &*kind.text != "local" {
        let detail = format!(
            "Loam's commands keep state in a local file, and this block puts it elsewhere. Fetch \
             it with `tofu state pull > {FILE_NAME}`, then remove the block."
        );
        return refuse(format!("Unsupported backend {:?}", kind.text), detail);
    }
    let (file, workspaces) = local_settings(body)?;
    let path = place(&file, &workspaces);
    if !path.exists() && usual.metadata().is_ok_and(|it| it.len() > 0) {
        let (usual, path) = (usual.display(), path.display());
        let detail = format!("There is state in {usual}, and none in {path}. Move it there.");
        return refuse("The state is not where the backend expects it".into(), detail);
    }
    Ok(path)
}

fn local_settings(body: &Body) -> Outcome<(String, String)> {
    let invalid = |span| {
        let detail = "The local backend takes only `path` and `workspace_dir`, each a string.";
        Diagnostic::error("Invalid backend setting", detail).at(span)
    };
    if let Some(block) = body.blocks.first() {
        return Err(invalid(&block.header).into());
    }
    let (mut file, mut workspaces) = (FILE_NAME.to_owned(), WORKSPACES.to_owned());
    for attribute in &body.attributes {
        let value = evaluate_constant(&attribute.value)?;
        match (&*attribute.name.text, value.as_str().filter(|text| !text.is_empty())) {
            ("path", Some(text)) => file = text.into(),
            ("workspace_dir", Some(text)) => workspaces = text.into(),
            _ => return Err(invalid(&attribute.name.span).into()),
        }
    }
    Ok((file, workspaces))
}
