//! The top-level blocks of all of a module's files, with duplicates refused and overrides merged.

use std::collections::{BTreeMap, HashMap};

use loam_lang::diagnostic::did_you_mean;
use loam_lang::eval::evaluate_constant;
use loam_lang::syntax::{Attribute, Block, parse_json, parse_native};
use loam_lang::{Diagnostic, Diagnostics, SourceFile, Span, Str};
use loam_model::plan::ModuleFiles;

use super::fields::{Fields, Shapes};
use super::{duplicate, forms, overrides};
use crate::config::loader::file_name;

const TOP_LEVEL: Shapes = &[
    ("terraform", &[]),
    ("required_providers", &[]),
    ("locals", &[]),
    ("provider", &["name"]),
    ("variable", &["name"]),
    ("output", &["name"]),
    ("module", &["name"]),
    ("check", &["name"]),
    ("resource", &["type", "name"]),
    ("data", &["type", "name"]),
    ("ephemeral", &["type", "name"]),
    ("moved", &[]),
    ("removed", &[]),
    ("import", &[]),
];

#[derive(Default)]
pub(super) struct Declarations {
    pub named: Vec<Block>,
    /// `moved`, `removed` and `import` blocks.
    pub unnamed: Vec<Block>,
    pub locals: BTreeMap<Str, Attribute>,
    /// The `terraform` blocks of all ordinary files, then those of each override file.
    pub settings: Vec<Vec<Block>>,
    pub is_partial: bool,
    /// Where in `named` each address stands.
    positions: HashMap<String, usize>,
}

struct FileName<'a> {
    stem: &'a str,
    is_tofu: bool,
    is_json: bool,
}

impl<'a> FileName<'a> {
    /// Hidden files are passed over; editors' other leftovers have no known extension.
    fn parse(name: &'a str) -> Option<Self> {
        let native = name.strip_suffix(".json");
        let (stem, extension) = native.unwrap_or(name).rsplit_once('.')?;
        let parsed = Self { stem, is_tofu: extension == "tofu", is_json: native.is_some() };
        (matches!(extension, "tf" | "tofu") && !name.starts_with('.')).then_some(parsed)
    }

    fn is_override(&self) -> bool {
        self.stem == "override" || self.stem.ends_with("_override")
    }

    fn is_shadowed_in(&self, files: &ModuleFiles) -> bool {
        let json = if self.is_json { ".json" } else { "" };
        !self.is_tofu && files.files.contains_key(&format!("{}.tofu{json}", self.stem))
    }
}

pub fn is_configuration_file(name: &str) -> bool {
    FileName::parse(name).is_some()
}

impl Declarations {
    pub fn of(files: &ModuleFiles, faults: &mut Diagnostics) -> Self {
        let mut declarations = Self { settings: vec![vec![]], ..Self::default() };
        let mut override_files = vec![];
        for (name, text) in &files.files {
            let Some(kind) = FileName::parse(name).filter(|it| !it.is_shadowed_in(files)) else {
                continue;
            };
            let parse = if kind.is_json { parse_json } else { parse_native };
            let mut syntax_faults = Diagnostics::new();
            let file = SourceFile::new(file_name(&files.dir, name), text);
            let body = parse(&file, &mut syntax_faults);
            let is_sound = !syntax_faults.has_errors();
            faults.extend(syntax_faults);
            declarations.is_partial |= !is_sound;
            if !is_sound {
                continue;
            }
            let blocks = Fields::of_body(&body, &body.span, TOP_LEVEL, faults).into_blocks();
            if kind.is_override() {
                override_files.push(blocks);
            } else {
                blocks.into_iter().for_each(|block| declarations.declare(block, faults));
            }
        }
        if declarations.is_partial {
            return declarations;
        }
        for blocks in override_files {
            declarations.settings.push(vec![]);
            blocks.into_iter().for_each(|block| declarations.amend(block, faults));
        }
        declarations
    }

    fn declare(&mut self, block: Block, faults: &mut Diagnostics) {
        match &*block.kind.text {
            "terraform" => {
                self.settings.last_mut().into_iter().for_each(|it| it.push(block.clone()))
            }
            "required_providers" => {
                let detail = "It belongs inside a terraform block.";
                let fault = Diagnostic::error("Misplaced required_providers block", detail);
                faults.push(fault.at(&block.header));
            }
            "locals" => {
                for local in Fields::of(&block, &[], faults).into_attributes() {
                    let name = local.name.clone();
                    forms::check_name(&name, "local", faults);
                    if let Some(first) = self.locals.insert(name.text.clone(), local) {
                        let address = format!("local.{}", name.text);
                        faults.push(duplicate("local", &address, &first.name.span, &name.span));
                    }
                }
            }
            "moved" | "removed" | "import" => self.unnamed.push(block),
            _ => {
                let address = address(&block);
                if let Some(&first) = self.positions.get(&address) {
                    let (what, first) = (format!("{} block", block.kind.text), &self.named[first]);
                    return faults.push(duplicate(&what, &address, &first.header, &block.header));
                }
                self.positions.insert(address, self.named.len());
                self.named.push(block);
            }
        }
    }

    /// Takes in a block of an override file.
    fn amend(&mut self, block: Block, faults: &mut Diagnostics) {
        match &*block.kind.text {
            "terraform" | "required_providers" => self.declare(block, faults),
            "locals" => {
                for local in Fields::of(&block, &[], faults).into_attributes() {
                    let name = &local.name;
                    if let Some(base) = self.locals.get_mut(&name.text) {
                        *base = local;
                    } else {
                        let hint = did_you_mean(&name.text, self.locals.keys());
                        faults.push(no_base(&format!("local.{}", name.text), &hint, &name.span));
                    }
                }
            }
            "moved" | "removed" | "import" | "check" => {
                faults.push(overrides::refused(&block.kind))
            }
            kind => {
                let address = address(&block);
                match self.positions.get(&address) {
                    Some(&base) => overrides::merge(&mut self.named[base], &block, faults),
                    // A default configuration exists whether or not a block says so.
                    None if kind == "provider" && alias(&block).is_none() => {
                        self.declare(block, faults);
                    }
                    None => {
                        let hint = did_you_mean(&address, self.named.iter().map(self::address));
                        faults.push(no_base(&address, &hint, &block.header));
                    }
                }
            }
        }
    }
}

/// Such as `var.a`, `data.b.c` or `provider.d.alias`.
fn address(block: &Block) -> String {
    let prefix = match &*block.kind.text {
        "variable" => "var",
        kind => kind,
    };
    let labels = block.labels.iter().map(|label| label.text.to_string());
    let alias = (prefix == "provider").then(|| alias(block)).flatten();
    [prefix.to_owned()].into_iter().chain(labels).chain(alias).collect::<Vec<_>>().join(".")
}

fn alias(block: &Block) -> Option<String> {
    let alias = &block.body.attributes.iter().find(|it| &*it.name.text == "alias")?.value;
    let text = evaluate_constant(alias).ok().and_then(|value| value.as_str().map(str::to_owned));
    Some(text.unwrap_or_else(|| alias.span.text().to_owned()))
}

fn no_base(address: &str, hint: &str, span: &Span) -> Diagnostic {
    let detail = format!("No ordinary file of this module declares {address}.{hint}");
    Diagnostic::error("Nothing to override", detail).at(span)
}
