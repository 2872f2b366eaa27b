//! `module` blocks.

use std::collections::BTreeMap;

use loam_lang::syntax::{Attribute, Block, Expr, ExprKind, Traversal};
use loam_lang::{Diagnostic, Diagnostics, Span, Str};

use super::fields::{Fields, Shapes, block_among_arguments};
use super::{LocalProvider, ProviderRef, forms, lifecycle};
use crate::config::Repetition;

const NESTED: Shapes = &[("lifecycle", &[]), ("_", &[]), ("locals", &[]), ("provider", &["name"])];

pub struct CallDraft {
    pub source: Expr,
    pub version: Option<Expr>,
    pub arguments: BTreeMap<Str, Attribute>,
    pub repetition: Repetition,
    pub depends_on: Vec<Traversal>,
    /// By the name that each has in the callee.
    pub providers: BTreeMap<LocalProvider, PassedProvider>,
    /// Faults in the arguments, which do not stop `init`.
    pub deferred: Diagnostics,
    pub span: Span,
}

pub struct PassedProvider {
    pub in_caller: ProviderRef,
    /// Its name in the callee.
    pub span: Span,
}

pub(super) fn decode(block: &Block, faults: &mut Diagnostics) -> Option<CallDraft> {
    forms::check_name(&block.labels[0], "module", faults);
    let mut fields = Fields::of(block, NESTED, faults);
    fields.refuse_reserved(&["locals", "provider"]);
    let (source, version) = (fields.require("source"), fields.take("version"));
    let enabled = fields.block("lifecycle").and_then(|block| {
        let mut lifecycle = Fields::of(&block, &[], fields.faults);
        let enabled = lifecycle.take("enabled");
        lifecycle.finish();
        enabled
    });
    let repetition = lifecycle::repetition(&mut fields, enabled);
    let depends_on = fields.depends_on();
    let providers = fields.take("providers").map(|expr| providers(&expr, fields.faults));
    let mut rest = fields.into_rest();
    let mut deferred: Diagnostics = rest.blocks.iter().map(block_among_arguments).collect();
    rest.drop_repeated_attributes(&mut deferred);
    Some(CallDraft {
        source: source?,
        version,
        arguments: rest.attributes.into_iter().map(|it| (it.name.text.clone(), it)).collect(),
        repetition,
        depends_on,
        providers: providers.unwrap_or_default(),
        deferred,
        span: block.header.clone(),
    })
}

fn providers(expr: &Expr, faults: &mut Diagnostics) -> BTreeMap<LocalProvider, PassedProvider> {
    let mut passed = BTreeMap::new();
    let ExprKind::Object(entries) = &*expr.kind else {
        faults.push(forms::must_be(expr, "providers", "written out, as in { aws = aws.west }"));
        return passed;
    };
    for (key, value) in entries {
        let ends = (ProviderRef::decode(key, faults), ProviderRef::decode(value, faults));
        let (Some(ProviderRef { local, key, span }), Some(in_caller)) = ends else { continue };
        if let Some(key) = key {
            let detail = "A module is passed one instance, so the key belongs on the right.";
            faults.push(Diagnostic::error("Invalid provider reference", detail).at(&key.span));
        }
        let entry = PassedProvider { in_caller, span: span.clone() };
        if let Some(first) = passed.insert(local.clone(), entry) {
            let detail = format!("{local} was already passed at {}.", first.span);
            faults.push(Diagnostic::error("Provider is passed twice", detail).at(&span));
        }
    }
    passed
}
