//! A copy of the driver's topology, and the packets for what it describes.
#![no_main]

use wavetap_capture::rocprof_csv::write_agents;
use wavetap_fuzz::counters::{CATALOGUES, evaluate};
use wavetap_fuzz::{FAMILIES, join, target, unpack};
use wavetap_host::agent::{Agent, discover_in};
use wavetap_host::counters::Catalogue;

const FILES: [&str; 4] = [
    "nodes/1/properties",
    "nodes/1/gpu_id",
    "nodes/1/name",
    "ip_discovery/die/0/GC/0/base_addr",
];

target!(
    CATALOGUES.iter().map(|catalogue| seed(catalogue.agent())),
    run
);

fn seed(agent: &Agent) -> Vec<u8> {
    let properties: String = agent
        .node
        .properties
        .iter()
        .map(|(name, value)| format!("{name} {value}\n"))
        .collect();
    join(&[
        &(properties + "device_id 29711\nlocation_id 768\ndomain 0"),
        "7",
        "gpu",
        "0x00001260\n0x0000A000",
    ])
}

fn run(input: &[u8]) {
    let folder = unpack(FILES, input);
    let Ok(system) = discover_in(folder.path(), &FAMILIES) else {
        return;
    };
    write_agents(&mut std::io::sink(), &system).unwrap();
    for agent in system
        .agents
        .iter()
        .filter(|agent| agent.gpu(&FAMILIES).is_ok())
    {
        std::hint::black_box((agent.pci_address(), agent.render_node()));
        let catalogue = Catalogue::new(&FAMILIES, agent).unwrap();
        if let Ok(plan) = catalogue.plan(["SQ_WAVES", "L2CacheHit"]) {
            evaluate(&plan);
        }
    }
}
