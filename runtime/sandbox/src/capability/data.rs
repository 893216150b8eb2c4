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
        self.task.data.get(&key).and_then(Value::from_json)
    }

    fn all(&mut self) -> Entries {
        entries(self.task.data.entries())
    }

    fn set(&mut self, key: String, value: Value) -> Result<(), Error> {
        Ok(self.task.data.set(key, value.into_json()?)?)
    }

    fn remove(&mut self, key: String) {
        self.task.data.remove(key);
    }

    async fn checkpoint(&mut self) -> Result<(), Error> {
        let writes = self.task.data.writes();
        self.task.live.host.checkpoint(self.task.request.id, writes.clone()).await?;
        Ok(self.task.data.mark_stored(&writes)?)
    }
}
