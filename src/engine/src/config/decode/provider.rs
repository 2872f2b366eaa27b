//! `provider` blocks, and references to them.

use std::fmt;

use loam_lang::syntax::{Block, Body, Expr, Name};
use loam_lang::{Diagnostic, Diagnostics, Span, Str};
use loam_model::requirements::VersionConstraints;

use super::fields::Fields;
use super::forms::{self, Part};
use super::settings::provider_constraints;

/// A provider configuration as one module names it: `aws` or `aws.west`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct LocalProvider {
    pub name: Str,
    pub alias: Option<Str>,
}

impl fmt::Display for LocalProvider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.alias.iter().try_for_each(|alias| write!(f, ".{alias}"))
    }
}

pub struct ProviderDraft {
    pub for_each: Option<Expr>,
    pub version: Option<VersionConstraints>,
    pub body: Body,
    pub span: Span,
}

impl ProviderDraft {
    /// Such a block was once the way to say that the caller passes a configuration.
    pub fn is_empty(&self) -> bool {
        self.body.attributes.is_empty() && self.body.blocks.is_empty() && self.version.is_none()
    }
}

pub(super) fn decode(
    block: &Block,
    faults: &mut Diagnostics,
) -> Option<(LocalProvider, ProviderDraft)> {
    let name = &block.labels[0];
    faults.absorb(check_local_name(&name.text, &name.span))?;
    let mut fields = Fields::of(block, &[("_", &[]), ("lifecycle", &[]), ("locals", &[])], faults);
    fields.refuse_reserved(&["count", "depends_on", "source", "lifecycle", "locals"]);
    let (alias, for_each) = (fields.take("alias"), fields.take("for_each"));
    let version = fields.take("version");
    let body = fields.into_rest();
    if let (Some(for_each), None) = (&for_each, &alias) {
        let detail = "A default configuration has just one instance. Give this one an alias.";
        faults
            .push(Diagnostic::error("Provider for_each without alias", detail).at(&for_each.span));
    }
    let version = version.and_then(|expr| {
        let detail = "Put the constraint in the required_providers block instead.";
        let summary = "A version in a provider block is deprecated";
        faults.push(Diagnostic::warning(summary, detail).at(&expr.span));
        faults.absorb(provider_constraints(&expr))
    });
    let mut local = LocalProvider { name: name.text.clone(), alias: None };
    if let Some(expr) = alias {
        let alias =
            Name { text: faults.absorb(forms::text(&expr, "alias"))?.into(), span: expr.span };
        forms::check_name(&alias, "alias", faults);
        local.alias = Some(alias.text);
    }
    Some((local, ProviderDraft { for_each, version, body, span: block.header.clone() }))
}

/// `aws`, `aws.west` or `aws.by_region[each.key]`
pub struct ProviderRef {
    pub local: LocalProvider,
    pub key: Option<Expr>,
    pub span: Span,
}

impl ProviderRef {
    pub(super) fn decode(expr: &Expr, faults: &mut Diagnostics) -> Option<Self> {
        let unquoted = forms::unquoted(expr, faults);
        let native = faults.absorb(unquoted.as_native())?;
        let Some((local, key)) = Self::split(&native) else {
            let form = "written as NAME, NAME.ALIAS or NAME.ALIAS[KEY]";
            faults.push(forms::must_be(expr, "provider reference", form));
            return None;
        };
        faults.absorb(check_local_name(&local.name, &expr.span))?;
        Some(Self { local, key, span: expr.span.clone() })
    }

    fn split(expr: &Expr) -> Option<(LocalProvider, Option<Expr>)> {
        let mut parts = forms::parts(expr)?.into_iter().peekable();
        let name = parts.next()?.attribute()?.clone();
        let Some(alias) = parts.next() else {
            return Some((LocalProvider { name, alias: None }, None));
        };
        let local = LocalProvider { name, alias: Some(alias.attribute()?.clone()) };
        let key = parts.next_if(|part| part.attribute().is_none()).map(Part::into_key);
        parts.next().is_none().then_some((local, key))
    }
}

pub fn check_local_name(name: &str, span: &Span) -> Result<(), Diagnostic> {
    let is_word = |word: &str| {
        !word.is_empty() && word.chars().all(|it| it.is_alphanumeric() && !it.is_uppercase())
    };
    if name.split('-').all(is_word) {
        return Ok(());
    }
    let detail =
        format!("{name:?} must be lower-case letters and digits, joined by single dashes.");
    Err(Diagnostic::error("Invalid provider name", detail).at(span))
}
