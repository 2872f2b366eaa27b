//! Which providers a configuration needs, and which provider block serves each resource.

mod binding;
mod calls;
mod requirements;
mod settings;
mod within_module;

pub(super) use self::binding::bind;
pub(super) use self::calls::check_calls;
pub(super) use self::requirements::requirements;
pub(super) use self::settings::add_settings;
pub(super) use self::within_module::{check_for_each, check_module};
