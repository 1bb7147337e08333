//! `wavetap report --html`. What the page does in a browser is tested in `tests/page`.

use crate::common::{json, run};

#[test]
fn a_page_is_written_beside_what_else_is_asked_for() {
    let folder = tempfile::tempdir().unwrap();
    json(folder.path(), "demo --json -d capture");
    assert_eq!(
        json(folder.path(), "report capture --json --html new/page.html")["version"],
        1
    );
    let page = std::fs::read_to_string(folder.path().join("new/page.html")).unwrap();
    assert!(page.contains("default-src 'none'") && page.contains("<p id=\"simulated\""));
}

#[test]
fn a_failed_report_keeps_the_old_page() {
    let folder = tempfile::tempdir().unwrap();
    json(folder.path(), "demo --json -d capture");
    json(folder.path(), "report capture --json --html page.html");
    let old = std::fs::read(folder.path().join("page.html")).unwrap();
    let (status, _, errors) = run(
        folder.path(),
        "report capture --kernel absent --html page.html",
    );
    assert!(
        status == 2 && errors.contains("no dispatch has \"absent\" in its kernel"),
        "{errors}"
    );
    assert_eq!(std::fs::read(folder.path().join("page.html")).unwrap(), old);
}
