//! `templatefile` and `templatestring`.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use super::limits::{MAX_NESTED_TEMPLATES, MAX_TEMPLATE_DEPTH};
use super::signature::{Call, Function, Outcome, any, failure, string};
use super::{CallError, Host, files};
use crate::eval::{Scope, evaluate};
use crate::syntax::{Traversal, is_identifier, parse_template};
use crate::value::{Entries, normalise};
use crate::{Diagnostic, Diagnostics, SourceFile, Type, Value};

pub(super) fn functions() -> Vec<Function> {
    let template = |name, variables, body| {
        Function::new(name, [string().with_marks(), variables], Type::Dynamic, body).nullable()
    };
    vec![
        template("templatefile", any(), |call| {
            let name = if call.is_secret(0) { "<template>" } else { call.text(0) };
            render(call, name, &normalise(&files::read_text(call)?))
        }),
        template("templatestring", any().with_marks(), |call| {
            render(call, "<template>", call.text(0))
        }),
    ]
}

fn render(call: &Call, name: &str, text: &str) -> Outcome {
    let depth = call.host.template_depth() + 1;
    count_render(depth)?;
    let variables = call[1].as_mapping().ok_or_else(|| call.wrong_type(1, "a map or object"))?;
    if let Some(name) = variables.keys().find(|name| !is_identifier(name)) {
        let cause = format!("{name:?} is not an identifier");
        return Err(call.fault_with_cause(1, "a variable's name is not valid", cause));
    }
    let nested = |faults| CallError::Nested(without_secrets(call, faults));
    let template = parse_template(&SourceFile::new(name, text)).map_err(nested)?;
    // Even a branch that is not taken may name only variables that were given.
    let references = template.references();
    if let Some(missing) = references.iter().find(|used| !variables.contains_key(&used.root.text)) {
        return Err(nested(undefined(missing).into()));
    }
    let scope = TemplateScope { variables, outer: call.host, depth };
    Ok(evaluate(&template, &scope).map_err(nested)?.marked(call.marks()))
}

/// Counts the templates under the outermost one. Once one is refused, so are all that follow, or a
/// template that calls itself twice would fail only after two to the power of the depth.
fn count_render(depth: usize) -> Outcome<()> {
    thread_local! {
        static RENDERED: Cell<usize> = const { Cell::new(0) };
        static TOO_DEEP: Cell<bool> = const { Cell::new(false) };
    }
    RENDERED.set(if depth == 1 { 0 } else { RENDERED.get() + 1 });
    TOO_DEEP.set(depth > MAX_TEMPLATE_DEPTH || (depth > 1 && TOO_DEEP.get()));
    if TOO_DEEP.get() {
        return Err(failure(format!(
            "templates nest past the limit of {MAX_TEMPLATE_DEPTH} levels"
        )));
    }
    if RENDERED.get() > MAX_NESTED_TEMPLATES {
        return Err(failure(format!(
            "a template renders more than the limit of {MAX_NESTED_TEMPLATES} others"
        )));
    }
    Ok(())
}

/// The template's own faults cannot tell that its text or its variables were secret.
fn without_secrets(call: &Call, mut faults: Diagnostics) -> Diagnostics {
    if call.host.template_depth() > 0 {
        faults.truncate(1);
    }
    let is_hidden =
        call.is_secret(0) || (call.is_secret(1) && call[1].deep_marks() == call[1].marks());
    for fault in faults.iter_mut().filter(|_| is_hidden) {
        fault.detail = "The details are hidden, as the template was given a secret value.".into();
        fault.values.clear();
        fault.span.take_if(|_| call.is_secret(0));
    }
    faults
}

fn undefined(reference: &Traversal) -> Diagnostic {
    let name = &reference.root.text;
    let summary = format!("The template uses {name:?}, which is not among its variables");
    Diagnostic::error(summary, "A template sees only what the second argument holds.")
        .at(&reference.root.span)
}

struct TemplateScope<'a> {
    variables: &'a Entries,
    outer: &'a dyn Host,
    depth: usize,
}

impl Scope for TemplateScope<'_> {
    fn lookup(&self, reference: &Traversal) -> Result<(Value, usize), Diagnostic> {
        let value = self.variables.get(&reference.root.text).ok_or_else(|| undefined(reference))?;
        Ok((value.clone(), 0))
    }

    fn host(&self) -> &dyn Host {
        self
    }
}

impl Host for TemplateScope<'_> {
    fn base_dir(&self) -> &Path {
        self.outer.base_dir()
    }

    fn note_read(&self, path: &Path) {
        self.outer.note_read(path);
    }

    fn now(&self) -> Option<jiff::Timestamp> {
        self.outer.now()
    }

    fn plan_time(&self) -> Option<jiff::Timestamp> {
        self.outer.plan_time()
    }

    fn random_bytes(&self) -> Option<[u8; 16]> {
        self.outer.random_bytes()
    }

    fn call_provider_function(&self, name: &str, _arguments: &[Value]) -> Outcome {
        let advice = "Call it outside the template and pass its result in.";
        Err(CallError::Undefined(format!("A template cannot call {name:?}. {advice}")))
    }

    fn template_depth(&self) -> usize {
        self.depth
    }

    fn home_dir(&self) -> Option<PathBuf> {
        self.outer.home_dir()
    }
}
