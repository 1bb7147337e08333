use super::*;

const HEADER: &str = "Dispatch_Id,Kernel_Name,Counter_Name,Counter_Value\n";

#[test]
fn passes_are_joined_by_dispatch_whatever_their_folders_are_called() {
    for prefixes in [
        ["pmc_1/101", "pmc_2/102", "pmc_3/103"],
        ["waves/r", "read/r", "write/r"],
    ] {
        let folder = Folder::new();
        for (index, counter) in ["SQ_WAVES", "FETCH_SIZE", "WRITE_SIZE"]
            .into_iter()
            .enumerate()
        {
            folder.count(
                prefixes[index],
                Counted {
                    counter,
                    second: 10 + index as u64,
                    ..WAVES
                },
            );
        }
        let report = folder.report("");
        assert_eq!(waves(&report), (400.0, 2));
        assert_eq!(report["counters"][0]["values"]["WRITE_SIZE"]["count"], 2);
        assert!(
            folder
                .run("report out")
                .1
                .contains("2 counted dispatches in 3 passes")
        );
    }
}

#[test]
fn one_number_with_other_kernels_in_two_passes_is_two_dispatches() {
    let folder = Folder::new();
    folder.write(
        "pmc_1/r_counter_collection.csv",
        format!("{HEADER}1,first,A,1\n"),
    );
    folder.write(
        "pmc_2/r_counter_collection.csv",
        format!("{HEADER}1,second,B,2\n"),
    );
    let report = folder.report("");
    assert_eq!(report["counters"][1]["name"], "second");
    assert_eq!(report["counters"][1]["values"].get("A"), None);
}

#[test]
fn a_mean_that_leaves_out_undefined_values_says_so() {
    let folder = Folder::new();
    folder.write(
        "r_counter_collection.csv",
        format!("{HEADER}1,k,A,10\n2,k,A,nan\n3,k,A,-nan\n4,k,A,\n"),
    );
    let (_, screen, errors) = folder.run("report out");
    assert!(screen.contains("A (from 1 of 4)"), "{screen}");
    assert!(
        errors.contains("A is undefined (nan) in 3 of 4"),
        "{errors}"
    );
}

#[test]
fn rows_of_instances_add_up_in_any_order() {
    let others: String = (2..20_000).map(|id| format!("{id},other,A,1\n")).collect();
    for rows in [
        "1,k,A,10\n1,k,A,20\n1,k,B,1\n1,k,B,2\n".to_owned(),
        "1,k,A,10\n1,k,B,1\n1,k,A,20\n1,k,B,2\n".to_owned(),
        format!("1,k,A,10\n1,k,B,1\n{others}1,k,B,2\n1,k,A,20\n"),
    ] {
        let folder = Folder::new();
        folder.write("r_counter_collection.csv", format!("{HEADER}{rows}"));
        let kernel = &folder.report(" --dispatch 1")["counters"][0];
        assert_eq!(kernel["values"]["A"]["mean"], 30.0);
        assert_eq!(kernel["values"]["B"]["mean"], 3.0);
        assert_eq!(kernel["dispatches"], 1);
    }
}
