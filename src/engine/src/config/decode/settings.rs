//! `terraform` blocks.

use std::collections::BTreeMap;

use loam_lang::diagnostic::did_you_mean;
use loam_lang::eval::evaluate_constant;
use loam_lang::syntax::{Attribute, Block, Body, Expr, ExprKind, Name};
use loam_lang::{Diagnostic, Diagnostics, Span};
use loam_model::address::ProviderSource;
use loam_model::requirements::{Version, VersionConstraints};

use super::fields::{Fields, Shapes, at_most_one};
use super::{Draft, LocalProvider, check_local_name, duplicate, forms};
use crate::config::RequiredProvider;

/// The OpenTofu release whose language Loam implements.
const LANGUAGE_VERSION: Version = Version::new(1, 11, 5);

const NESTED: Shapes = &[
    ("required_providers", &[]),
    ("provider_meta", &["provider"]),
    ("backend", &["type"]),
    ("cloud", &[]),
    ("encryption", &[]),
];

/// What the ordinary files say together, or what one override file says.
#[derive(Default)]
struct Layer {
    versions: Vec<Expr>,
    requirements: Vec<Block>,
    backends: Vec<Block>,
    metas: Vec<Block>,
}

pub(super) fn decode(layers: &[Vec<Block>], draft: &mut Draft, faults: &mut Diagnostics) {
    let (mut versions, mut requirements, mut metas) = (vec![], BTreeMap::new(), None);
    for blocks in layers {
        let layer = Layer::of(blocks, faults);
        if !layer.versions.is_empty() {
            versions = layer.versions;
        }
        if let Some(block) = at_most_one(layer.requirements, faults) {
            let entries = Fields::of(&block, &[], faults).into_attributes();
            requirements.extend(entries.into_iter().map(|it| (it.name.text.clone(), it)));
        }
        if let Some(Block { kind, labels, body, .. }) = at_most_one(layer.backends, faults) {
            let kind = labels.into_iter().next().unwrap_or(kind);
            draft.module.backend = Some((kind, Body::clone(&body)));
        }
        // OpenTofu takes these from ordinary files only.
        metas.get_or_insert(layer.metas);
    }
    for expr in &versions {
        faults.absorb(check_version(expr));
    }
    for entry in requirements.values() {
        required_provider(entry, draft, faults);
    }
    for block in metas.iter().flatten() {
        provider_meta(block, draft, faults);
    }
}

impl Layer {
    fn of(blocks: &[Block], faults: &mut Diagnostics) -> Self {
        let mut layer = Self::default();
        for block in blocks {
            let mut fields = Fields::of(block, NESTED, faults);
            layer.versions.extend(fields.take("required_version"));
            layer.requirements.extend(fields.blocks("required_providers"));
            layer.backends.extend(fields.blocks("backend"));
            layer.backends.extend(fields.blocks("cloud"));
            layer.metas.extend(fields.blocks("provider_meta"));
            let reason = "cannot be honoured, as Loam does not encrypt state or plans itself";
            fields.refuse(&["encryption"], "State encryption is not supported", reason);
            let reason = "cannot be set, as Loam has none, and OpenTofu's releases allow none";
            fields.refuse(&["experiments"], "Language experiments are not supported", reason);
            if let Some(edition) = fields.take("language")
                && edition.as_keyword().as_deref() != Some("TF2021")
            {
                fields.faults.push(forms::must_be(&edition, "language edition", "the word TF2021"));
            }
            fields.finish();
        }
        layer
    }
}

fn check_version(expr: &Expr) -> Result<(), Diagnostics> {
    if evaluate_constant(expr)?.is_null() {
        return Ok(());
    }
    let text = forms::text(expr, "version constraint")?;
    if text.contains('-') {
        return Err(invalid_constraint("It must not name a pre-release", &expr.span).into());
    }
    let constraints =
        lenient_constraints(&text).map_err(|it| invalid_constraint(&it, &expr.span))?;
    if constraints.allows(&LANGUAGE_VERSION) {
        return Ok(());
    }
    let detail = format!(
        "This module requires {text:?}, but Loam implements the language of OpenTofu \
         {LANGUAGE_VERSION}."
    );
    Err(Diagnostic::error("Unsupported language version", detail).at(&expr.span).into())
}

pub fn lenient_constraints(text: &str) -> Result<VersionConstraints, String> {
    VersionConstraints::parse_lenient(not_empty(text)?)
}

fn strict_constraints(text: &str) -> Result<VersionConstraints, String> {
    VersionConstraints::parse(not_empty(text)?)
}

fn not_empty(text: &str) -> Result<&str, String> {
    if text.trim().is_empty() {
        return Err("A version constraint must not be empty".into());
    }
    Ok(text)
}

pub(super) fn provider_constraints(expr: &Expr) -> Result<VersionConstraints, Diagnostics> {
    let text = forms::text(expr, "version constraint")?;
    Ok(strict_constraints(&text).map_err(|reason| invalid_constraint(&reason, &expr.span))?)
}

fn invalid_constraint(reason: &str, span: &Span) -> Diagnostic {
    Diagnostic::error("Invalid version constraint", format!("{reason}.")).at(span)
}

fn required_provider(entry: &Attribute, draft: &mut Draft, faults: &mut Diagnostics) {
    const KEYS: [&str; 3] = ["source", "version", "configuration_aliases"];
    let name = &entry.name;
    faults.absorb(check_local_name(&name.text, &name.span));
    let mut required = RequiredProvider {
        source: ProviderSource::implied(&name.text),
        constraints: VersionConstraints::default(),
        span: name.span.clone(),
    };
    let mut version = Some(&entry.value);
    if let ExprKind::Object(entries) = &*entry.value.kind {
        version = None;
        for (key, value) in entries {
            match faults.absorb(forms::text(key, "key")).as_deref() {
                Some("source") => {
                    required.source = faults.absorb(source(value)).unwrap_or(required.source);
                }
                Some("version") => version = Some(value),
                Some("configuration_aliases") => expect_aliases(name, value, draft, faults),
                Some(other) => {
                    let (keys, hint) = (KEYS.join(", "), did_you_mean(other, KEYS));
                    let detail = format!("A provider requirement holds only {keys}.{hint}");
                    faults.push(Diagnostic::error("Unsupported argument", detail).at(&key.span));
                }
                None => {}
            }
        }
    }
    let constraints = version.and_then(|expr| faults.absorb(provider_constraints(expr)));
    required.constraints = constraints.unwrap_or_default();
    draft.module.required_providers.insert(name.text.clone(), required);
}

fn source(expr: &Expr) -> Result<ProviderSource, Diagnostics> {
    forms::text(expr, "provider source")?.parse().map_err(|reason| {
        Diagnostic::error("Invalid provider source", format!("{reason}.")).at(&expr.span).into()
    })
}

fn expect_aliases(name: &Name, list: &Expr, draft: &mut Draft, faults: &mut Diagnostics) {
    const WHAT: &str = "configuration_aliases";
    for item in forms::list(list, WHAT, faults) {
        let Some(reference) = faults.absorb(forms::reference(item, WHAT)) else { continue };
        let alias = reference.steps.first().map(forms::attribute_name);
        if reference.root.text != name.text || alias == Some(None) {
            faults.push(forms::must_be(item, WHAT, &format!("written as {}.ALIAS", name.text)));
            continue;
        }
        let local = LocalProvider { name: name.text.clone(), alias: alias.flatten().cloned() };
        draft.expected_providers.insert(local, reference.span);
    }
}

fn provider_meta(block: &Block, draft: &mut Draft, faults: &mut Diagnostics) {
    let name = &block.labels[0];
    faults.absorb(check_local_name(&name.text, &name.span));
    let attributes = Fields::of(block, &[], faults).into_attributes();
    for attribute in &attributes {
        faults.absorb(evaluate_constant(&attribute.value));
    }
    let body = Body { attributes, ..Body::empty(block.header.clone()) };
    if let Some(first) = draft.module.provider_meta.insert(draft.source_of(&name.text), body) {
        let what = format!("provider_meta for {:?}", name.text);
        faults.push(duplicate("provider_meta block", &what, &first.span, &block.header));
    }
}
