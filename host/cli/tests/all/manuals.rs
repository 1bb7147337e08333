//! `completions` and `manual`.

use crate::common::run;

#[test]
fn each_shell_completes_the_options_of_inner_commands() {
    let folder = tempfile::tempdir().unwrap();
    for shell in ["bash", "Zsh", "fish"] {
        let (status, script, _) = run(folder.path(), &format!("completions {shell}"));
        assert!(status == 0 && script.contains("extra-counters"), "{shell}");
    }
}

#[test]
fn every_command_has_a_page_with_its_options() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(run(folder.path(), "manual man1").0, 0);
    let page = |name: &str| std::fs::read_to_string(folder.path().join("man1").join(name)).unwrap();
    assert!(page("wavetap.1").contains("EXIT STATUS"));
    assert!(page("wavetap-counters-plan.1").contains(r"\-\-gpu"));
}
