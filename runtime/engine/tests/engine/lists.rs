use tickcell_model::api::KeyQuery;

use crate::rig::{Rig, job, key};

#[test]
fn pages_of_jobs_have_each_match_once_whatever_the_patterns() {
    let words = ["a", "a b", "a-b", "a0", "ab", "b", "ba"];
    let pairs = || words.into_iter().flat_map(|group| words.map(|name| (group, name)));
    let jobs = pairs().map(|(group, name)| job(name, &format!("group = '{group}'")));
    let rig = Rig::new(&jobs.collect::<String>());
    let mut keys: Vec<_> = pairs().map(|(group, name)| key(&format!("{group}/{name}"))).collect();
    keys.sort();

    let patterns = ["*", "a", "a*", "a b", "ab*", "*b", "*-*", "b", "c", "a/a*"];
    for (group, name) in patterns.into_iter().flat_map(|group| patterns.map(|name| (group, name))) {
        let (group, name) = (group.parse().ok(), name.parse().ok());
        let (mut query, mut found) =
            (KeyQuery { group, name, cursor: None, limit: Some(2) }, vec![]);
        loop {
            let page = rig.engine.jobs(&query);
            found.extend(page.items.into_iter().map(|job| job.key));
            query.cursor = page.next;
            if query.cursor.is_none() {
                break;
            }
        }
        assert!(found.iter().eq(keys.iter().filter(|key| query.matches(key))), "{query:?}");
    }
}
