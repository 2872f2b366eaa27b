//! Following module calls from the root down.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use loam_lang::diagnostic::did_you_mean;
use loam_lang::syntax::Expr;
use loam_lang::value::convert;
use loam_lang::{Diagnostic, Diagnostics, Str, Type};
use loam_model::address::ModulePath;
use loam_model::plan::ModuleFiles;

use super::decode::{CallDraft, Draft, discarded_attributes, lenient_constraints};
use super::early::Early;
use super::loader::{is_local, without_credentials};
use super::{LoadOptions, Module, ModuleCall, ModuleId, ModuleLoader, ModuleRequest, providers};

/// These two stop a module that calls itself.
const MAX_DEPTH: usize = 64;
const MAX_MODULES: usize = 20_000;

#[derive(Default)]
pub(super) struct Tree {
    /// By [`ModuleId`].
    pub nodes: Vec<Node>,
    pub files: BTreeMap<ModulePath, ModuleFiles>,
    pub faults: Diagnostics,
    pub deferred: Diagnostics,
    /// By directory, so that a module is decoded once however often it is called.
    drafts: HashMap<String, Arc<Draft>>,
}

pub(super) struct Node {
    pub module: Module,
    pub draft: Arc<Draft>,
}

/// The module that calls module `id`, and the block by which it does.
pub(super) fn caller_of(nodes: &[Node], id: ModuleId) -> Option<(&Node, &CallDraft)> {
    let module = &nodes[id].module;
    let caller = &nodes[module.parent?];
    Some((caller, caller.draft.calls.get(module.path.0.last()?)?))
}

/// A call whose source is known.
struct Pending {
    caller: ModuleId,
    name: Str,
    source: String,
    version: Option<String>,
}

impl Tree {
    pub async fn load(loader: &dyn ModuleLoader, options: &LoadOptions<'_>) -> Self {
        let mut tree = Self::default();
        let mut early = Early::new(options);
        match loader.root().await {
            Ok(files) => tree.add(None, ModulePath::default(), files),
            Err(reason) => {
                tree.faults.push(Diagnostic::error("Cannot load the root module", reason));
                return tree;
            }
        };
        let mut pending = tree.evaluate_early(0, &mut early);
        while let Some(next) = pending.pop() {
            let caller = &tree.nodes[next.caller];
            let (draft, path) = (caller.draft.clone(), caller.module.path.child(&next.name));
            let call = &draft.calls[&next.name];
            if let Some(fault) = tree.past_limits(&path) {
                tree.faults.push(fault.at(&call.span));
                break;
            }
            let request = ModuleRequest {
                path: &path,
                source: &next.source,
                version: next.version.as_deref(),
                caller_dir: &caller.module.dir,
            };
            match loader.module(request).await {
                Ok(files) => {
                    let callee = tree.add(Some(next.caller), path, files);
                    tree.connect(next, call, callee);
                    pending.extend(tree.evaluate_early(callee, &mut early));
                }
                Err(reason) => {
                    let summary = format!("Cannot load module {:?}", next.name);
                    let span = without_credentials(&call.source.span);
                    tree.faults.push(Diagnostic::error(summary, reason).at(&span));
                }
            }
        }
        tree
    }

    fn past_limits(&self, path: &ModulePath) -> Option<Diagnostic> {
        if path.0.len() > MAX_DEPTH {
            let detail = format!("Calls may nest {MAX_DEPTH} deep. Does a module call itself?");
            return Some(Diagnostic::error("Modules are nested too deeply", detail));
        }
        (self.nodes.len() >= MAX_MODULES).then(|| {
            let detail = format!("A configuration may hold {MAX_MODULES} module calls in all.");
            Diagnostic::error("Too many modules", detail)
        })
    }

    fn add(&mut self, parent: Option<ModuleId>, path: ModulePath, files: ModuleFiles) -> ModuleId {
        let draft = self.drafts.entry(files.dir.clone());
        let draft = draft.or_insert_with(|| Arc::new(Draft::of(&files, &mut self.faults))).clone();
        let id = self.nodes.len();
        let module = Module { id, parent, path: path.clone(), ..draft.module.clone() };
        self.nodes.push(Node { module, draft });
        self.files.insert(path, files);
        id
    }

    /// Checks what must be known before anything runs. The first call comes last in the result.
    fn evaluate_early(&mut self, id: ModuleId, early: &mut Early<'_>) -> Vec<Pending> {
        let draft = self.nodes[id].draft.clone();
        if draft.is_partial {
            return vec![];
        }
        for for_each in draft.providers.values().filter_map(|block| block.for_each.as_ref()) {
            if let Some(value) = early.evaluate(&self.nodes, id, for_each, &mut self.faults) {
                self.faults.absorb(providers::check_for_each(&value, &for_each.span));
            }
        }
        let calls =
            draft.calls.iter().filter_map(|(name, call)| self.locate(id, name, call, early));
        let mut pending: Vec<_> = calls.collect();
        pending.reverse();
        pending
    }

    fn locate(
        &mut self,
        caller: ModuleId,
        name: &Str,
        call: &CallDraft,
        early: &mut Early<'_>,
    ) -> Option<Pending> {
        let mut text = |what, expr| self.early_text(caller, what, expr, early);
        let source = text("source", &call.source);
        let version = call.version.as_ref().map_or(Some(None), |expr| text("version", expr));
        let (source, version) = (source?, version?);
        let Some(source) = source.filter(|source| !source.is_empty()) else {
            let fault = Diagnostic::error("Invalid module source", "It must not be null or empty.");
            self.faults.push(fault.at(&call.source.span));
            return None;
        };
        if let (Some(version), Some(expr)) = (&version, &call.version) {
            let checked = if is_local(&source) {
                Err("Only modules from a registry have versions, and this is a local path".into())
            } else {
                lenient_constraints(version)
            };
            self.faults.absorb(checked.map_err(|reason| {
                Diagnostic::error("Invalid module version", format!("{reason}.")).at(&expr.span)
            }))?;
        }
        Some(Pending { caller, name: name.clone(), source, version })
    }

    /// The inner `None` stands for null.
    fn early_text(
        &mut self,
        module: ModuleId,
        what: &str,
        expr: &Expr,
        early: &mut Early<'_>,
    ) -> Option<Option<String>> {
        let value = early.evaluate(&self.nodes, module, expr, &mut self.faults)?;
        let reason = match convert(&value, &Type::String) {
            _ if !value.deep_marks().is_empty() => "must not be sensitive or ephemeral",
            Ok(text) if text.is_known() => return Some(text.as_str().map(str::to_owned)),
            Ok(_) => "must be the same in every run",
            Err(_) => "must be a string",
        };
        let detail = format!("A module's {what} {reason}.");
        self.faults
            .push(Diagnostic::error(format!("Invalid module {what}"), detail).at(&expr.span));
        None
    }

    fn connect(&mut self, pending: Pending, call: &CallDraft, callee: ModuleId) {
        let module = &self.nodes[callee].module;
        self.faults.extend(root_only_blocks(module));
        let arguments = arguments(call, &pending.name, module, &mut self.deferred);
        let connected = ModuleCall {
            callee,
            source: pending.source,
            arguments,
            repetition: call.repetition.clone(),
            depends_on: call.depends_on.clone(),
            span: call.span.clone(),
        };
        self.nodes[pending.caller].module.calls.insert(pending.name, connected);
    }
}

fn root_only_blocks(callee: &Module) -> impl Iterator<Item = Diagnostic> {
    let imports = callee.imports.iter().map(|import| {
        let detail = "Move it to the root module, and start its address with the module's.";
        Diagnostic::error("Import block in a child module", detail).at(&import.span)
    });
    let backends = callee.backend.iter().filter(|(kind, _)| &*kind.text != "cloud");
    imports.chain(backends.map(|(kind, _)| {
        let detail = "It has no effect, as only the root module says where state is kept.";
        Diagnostic::warning("Backend block in a child module", detail).at(&kind.span)
    }))
}

fn arguments(
    call: &CallDraft,
    call_name: &str,
    callee: &Module,
    deferred: &mut Diagnostics,
) -> BTreeMap<Str, Expr> {
    let mut arguments = BTreeMap::new();
    for (name, argument) in &call.arguments {
        let Some(variable) = callee.variables.get(name) else {
            let hint = did_you_mean(name, callee.variables.keys());
            let detail = format!("Module {call_name:?} has no variable {name:?}.{hint}");
            deferred
                .push(Diagnostic::error("Unsupported argument", detail).at(&argument.name.span));
            continue;
        };
        discarded_attributes(&argument.value, &variable.constraint.ty, deferred);
        arguments.insert(name.clone(), argument.value.clone());
    }
    for (name, variable) in &callee.variables {
        if variable.default.is_none() && !arguments.contains_key(name) {
            deferred.push(missing_argument(call, name));
        }
    }
    deferred.extend(call.deferred.iter().cloned());
    arguments
}

pub(super) fn missing_argument(call: &CallDraft, name: &str) -> Diagnostic {
    let detail =
        format!("The module's variable {name:?} has no default, so this call must set it.");
    Diagnostic::error("Missing required argument", detail).at(&call.span)
}
