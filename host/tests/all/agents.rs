//! Discovery, on real machines' trees and on damaged ones.

use std::path::Path;
use wavetap_capture::rocprof_csv::{AgentTable, agent_label, write_agents};
use wavetap_host::Families;
use wavetap_host::agent::{Agent, System, discover_in};
use wavetap_host::job::AgentIndex;

const MI300X: &str = "simd_count 1216\nsimd_per_cu 4\narray_count 32\nsimd_arrays_per_engine 1\nnum_xcc 8\n\
                      gfx_target_version 90402\nlocation_id 9729\ndrm_render_minor 136\nnewer_key 1 2\n";

fn tree(nodes: &[(u32, u32, &str)]) -> System {
    let root = tempfile::tempdir().unwrap();
    for (number, gpu_id, properties) in nodes {
        let folder = root.path().join(format!("nodes/{number}"));
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join("gpu_id"), format!("{gpu_id}\n")).unwrap();
        if !properties.is_empty() {
            std::fs::write(folder.join("properties"), properties).unwrap();
        }
    }
    discover_in(root.path(), &Families::linked()).unwrap()
}

fn shape(agent: &Agent) -> String {
    format!(
        "{} {} {} {}",
        agent.gfx, agent.xccs, agent.shader_engines, agent.compute_units
    )
}

#[test]
fn unknown_and_unreadable_gpus_do_not_affect_the_others() {
    let system = tree(&[
        (0, 0, "cpu_cores_count 8\n"),
        (10, 7, MI300X),
        (2, 1, ""),
        (3, 2, &MI300X.replace("simd_per_cu 4", "simd_per_cu 0")),
        (4, 3, &MI300X.replace("90402", "130001")),
        (
            5,
            4,
            &MI300X.replace("num_xcc 8", "num_xcc 18446744073709551615"),
        ),
        (
            6,
            5,
            &MI300X.replace("gfx_target_version 90402", "device_id 1"),
        ),
    ]);
    assert_eq!(
        Vec::from_iter(system.agents.iter().map(shape)),
        ["gfx1301 8 32 304", "gfx942 8 32 304"]
    );
    assert_eq!(
        Vec::from_iter(system.unreadable.iter().map(|node| node.node)),
        [2, 3, 5, 6]
    );
    assert!(
        system.unreadable[1]
            .reason
            .to_string()
            .contains("simd_per_cu")
    );
    assert_eq!(
        system.agents[1].pci_address().as_deref(),
        Some("0000:26:00.1")
    );
    assert!(
        system.agents[0]
            .gpu(&Families::linked())
            .unwrap_err()
            .to_string()
            .contains("gfx1301 is not supported")
    );
}

#[test]
fn a_folder_without_nodes_is_named() {
    let error =
        discover_in(Path::new(env!("CARGO_MANIFEST_DIR")), &Families::linked()).unwrap_err();
    assert!(error.to_string().contains("host/nodes"), "{error}");
}

#[test]
fn every_target_has_a_typical_agent_that_its_tables_accept() {
    let families = Families::linked();
    for target in families.iter().flat_map(|family| family.targets()) {
        let agent = Agent::typical(&families, target.gfx).unwrap();
        assert!(
            agent.is_simulated() && agent.gpu(&families).is_ok(),
            "{}",
            target.gfx
        );
        // Without that family the error names it.
        let missing = Families::default().get(target.gfx).err().unwrap();
        assert_eq!(
            missing.family,
            Some(families.get(target.gfx).unwrap().name())
        );
    }
}

#[test]
fn the_agent_file_gives_back_the_gpus_that_it_was_written_from() {
    let system = tree(&[
        (0, 0, "cpu_cores_count 8\n"),
        (3, 7, MI300X),
        (5, 9, &MI300X.replace("90402", "90500")),
    ]);
    let file = tempfile::NamedTempFile::new().unwrap();
    write_agents(&mut &file, &system).unwrap();
    let table = AgentTable::read(file.path()).unwrap();
    for (index, label) in [
        (AgentIndex::Relative, "Agent 2"),
        (AgentIndex::TypeRelative, "GPU 1"),
        (AgentIndex::Absolute, "Agent 5"),
    ] {
        assert_eq!(agent_label(&system, &system.agents[1], index), label);
        assert_eq!(
            table.find(label).map(shape).as_deref(),
            Some("gfx950 8 32 304")
        );
    }
}

#[test]
fn every_real_topology_reads() {
    let Some(corpus) = wavetap_testkit::corpus() else {
        return;
    };
    let families = Families::linked();
    let read = |name: &str| discover_in(&corpus.join("topology").join(name), &families).unwrap();
    for (name, count, last) in [
        ("mi210-x8", 8, "gfx90a 1 8 104"),
        ("mi300x-cpx", 63, "gfx942 1 4 38"),
        ("mi308x-cpx", 32, "gfx942 1 4 20"),
        ("mixed-six-gpus", 6, "gfx1201 1 4 64"),
        ("navi31-gfx1100", 1, "gfx1100 1 6 96"),
        ("phoenix-gfx1103", 1, "gfx1103 1 1 12"),
        ("strixpoint-gfx1150", 1, "gfx1150 1 1 12"),
        ("vangogh-gfx1033", 1, "gfx1033 1 1 8"),
        ("vega10-old-kernel", 2, "gfx900 1 4 64"),
    ] {
        let System {
            agents, unreadable, ..
        } = read(name);
        assert_eq!(
            (
                agents.len(),
                shape(&agents[count - 1]).as_str(),
                unreadable.len()
            ),
            (count, last, 0),
            "{name}"
        );
        assert!(
            agents.iter().all(|agent| agent.gpu(&families).is_ok()),
            "{name}"
        );
    }
    let bases = read("phoenix-gfx1103").agents[0].topology().ip_bases;
    assert_eq!(
        (bases.gc, bases.athub[1]),
        ([0x1260, 0xa000, 0x240_2c00, 0, 0], 0x13300)
    );
}
