//! What xxl-job's executors say.

use serde_json::json;
use tickcell_model::xxl_job::Answer;

fn log_up_to(last: i64) -> Answer {
    let page = json!({ "toLineNum": last, "logContent": "one<br>two\n\nthree\n" });
    serde_json::from_value(json!({ "code": 200, "content": page })).expect("an answer")
}

#[test]
fn a_page_of_a_log_is_taken_once_whatever_its_numbers() {
    let answer = log_up_to(3);
    let page = answer.log_page(1).unwrap();
    assert_eq!(page.lines, ["one", "two", "three"]);
    assert!(answer.log_page(page.next_line).is_none());
    assert!(log_up_to(i64::MAX).log_page(i64::MAX).is_none());
}
