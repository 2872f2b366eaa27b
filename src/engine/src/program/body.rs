//! A block's body, sorted into what its schema makes of it.

use std::collections::BTreeMap;
use std::sync::Arc;

use loam_lang::diagnostic::did_you_mean;
use loam_lang::syntax::{self, Body, Expr, ExprKind};
use loam_lang::{Diagnostic, Diagnostics, Path, PathStep, Span, Str, Type, Value};
use loam_model::schema::{Attribute, Block, NestedBlock, Nesting};

pub struct CompiledBody {
    pub schema: Arc<Block>,
    /// The value of everything that the body leaves out.
    pub defaults: Value,
    pub attributes: BTreeMap<Str, Expr>,
    pub blocks: BTreeMap<Str, NestedBlocks>,
    pub header: Span,
}

/// All the blocks of one type in a body, in source order.
pub struct NestedBlocks {
    pub schema: NestedBlock,
    pub sources: Vec<BlockSource>,
}

pub struct BlockSource {
    pub dynamic: Option<DynamicBlock>,
    /// The key, where the blocks form a map.
    pub label: Option<Expr>,
    pub body: CompiledBody,
}

pub struct DynamicBlock {
    pub for_each: Expr,
    pub iterator: Str,
}

impl CompiledBody {
    pub fn empty(header: &Span) -> Self {
        Self::of(Arc::default(), header)
    }

    fn of(schema: Arc<Block>, header: &Span) -> Self {
        Self {
            defaults: schema.empty_value(),
            schema,
            attributes: BTreeMap::new(),
            blocks: BTreeMap::new(),
            header: header.clone(),
        }
    }

    pub fn compile(
        body: &Body,
        header: &Span,
        schema: &Arc<Block>,
        faults: &mut Diagnostics,
    ) -> Self {
        let labels = |name: &str| match schema.blocks.get(name) {
            Some(nested) => Some(label_count(nested)),
            None => (name == "dynamic" && !schema.attributes.contains_key(name)).then_some(1),
        };
        let mut body = body.with_blocks(labels, faults);
        body.drop_repeated_attributes(faults);
        let mut compiled = Self::of(schema.clone(), header);
        for attribute in &body.attributes {
            faults.absorb(compiled.add_attribute(attribute));
        }
        for block in &body.blocks {
            let added = compiled.add_block(block, faults);
            faults.absorb(added);
        }
        faults.extend(compiled.omissions());
        compiled
    }

    fn add_attribute(&mut self, attribute: &syntax::Attribute) -> Result<(), Diagnostic> {
        let name = &attribute.name.text;
        if self.schema.attributes.contains_key(name) {
            self.attributes.insert(name.clone(), attribute.value.clone());
            return Ok(());
        }
        let hint = match self.schema.blocks.contains_key(name) {
            true => " It is a block here: leave out the equals sign.".into(),
            false => did_you_mean(name, self.schema.attributes.keys()),
        };
        let detail = format!("This block takes no argument named {name:?}.{hint}");
        Err(Diagnostic::error("Unsupported argument", detail).at(&attribute.name.span))
    }

    fn add_block(
        &mut self,
        block: &syntax::Block,
        faults: &mut Diagnostics,
    ) -> Result<(), Diagnostic> {
        let is_dynamic = &*block.kind.text == "dynamic";
        let name = match (is_dynamic, &block.labels[..]) {
            (true, [name]) => name,
            (true, _) => return Err(wrong_labels(&block.header, "dynamic", 1)),
            (false, _) => &block.kind,
        };
        let schema = self.nested_schema(name)?;
        let source = if is_dynamic {
            dynamic_source(block, &name.text, &schema, faults)?
        } else if block.labels.len() == label_count(&schema) {
            let literal = |label: &syntax::Name| {
                Expr::new(ExprKind::Literal(Value::string(&label.text)), label.span.clone())
            };
            let body = Self::compile(&block.body, &block.header, &schema.block, faults);
            BlockSource { dynamic: None, label: block.labels.first().map(literal), body }
        } else {
            return Err(wrong_labels(&block.header, &name.text, label_count(&schema)));
        };
        let blocks = self.blocks.entry(name.text.clone());
        blocks.or_insert(NestedBlocks { schema, sources: vec![] }).sources.push(source);
        Ok(())
    }

    fn nested_schema(&self, name: &syntax::Name) -> Result<NestedBlock, Diagnostic> {
        let text = &name.text;
        let as_blocks = || {
            let is_free = !self.attributes.contains_key(text) && is_from_old_sdk(&self.schema);
            blocks_for(self.schema.attributes.get(text).filter(|_| is_free)?)
        };
        self.schema.blocks.get(text).cloned().or_else(as_blocks).ok_or_else(|| {
            let hint = match self.schema.attributes.contains_key(text) {
                true => " It is an argument here: set it once, with an equals sign.".into(),
                false => did_you_mean(text, self.schema.blocks.keys()),
            };
            let detail = format!("This block takes no block of type {text:?}.{hint}");
            Diagnostic::error("Unsupported block type", detail).at(&name.span)
        })
    }

    /// Required arguments and blocks that are not written at all.
    fn omissions(&self) -> Vec<Diagnostic> {
        let is_absent =
            |name| !self.attributes.contains_key(name) && !self.blocks.contains_key(name);
        let arguments = (self.schema.attributes.iter())
            .filter(|(name, attribute)| attribute.required && is_absent(*name))
            .map(|(name, _)| ("Missing required argument", format!("Set the argument {name:?}.")));
        let blocks = (self.schema.blocks.iter())
            .filter(|(name, nested)| nested.min_items > 0 && is_absent(*name))
            .map(|(name, nested)| {
                ("Missing required block", format!("Add at least {} {name:?}.", nested.min_items))
            });
        let fault = |(summary, detail)| Diagnostic::error(summary, detail).at(&self.header);
        arguments.chain(blocks).map(fault).collect()
    }

    /// Visits every expression, with the names of the iterators that it can see.
    pub fn visit<'a>(&'a self, iterators: &mut Vec<Str>, visit: &mut dyn FnMut(&'a Expr, &[Str])) {
        self.attributes.values().for_each(|value| visit(value, iterators));
        for source in self.blocks.values().flat_map(|blocks| &blocks.sources) {
            let outer = iterators.len();
            if let Some(dynamic) = &source.dynamic {
                visit(&dynamic.for_each, iterators);
                iterators.push(dynamic.iterator.clone());
            }
            source.label.iter().for_each(|label| visit(label, iterators));
            source.body.visit(iterators, visit);
            iterators.truncate(outer);
        }
    }

    /// The text that comes nearest to a path in the body's value.
    pub fn locate(&self, path: &Path) -> &Span {
        let (mut body, mut steps) = (self, path.0.iter().peekable());
        while let Some(PathStep::Attribute(name) | PathStep::Key(name)) = steps.next() {
            if let Some(value) = body.attributes.get(name) {
                return &value.span;
            }
            let Some(blocks) = body.blocks.get(name) else { break };
            let position = match steps.next_if(|step| !matches!(step, PathStep::Attribute(_))) {
                Some(PathStep::Index(index)) if blocks.schema.nesting == Nesting::List => *index,
                _ => 0,
            };
            let Some(source) = blocks.sources.get(position).or(blocks.sources.last()) else {
                break;
            };
            body = &source.body;
        }
        &body.header
    }
}

fn label_count(nested: &NestedBlock) -> usize {
    usize::from(nested.nesting == Nesting::Map)
}

fn wrong_labels(header: &Span, name: &str, count: usize) -> Diagnostic {
    let detail = format!("A {name:?} block takes {}.", ["no label", "one label"][count.min(1)]);
    Diagnostic::error("Wrong number of block labels", detail).at(header)
}

fn dynamic_source(
    block: &syntax::Block,
    name: &Str,
    schema: &NestedBlock,
    faults: &mut Diagnostics,
) -> Result<BlockSource, Diagnostic> {
    let invalid = |span: &Span, why: &str| Diagnostic::error("Invalid dynamic block", why).at(span);
    let mut body = block.body.with_blocks(|name| (name == "content").then_some(0), faults);
    body.drop_repeated_attributes(faults);
    let (mut for_each, mut iterator, mut label) = (None, name.clone(), None);
    for syntax::Attribute { name, value, .. } in &body.attributes {
        match (&*name.text, &*value.kind) {
            ("for_each", _) => for_each = Some(value.clone()),
            ("iterator", _) => {
                iterator = value
                    .as_keyword()
                    .filter(|_| !matches!(&*value.kind, ExprKind::Literal(_)))
                    .ok_or_else(|| invalid(&value.span, "The iterator is a single bare name."))?;
            }
            ("labels", ExprKind::Tuple(items)) if items.len() == 1 && label_count(schema) == 1 => {
                label = items.first().cloned();
            }
            ("labels", _) => return Err(wrong_labels(&value.span, &iterator, label_count(schema))),
            (other, _) => {
                let why = format!("It takes no argument {other:?}. Put that in its content block.");
                return Err(invalid(&name.span, &why));
            }
        }
    }
    let for_each = for_each.ok_or_else(|| invalid(&block.header, "It needs for_each."))?;
    if label.is_none() && label_count(schema) == 1 {
        return Err(wrong_labels(&block.header, name, 1));
    }
    let content = match &body.blocks[..] {
        [only] if &*only.kind.text == "content" && only.labels.is_empty() => only,
        _ => return Err(invalid(&block.header, "It needs one content block, and no other.")),
    };
    let body = CompiledBody::compile(&content.body, &block.header, &schema.block, faults);
    Ok(BlockSource { dynamic: Some(DynamicBlock { for_each, iterator }), label, body })
}

/// The blocks in which a list or set of objects may be written.
fn blocks_for(attribute: &Attribute) -> Option<NestedBlock> {
    let (nesting, element) = match &attribute.ty {
        Type::List(element) => (Nesting::List, element),
        Type::Set(element) => (Nesting::Set, element),
        _ => return None,
    };
    let Type::Object(object) = &**element else { return None };
    let optional = |(name, ty): (&Str, &Type)| (name.clone(), Attribute::optional(ty.clone()));
    let attributes = object.attributes.iter().map(optional).collect();
    let block = Arc::new(Block { attributes, ..Block::default() });
    Some(NestedBlock { nesting, block, min_items: 0, max_items: 0 })
}

/// No flag announces attributes that may be written as blocks. It is allowed unless the schema
/// has a shape that the SDK which needed it could not make.
fn is_from_old_sdk(schema: &Block) -> bool {
    let is_old_attribute = |attribute: &Attribute| match &attribute.ty {
        _ if attribute.nested.is_some() => false,
        Type::Tuple(_) | Type::Object(_) => false,
        Type::Map(element) => !matches!(**element, Type::Object(_)),
        _ => true,
    };
    let is_old_block = |nested: &NestedBlock| is_from_old_sdk(&nested.block);
    schema.attributes.values().all(is_old_attribute) && schema.blocks.values().all(is_old_block)
}
