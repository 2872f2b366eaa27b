//! Provider settings that come from outside the module, as blocks of the root.

use std::collections::BTreeMap;

use loam_lang::diagnostic::did_you_mean;
use loam_lang::syntax::{Attribute, Body, Expr, ExprKind, Name};
use loam_lang::{Diagnostic, SourceFile, Span, Str, Value};
use loam_model::address::{ModulePath, ProviderConfigAddr, ProviderSource};
use loam_model::plan::ProviderSettings;

use super::requirements::successor;
use crate::config::decode::implied_provider;
use crate::config::tree::{Node, Tree};
use crate::config::{ProviderBlock, RequiredProvider};

pub fn add_settings(
    tree: &mut Tree,
    settings: &ProviderSettings,
    required: &BTreeMap<ProviderSource, RequiredProvider>,
) {
    // The module that uses a provider may be one that failed to load.
    if settings.arguments.is_empty() || tree.faults.has_errors() {
        return;
    }
    let mut sources = local_names(&tree.nodes);
    for stored in &settings.stored {
        let source = successor(required, stored).unwrap_or_else(|| stored.clone());
        if !required.contains_key(&source) {
            sources.entry(source.name.to_string()).or_insert(source);
        }
    }
    let root = &mut tree.nodes[0];
    for (name, arguments) in &settings.arguments {
        let block = block(name, arguments, &sources, root).map_err(|detail| {
            Diagnostic::error(format!("Invalid settings for provider {name:?}"), detail)
        });
        root.module.providers.extend(tree.faults.absorb(block));
    }
}

/// Where modules disagree on a name, the first that uses it decides.
fn local_names(nodes: &[Node]) -> BTreeMap<String, ProviderSource> {
    let mut sources = BTreeMap::new();
    for Node { module, draft } in nodes {
        let chosen = draft.chosen_providers.values().map(|chosen| &chosen.local);
        let written = draft.providers.keys().chain(chosen).map(|local| &local.name);
        let names = module.required_providers.keys().chain(written).map(Str::to_string);
        for name in names.chain(module.resources.keys().map(implied_provider)) {
            sources.entry(name).or_insert_with_key(|name| draft.source_of(name));
        }
    }
    sources
}

fn block(
    name: &str,
    arguments: &Value,
    sources: &BTreeMap<String, ProviderSource>,
    root: &Node,
) -> Result<ProviderBlock, String> {
    let source = sources.get(name).ok_or_else(|| {
        format!("No module uses a provider of that name.{}", did_you_mean(name, sources.keys()))
    })?;
    let own_block = root.draft.providers.iter().find(|(local, block)| {
        local.alias.is_none() && !block.is_empty() && root.draft.source_of(&local.name) == *source
    });
    if let Some((_, block)) = own_block {
        return Err(format!("The module configures this provider itself, at {}.", block.span));
    }
    let entries = arguments.as_mapping().ok_or("They must be an object of arguments.")?;
    // The text that diagnostics quote holds no values, as some may be secret.
    let file = SourceFile::new(format!("<settings for {name}>"), format!("provider {name:?}"));
    let span = Span::new(&file, 0..file.text.len());
    let attributes = entries.iter().map(|(name, value)| Attribute {
        name: Name { text: name.clone(), span: span.clone() },
        value: as_json(&value.clone().marked(arguments.marks()), &span),
        from_json: true,
    });
    Ok(ProviderBlock {
        address: ProviderConfigAddr {
            module: ModulePath::default(),
            source: source.clone(),
            alias: None,
        },
        for_each: None,
        body: Body { attributes: attributes.collect(), ..Body::empty(span.clone()) },
        span,
    })
}

/// The tree that a JSON file would give, in which a schema can find nested blocks.
fn as_json(value: &Value, span: &Span) -> Expr {
    let expr = |kind| Expr::new(kind, span.clone());
    let inner = |element: &Value| as_json(&element.clone().marked(value.marks()), span);
    let key = |text: &Str| {
        let template = Ok(expr(ExprKind::Literal(Value::string(text))));
        expr(ExprKind::JsonString { text: text.clone(), template })
    };
    expr(match (value.as_mapping(), value.as_sequence()) {
        (Some(entries), _) => {
            ExprKind::Object(entries.iter().map(|(name, it)| (key(name), inner(it))).collect())
        }
        (_, Some(items)) => ExprKind::Tuple(items.iter().map(inner).collect()),
        _ => ExprKind::Literal(value.clone()),
    })
}
