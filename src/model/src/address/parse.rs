//! Reading addresses. They are references of the module language, so its parser splits them.

use std::str::FromStr;

use loam_lang::syntax::{ExprKind, Step, StepKind, Traversal, parse_expression, quote};
use loam_lang::{SourceFile, Str};

use super::*;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct AddressError(pub String);

/// What is wrong with an address, as the end of a sentence.
type Fault = String;

/// The parts of a reference that have not been read yet.
pub(super) struct Parts<'a> {
    root: Option<&'a Str>,
    steps: &'a [Step],
}

impl<'a> Parts<'a> {
    /// Reads all of `traversal` with `read`.
    pub(super) fn read<T>(
        traversal: &'a Traversal,
        read: impl FnOnce(&mut Self) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let mut parts = Self { root: Some(&traversal.root.text), steps: &traversal.steps };
        let address = read(&mut parts)?;
        if parts.is_empty() { Ok(address) } else { Err("it goes on past its end".into()) }
    }

    fn is_empty(&self) -> bool {
        self.root.is_none() && self.steps.is_empty()
    }

    fn next_name(&self) -> Option<&'a Str> {
        self.root.or(match self.steps.first().map(|step| &step.kind) {
            Some(StepKind::Attribute(name)) => Some(name),
            _ => None,
        })
    }

    fn name(&mut self, what: &str) -> Result<Str, Fault> {
        let name = self.next_name().ok_or_else(|| format!("{what} is missing"))?;
        if self.root.take().is_none() {
            self.steps = &self.steps[1..];
        }
        Ok(name.clone())
    }

    fn take_keyword(&mut self, keyword: &str) -> bool {
        self.next_name().is_some_and(|name| **name == *keyword) && self.name(keyword).is_ok()
    }

    fn key(&mut self) -> Result<InstanceKey, Fault> {
        let [Step { kind: StepKind::Index(key), .. }, rest @ ..] = self.steps else {
            return Ok(InstanceKey::None);
        };
        self.steps = rest;
        InstanceKey::from_value(key)
            .ok_or_else(|| "a key must be a string or a whole number".into())
    }

    fn module(&mut self) -> Result<ModuleInstance, Fault> {
        let mut steps = vec![];
        while self.take_keyword("module") {
            steps.push(ModuleStep { name: self.name("the module's name")?, key: self.key()? });
        }
        Ok(ModuleInstance(steps.into()))
    }

    fn module_path(&mut self) -> Result<ModulePath, Fault> {
        let module = self.module()?;
        if module.0.iter().any(|step| step.key != InstanceKey::None) {
            return Err("a module takes no key here".into());
        }
        Ok(module.path())
    }

    fn resource(&mut self) -> Result<Resource, Fault> {
        let mode = if self.take_keyword("data") {
            Mode::Data
        } else if self.take_keyword("ephemeral") {
            Mode::Ephemeral
        } else {
            Mode::Managed
        };
        let type_name = self.name("the resource's type")?;
        Ok(Resource { mode, type_name, name: self.name("the resource's name")? })
    }

    fn instance(&mut self) -> Result<InstanceAddr, Fault> {
        Ok(InstanceAddr { module: self.module()?, resource: self.resource()?, key: self.key()? })
    }

    pub(super) fn target(&mut self) -> Result<Target, Fault> {
        let module = self.module()?;
        if self.is_empty() {
            return Ok(Target::Module(module));
        }
        let resource = ResourceAddr { module, resource: self.resource()? };
        Ok(match self.key()? {
            InstanceKey::None => Target::Resource(resource),
            key => Target::Instance(resource.instance(key)),
        })
    }

    fn provider_config(&mut self) -> Result<ProviderConfigAddr, Fault> {
        let module = self.module_path()?;
        let (true, InstanceKey::Name(source)) = (self.take_keyword("provider"), self.key()?) else {
            return Err(r#"it must have the form provider["HOST/NAMESPACE/TYPE"]"#.into());
        };
        let source = provider_source(&source)?;
        Ok(ProviderConfigAddr { module, source, alias: self.name("the alias").ok() })
    }
}

fn parse<T>(text: &str, read: impl FnOnce(&mut Parts<'_>) -> Result<T, Fault>) -> Result<T, Fault> {
    let expression = parse_expression(&SourceFile::new("<address>", text));
    match expression.as_ref().map(|expression| &*expression.kind) {
        Ok(ExprKind::Reference(traversal)) => Parts::read(traversal, read),
        _ => Err(r#"it must be names joined by dots, with keys such as [0] or ["name"]"#.into()),
    }
}

fn provider_source(text: &str) -> Result<ProviderSource, Fault> {
    let text = text.to_lowercase();
    let (host, namespace, name) = match text.split('/').collect::<Vec<_>>()[..] {
        [name] => (ProviderSource::DEFAULT_HOST, "hashicorp", name),
        [namespace, name] => (ProviderSource::DEFAULT_HOST, namespace, name),
        [host, namespace, name] => (host.strip_suffix(":443").unwrap_or(host), namespace, name),
        _ => return Err("it must have the form [HOST/]NAMESPACE/TYPE".into()),
    };
    let (domain, port) = host.split_once(':').unwrap_or((host, "443"));
    if !domain.split('.').all(is_label) || port.parse::<u16>().is_err() {
        return Err(format!("{} is not a host name", quote(host)));
    }
    if let Some(part) = [namespace, name].iter().find(|part| !is_label(part) || part.contains("--"))
    {
        return Err(format!("{} must be letters and digits, joined by single dashes", quote(part)));
    }
    if name.starts_with("terraform-") || name.starts_with("opentofu-") {
        return Err("the type is written without a prefix such as \"terraform-provider-\"".into());
    }
    Ok(ProviderSource { host: host.into(), namespace: namespace.into(), name: name.into() })
}

fn is_label(text: &str) -> bool {
    let is_inner = |character: char| character.is_alphanumeric() || character == '-';
    text.chars().all(is_inner)
        && text.starts_with(char::is_alphanumeric)
        && text.ends_with(char::is_alphanumeric)
}

fn object(text: &str) -> Result<ObjectAddr, Fault> {
    let deposed = text.strip_suffix(')').and_then(|text| text.rsplit_once(" (deposed object "));
    let instance = parse(deposed.map_or(text, |(instance, _)| instance), |parts| parts.instance())?;
    Ok(ObjectAddr { instance, deposed: deposed.map(|(_, key)| DeposedKey(key.into())) })
}

/// For the addresses whose text is empty at the root, or where there is no key.
fn unless_empty<T: Default>(text: &str, read: impl Fn() -> Result<T, Fault>) -> Result<T, Fault> {
    if text.is_empty() { Ok(T::default()) } else { read() }
}

macro_rules! parsed_by {
    ($($name:ty, $what:literal, |$text:ident| $read:expr;)*) => {$(
        impl FromStr for $name {
            type Err = AddressError;

            fn from_str($text: &str) -> Result<Self, AddressError> {
                $read.map_err(|fault| {
                    AddressError(format!("{} is not {}: {fault}", quote($text), $what))
                })
            }
        }
    )*};
}

parsed_by! {
    InstanceKey, "an instance key", |text| unless_empty(text, || {
        parse(&format!("a{text}"), |parts| parts.name("a name").and_then(|_| parts.key()))
    });
    ModulePath, "a module's address", |text| unless_empty(text, || {
        parse(text, |parts| parts.module_path())
    });
    ModuleInstance, "a module's address", |text| unless_empty(text, || {
        parse(text, |parts| parts.module())
    });
    Resource, "a resource's address", |text| parse(text, |parts| parts.resource());
    ConfigResource, "a resource's address", |text| parse(text, |parts| {
        Ok(Self { module: parts.module_path()?, resource: parts.resource()? })
    });
    ResourceAddr, "a resource's address", |text| parse(text, |parts| {
        Ok(Self { module: parts.module()?, resource: parts.resource()? })
    });
    InstanceAddr, "a resource instance's address", |text| parse(text, |parts| parts.instance());
    ObjectAddr, "a resource instance's address", |text| object(text);
    ProviderSource, "a provider's source address", |text| provider_source(text);
    ProviderConfigAddr, "a provider's address", |text| parse(text, |parts| parts.provider_config());
    ProviderInstanceAddr, "a provider's address", |text| parse(text, |parts| {
        Ok(Self { config: parts.provider_config()?, key: parts.key()? })
    });
    Target, "the address of a module or resource", |text| parse(text, |parts| parts.target());
}

#[cfg(test)]
mod tests {
    use std::fmt::Display;

    use super::*;

    fn check<T: FromStr<Err = AddressError> + Display>(text: &str, expected: &str) {
        match text.parse::<T>() {
            Ok(address) => assert_eq!(address.to_string(), expected),
            Err(AddressError(message)) => assert!(message.ends_with(expected), "{message}"),
        }
    }

    fn round_trip<T: FromStr<Err = AddressError> + Display>(text: &str) {
        assert_eq!(text.parse::<T>().unwrap().to_string(), text);
    }

    #[test]
    fn addresses_read_back_as_they_print() {
        round_trip::<InstanceKey>("");
        round_trip::<InstanceKey>(r#"["a"]"#);
        round_trip::<ModuleInstance>("");
        round_trip::<ModulePath>("module.a.module.module");
        round_trip::<ConfigResource>("module.a.ephemeral.b.c");
        round_trip::<InstanceAddr>(r#"module.m["$${x}é\n"].module.n[10].data.a.b["\"]"]"#);
        round_trip::<ObjectAddr>("a.b[0] (deposed object 1a2b3c4d)");
        round_trip::<ObjectAddr>(r#"a.b[" (deposed object 1a2b3c4d)"]"#);
        round_trip::<ProviderInstanceAddr>(r#"module.m.provider["a.example:8443/b/c"].d["e"]"#);
        round_trip::<Target>("module.m[0]");
    }

    #[test]
    fn a_provider_source_is_completed_and_lowered() {
        check::<ProviderSource>("null", "registry.opentofu.org/hashicorp/null");
        check::<ProviderSource>("Acme/DB", "registry.opentofu.org/acme/db");
        check::<ProviderSource>("A.example:443/b/c", "a.example/b/c");
    }

    #[test]
    fn a_malformed_address_is_refused_with_its_fault() {
        check::<Target>("a", "the resource's name is missing");
        check::<Target>("module", "the module's name is missing");
        check::<Target>("a.b.c", "it goes on past its end");
        check::<Target>("a.b[1.5]", "a key must be a string or a whole number");
        check::<Target>("a.b[c]", r#"with keys such as [0] or ["name"]"#);
        check::<ConfigResource>("module.m[0].a.b", "a module takes no key here");
        check::<ProviderConfigAddr>("provider.aws", r#"provider["HOST/NAMESPACE/TYPE"]"#);
        check::<ProviderSource>("../b/c", r#"".." is not a host name"#);
        check::<ProviderSource>("a/b_c", "joined by single dashes");
    }
}
