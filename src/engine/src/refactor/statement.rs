//! Moves in one form, whether they concern modules or resources.

use std::fmt;

use loam_lang::{Span, Str};
use loam_model::address::{InstanceAddr, InstanceKey, ModuleInstance, Resource, Target};

use crate::config::{Configuration, Module, Moved};

pub(super) struct Statement {
    /// Both start with the steps to the module in which the block stands.
    pub from: Pattern,
    pub to: Pattern,
    /// How many steps that is.
    pub depth: usize,
    pub span: Span,
}

/// An address from the root, in which a step may stand for every instance.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Pattern(pub Vec<Step>);

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Step {
    pub block: Block,
    /// `None` for every instance.
    pub key: Option<InstanceKey>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Block {
    Resource(Resource),
    Call(Str),
}

impl Statement {
    pub fn written_in(config: &Configuration) -> Vec<Self> {
        let modules = config.modules.iter();
        modules
            .flat_map(|module| module.moved.iter().map(|moved| Self::of(module, moved)))
            .collect()
    }

    /// Unless one end has a last key, the whole block moves and its instances keep theirs.
    pub fn of(module: &Module, moved: &Moved) -> Self {
        let mut ends = [&moved.from, &moved.to].map(Pattern::of_target);
        let is_whole = ends.iter().all(|end| end.last().key == Some(InstanceKey::None));
        for end in &mut ends {
            end.0.last_mut().into_iter().filter(|_| is_whole).for_each(|last| last.key = None);
            let calls = module.path.0.iter().map(|name| Block::Call(name.clone()));
            end.0.splice(0..0, calls.map(|block| Step { block, key: None }));
        }
        let [from, to] = ends;
        Self { from, to, depth: module.path.0.len(), span: moved.span.clone() }
    }

    /// Whether it only gives a module's instance other keys.
    pub fn only_rekeys_module(&self) -> bool {
        let blocks =
            |end: &Pattern| end.0.iter().map(|step| step.block.clone()).collect::<Vec<_>>();
        self.from.is_module() && !self.from.is_whole() && blocks(&self.from) == blocks(&self.to)
    }
}

impl Pattern {
    pub fn of_module(module: &ModuleInstance) -> Self {
        let steps = module.0.iter().map(|it| (Block::Call(it.name.clone()), it.key.clone()));
        Self(steps.map(|(block, key)| Step { block, key: Some(key) }).collect())
    }

    pub fn of_instance(instance: &InstanceAddr) -> Self {
        let mut pattern = Self::of_module(&instance.module);
        let block = Block::Resource(instance.resource.clone());
        pattern.0.push(Step { block, key: Some(instance.key.clone()) });
        pattern
    }

    fn of_target(target: &Target) -> Self {
        match target {
            Target::Module(module) => Self::of_module(module),
            Target::Resource(resource) => Self::of_instance(&resource.instance(InstanceKey::None)),
            Target::Instance(instance) => Self::of_instance(instance),
        }
    }

    pub fn last(&self) -> &Step {
        self.0.last().expect("the root module cannot be an end of a move")
    }

    pub fn is_module(&self) -> bool {
        matches!(self.last().block, Block::Call(_))
    }

    pub fn is_whole(&self) -> bool {
        self.last().key.is_none()
    }

    /// This pattern with its first steps replaced by those of one module instance.
    pub fn within(&self, module: &ModuleInstance) -> Self {
        let mut pattern = Self::of_module(module);
        pattern.0.extend_from_slice(&self.0[module.0.len()..]);
        pattern
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(position, Step { block, key })| {
            let (dot, key) =
                (if position == 0 { "" } else { "." }, key.clone().unwrap_or_default());
            match block {
                Block::Call(name) => write!(f, "{dot}module.{name}{key}"),
                Block::Resource(resource) => write!(f, "{dot}{resource}{key}"),
            }
        })
    }
}
