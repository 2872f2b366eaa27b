//! Finding out what exists: stored objects and imports.

use loam_lang::{Marks, Value};
use loam_model::address::InstanceAddr;
use loam_model::event::Activity;
use loam_model::state::StoredObject;
use loam_provider::Object;

use super::{Client, mark_sensitive};
use crate::contract;
use crate::report::Outcome;

impl Client<'_> {
    /// A stored object under the current schema, with the marks that were stored.
    pub async fn upgrade(
        &self,
        stored: &StoredObject,
        moved_from: Option<&InstanceAddr>,
    ) -> Outcome<Object> {
        let old_type = moved_from.map(|from| &*from.resource.type_name);
        let reply = match old_type.filter(|old_type| *old_type != self.type_name()) {
            Some(old_type) if !self.package.schema.capabilities.move_resource_state => {
                let (source, new_type) = (&self.package.source, self.type_name());
                let detail = format!("{source} cannot turn a {old_type} into a {new_type}.");
                return Err(self.fail("Move between types is not supported", detail));
            }
            Some(old_type) => {
                let from = (&stored.provider.config.source, old_type);
                self.provider.move_object(self.type_name(), from, stored).await
            }
            None => self.provider.upgrade(self.type_name(), stored).await,
        };
        let object = self.settled(self.accept(reply)?)?;
        let value = mark_sensitive(&object.value, stored.sensitive_paths.iter().cloned());
        Ok(Object { value, ..object })
    }

    /// The object as it is now. Its value is null if it is gone.
    pub async fn refresh(&self, known: &Object) -> Outcome<Object> {
        let progress = self.begin(Activity::Refresh, &known.value);
        let plain = Object { value: known.value.unmarked_deep(), ..known.clone() };
        let reply = self.provider.read(self.type_name(), &plain, self.meta.as_ref()).await;
        let refreshed = self.accept(reply).and_then(|object| self.settled(object)).map(|object| {
            let value = self.marked(&object.value, known.value.paths_marked(Marks::SENSITIVE));
            Object { value, ..object }
        });
        progress.end(refreshed.as_ref().map(|object| &object.value));
        refreshed
    }

    pub async fn import(&self, id: &str) -> Outcome<Object> {
        let named = Value::object([("id", Value::string(id))]);
        let progress = self.begin(Activity::Import, &named);
        let found = self.accept(self.provider.import(self.type_name(), id).await);
        progress.end(found.as_ref().map(|_| &named));
        let object = match &found?[..] {
            [(_, only)] if !only.value.is_null() => self.refresh(only).await?,
            [] | [_] => self.null().into(),
            several => {
                let detail = format!("The id {id:?} stands for {} objects.", several.len());
                return Err(self.fail("Import of several objects at once", detail));
            }
        };
        if object.value.is_null() {
            let detail = format!(
                "The provider found no object with the id {id:?}. Check the id, and the account \
                 and region that the provider is configured for."
            );
            return Err(self.fail("Nothing to import", detail));
        }
        Ok(object)
    }

    fn settled(&self, object: Object) -> Outcome<Object> {
        if !object.value.is_wholly_known() {
            return Err(
                self.provider_bug("Invalid result", "gave an unknown value for what exists")
            );
        }
        let value = contract::normalise_blocks(self.schema(), &object.value);
        Ok(Object { value: self.schema().without_write_only(&value), ..object })
    }
}
