use tickcell_model::{FieldPath, JobDataMap, JobSpec, Key, ModuleRef, Place, TimeSpan};

use super::{Element, Reader, Result};
use crate::value::{flag, last_name, millis, without_assembly};

const CHILDREN: [&str; 9] = [
    "name",
    "group",
    "description",
    "job-class",
    "durability",
    "recover",
    "job-data-map",
    "volatility",
    "job-listener-ref",
];

impl<'a> Reader<'a> {
    pub(super) fn job(&mut self, job: Element<'a>) -> Result<Key> {
        self.note_dropped(job.allow(&CHILDREN)?)?;
        let key = job.key("group", "name")?;
        let (group, name) = key.parts();
        let index = self.manifest.jobs.len();
        let path = FieldPath::of("job").join(index);
        let mut spec = JobSpec {
            group,
            description: job.get("description")?.unwrap_or_default(),
            durable: job.read("durability", flag)?.unwrap_or(false),
            recover: job.read("recover", flag)?.unwrap_or(false),
            data: job.data()?,
            ..JobSpec::new(name, self.module(job, &path)?)
        };
        let timeout =
            max_run_time(&spec.data).map_err(|why| job.error(format!("MaxRunTime: {why}")));
        spec.limits.timeout = timeout?.unwrap_or(spec.limits.timeout);

        self.place(path.join("data"), job, "job-data-map", None);
        self.places.insert(path, job.place_of("job", key.name()));
        self.manifest.jobs.push(spec);
        self.job_indices.insert(key.clone(), index);
        Ok(key)
    }

    fn module(&mut self, job: Element, path: &FieldPath) -> Result<ModuleRef> {
        let element = job.child("job-class")?.ok_or_else(|| job.lacks("job-class"))?;
        let written: String = job.require("job-class")?;
        let (class, name) = (without_assembly(&written), last_name(&written));
        let mapped = [&*written, class].into_iter().find_map(|key| self.options.classes.get(key));
        if mapped.is_none() {
            let first = self.unmapped.entry(name.into()).or_insert_with(|| class.into());
            if first != class {
                return Err(element.error(format!(
                    "{class:?} and {first:?} would both run the module {name:?}; \
                     map one of them to a module, or rename it"
                )));
            }
        }
        let file = format!("{name}.wasm");
        let module = match mapped {
            Some(module) => Ok(module.clone()),
            None if name.is_empty() || name.contains(['/', '\\', '@', ':']) => {
                Err(format!("{written:?} is not the name of a class"))
            }
            None if self.document.resolve(&file).is_file() => file.parse(),
            None => name.parse(),
        };
        let remedy = match mapped {
            Some(_) => "supply that module, or map the class to another".into(),
            None => format!("put {file} beside this file, upload it, or map the class to a module"),
        };
        let place = Place { remedy: Some(remedy), ..element.place_of("class", class) };
        self.places.insert(path.join("module"), place);
        module.map_err(|why| element.error(why))
    }
}

/// The limit that Quartz's JobInterruptMonitorPlugin takes from job data.
fn max_run_time(data: &JobDataMap) -> std::result::Result<Option<TimeSpan>, String> {
    let text = |key| data.get(key)?.as_str();
    let is_on = text("AutoInterruptable").is_some_and(|text| flag(text) == Ok(true));
    text("MaxRunTime").filter(|_| is_on).map(millis).transpose()
}
