//! `templatefile` and `templatestring`.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::limits::{MAX_NESTED_TEMPLATES, MAX_TEMPLATE_DEPTH};
use super::signature::{Call, Function, Outcome, any, failure, string};
use super::{CallError, Host, files};
use crate::eval::{Scope, evaluate};
use crate::syntax::{Traversal, is_identifier, parse_template};
use crate::value::{Entries, normalise};
use crate::{Diagnostic, SourceFile, Span, Type, Value};

const UNNAMED: &str = "<template>";

pub(super) fn functions() -> Vec<Function> {
    let template = |name, variables, body| {
        Function::new(name, [string().with_marks(), variables], Type::Dynamic, body).nullable()
    };
    vec![
        template("templatefile", any(), |call| {
            let name = if call.is_secret(0) { UNNAMED } else { call.text(0) };
            render(call, name, &normalise(&files::read_text(call)?))
        }),
        template("templatestring", any().with_marks(), |call| render(call, UNNAMED, call.text(0))),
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
    let file = SourceFile::new(name, text);
    let faulty = |faults| match call.is_secret(0) {
        true => failure("the template has a fault, which is hidden as its source is secret"),
        false => CallError::Nested(faults),
    };
    let template = parse_template(&file).map_err(faulty)?;
    // Even a branch that is not taken may name only variables that were given.
    let references = template.references();
    if let Some(missing) = references.iter().find(|used| !variables.contains_key(&used.root.text)) {
        return Err(faulty(undefined(missing).into()));
    }
    let scope = TemplateScope { variables, outer: call.host, depth };
    let result = evaluate(&template, &scope).map_err(|mut faults| {
        // A template that calls itself would otherwise repeat each fault at every level.
        faults.truncate(if depth > 1 { 1 } else { usize::MAX });
        if call.is_secret(1) {
            faults.iter_mut().for_each(|fault| conceal(fault, &file));
        }
        faulty(faults)
    });
    Ok(result?.marked(call.marks()))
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

/// Within a template, variables may have lost their marks, so any fault might quote one. Even the
/// source of another template might be one.
fn conceal(fault: &mut Diagnostic, template: &Arc<SourceFile>) {
    fault.detail = "The details are hidden, as the template was given a secret value.".into();
    fault.values.clear();
    if fault.span.as_ref().is_some_and(|it| it.file.name == UNNAMED && it.file != *template) {
        fault.span = Some(Span::new(template, 0..0));
    }
}

fn undefined(reference: &Traversal) -> Diagnostic {
    let detail = format!("The second argument of the call has no {:?}.", reference.root.text);
    Diagnostic::error("Template variable not given", detail).at(&reference.root.span)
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
