use crate::{
    bindings::{
        data::Host,
        entries,
        types::{Entries, Error, Value},
    },
    state::GuestState,
};

impl Host for GuestState {
    fn get(&mut self, key: String) -> Option<Value> {
        self.data.get(&key).and_then(Value::from_json)
    }

    fn all(&mut self) -> Entries {
        entries(self.data.entries())
    }

    fn set(&mut self, key: String, value: Value) -> Result<(), Error> {
        Ok(self.data.set(key, value.into_json()?)?)
    }

    fn remove(&mut self, key: String) {
        self.data.remove(key);
    }

    async fn checkpoint(&mut self) -> Result<(), Error> {
        let writes = self.data.writes();
        self.live.host.checkpoint(self.request.id, writes.clone()).await?;
        Ok(self.data.mark_stored(&writes)?)
    }
}
