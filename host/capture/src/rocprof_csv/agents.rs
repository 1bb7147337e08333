//! `*_agent_info.csv`: a row for each CPU and GPU.

use super::sheet::{Sheet, header, push_text};
use std::io::{self, Write};
use std::path::Path;
use wavetap_host::agent::{Agent, Node, System, gfx_of_version};
use wavetap_host::input::InputError;
use wavetap_host::job::AgentIndex;

/// Most columns are the driver's property of the same name in lower case.
const COLUMNS: &str = "Node_Id Logical_Node_Id Agent_Type Cpu_Cores_Count Simd_Count Cpu_Core_Id_Base Simd_Id_Base \
    Max_Waves_Per_Simd Lds_Size_In_Kb Gds_Size_In_Kb Num_Gws Wave_Front_Size Num_Xcc Cu_Count Array_Count \
    Num_Shader_Banks Simd_Arrays_Per_Engine Cu_Per_Simd_Array Simd_Per_Cu Max_Slots_Scratch_Cu Gfx_Target_Version \
    Vendor_Id Device_Id Location_Id Domain Drm_Render_Minor Num_Sdma_Engines Num_Sdma_Xgmi_Engines \
    Num_Sdma_Queues_Per_Engine Num_Cp_Queues Max_Engine_Clk_Ccompute Max_Engine_Clk_Fcompute Sdma_Fw_Version \
    Fw_Version Capability Cu_Per_Engine Max_Waves_Per_Cu Family_Id Workgroup_Max_Size Grid_Max_Size Local_Mem_Size \
    Hive_Id Gpu_Id Workgroup_Max_Dim_X Workgroup_Max_Dim_Y Workgroup_Max_Dim_Z Grid_Max_Dim_X Grid_Max_Dim_Y \
    Grid_Max_Dim_Z Name Vendor_Name Product_Name Model_Name";

/// Every node, with its GPU if it is one, by number.
fn nodes(system: &System) -> Vec<(&Node, Option<&Agent>)> {
    let gpus = system.agents.iter().map(|agent| (&agent.node, Some(agent)));
    let mut nodes: Vec<_> = system
        .cpus
        .iter()
        .map(|cpu| (cpu, None))
        .chain(gpus)
        .collect();
    nodes.sort_by_key(|(node, _)| node.number);
    nodes
}

/// What the `Agent_Id` column calls `agent`: `Agent 2`, or `GPU 0`.
pub fn agent_label(system: &System, agent: &Agent, index: AgentIndex) -> String {
    let earlier = nodes(system)
        .into_iter()
        .filter(|(node, _)| node.number < agent.node.number);
    match index {
        AgentIndex::Absolute => format!("Agent {}", agent.node.number),
        AgentIndex::Relative => format!("Agent {}", earlier.count()),
        AgentIndex::TypeRelative => {
            format!("GPU {}", earlier.filter(|(_, gpu)| gpu.is_some()).count())
        }
    }
}

/// Writes the whole file. A simulated GPU has `simulated` for its product and model.
pub fn write_agents(out: &mut dyn Write, system: &System) -> io::Result<()> {
    let mut text = header(COLUMNS.split(' '));
    for (position, (node, gpu)) in nodes(system).into_iter().enumerate() {
        for column in COLUMNS.split(' ') {
            match text_cell(column, node, gpu) {
                Some(cell) => push_text(&mut text, &cell),
                None if column == "Logical_Node_Id" => text += &position.to_string(),
                None => text += &number_cell(column, node, gpu).to_string(),
            }
            text.push(',');
        }
        text.pop();
        text.push('\n');
    }
    out.write_all(text.as_bytes())
}

fn text_cell(column: &str, node: &Node, gpu: Option<&Agent>) -> Option<String> {
    Some(match (column, gpu) {
        ("Agent_Type" | "Name" | "Vendor_Name" | "Product_Name", None) => "CPU".into(),
        ("Agent_Type", _) => "GPU".into(),
        ("Name", Some(gpu)) => gpu.gfx.to_string(),
        ("Vendor_Name", _) => "AMD".into(),
        ("Product_Name", Some(gpu)) if !gpu.is_simulated() => "unknown".into(),
        ("Product_Name" | "Model_Name", _) => node.name.clone(),
        _ => return None,
    })
}

fn number_cell(column: &str, node: &Node, gpu: Option<&Agent>) -> u64 {
    let property = |name: &str| node.property(name).unwrap_or(0);
    match (column, gpu) {
        ("Node_Id", _) => node.number.into(),
        ("Gpu_Id", _) => node.gpu_id.into(),
        ("Num_Xcc", _) => gpu.map_or(1, |gpu| gpu.xccs.into()),
        ("Cu_Count", _) => gpu.map_or(property("cpu_cores_count"), |gpu| gpu.compute_units.into()),
        ("Num_Shader_Banks", Some(gpu)) => gpu.shader_engines.into(),
        ("Cu_Per_Engine", Some(gpu)) => gpu
            .compute_units
            .checked_div(gpu.shader_engines)
            .unwrap_or(0)
            .into(),
        ("Max_Waves_Per_Cu", Some(_)) => {
            property("max_waves_per_simd").saturating_mul(property("simd_per_cu"))
        }
        (
            "Workgroup_Max_Size"
            | "Workgroup_Max_Dim_X"
            | "Workgroup_Max_Dim_Y"
            | "Workgroup_Max_Dim_Z",
            Some(_),
        ) => 1024,
        ("Grid_Max_Size", Some(_)) => u32::MAX.into(),
        ("Grid_Max_Dim_X", Some(_)) => i32::MAX as u64,
        ("Grid_Max_Dim_Y" | "Grid_Max_Dim_Z", Some(_)) => u16::MAX.into(),
        _ => property(&column.to_ascii_lowercase()),
    }
}

/// The GPUs that a file lists.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AgentTable {
    /// The GPUs. Every column with a number is a property of the node, under its name in lower case.
    pub agents: Vec<Agent>,
}

impl AgentTable {
    /// Reads a file of wavetap or rocprofv3.
    pub fn read(path: &Path) -> Result<Self, InputError> {
        let read = || {
            let mut sheet = Sheet::open(path, "Agent_Type")?;
            let kind = sheet.required("Agent_Type")?;
            let mut agents = Vec::new();
            while sheet.advance()? {
                sheet.check_width()?;
                if sheet.text(Some(kind)).eq_ignore_ascii_case("GPU") {
                    agents.push(agent_of(&sheet)?);
                }
            }
            Ok(Self { agents })
        };
        read().map_err(|problem: String| InputError::new(path, problem))
    }

    /// Adds an agent as rocprofv3's JSON and database describe it, if it is a GPU.
    #[cfg(feature = "readers")]
    pub(crate) fn add_json(
        &mut self,
        agent: &serde_json::Map<String, serde_json::Value>,
    ) -> Result<(), String> {
        let text = |key: &str| {
            agent
                .get(key)
                .and_then(|value| value.as_str())
                .unwrap_or_default()
        };
        let mut node = Node {
            name: text("model_name").to_owned(),
            ..Node::default()
        };
        for (name, value) in agent {
            node.properties
                .extend(value.as_u64().map(|number| (name.clone(), number)));
        }
        if node.property("simd_count").is_some_and(|count| count > 0) {
            self.agents.push(gpu_of(node, text("name"))?);
        }
        Ok(())
    }

    /// The GPU that a dispatch's [`agent`](super::Dispatch::agent) stands for.
    pub fn find(&self, label: &str) -> Option<&Agent> {
        let (kind, number) = label.rsplit_once(' ').unwrap_or(("", label));
        let number: u64 = number.parse().ok()?;
        if kind.eq_ignore_ascii_case("GPU") {
            return self.agents.get(usize::try_from(number).ok()?);
        }
        let by = |column| {
            self.agents
                .iter()
                .find(|agent| agent.node.property(column) == Some(number))
        };
        by("logical_node_id").or_else(|| by("node_id"))
    }
}

fn agent_of(sheet: &Sheet) -> Result<Agent, String> {
    let mut node = Node {
        name: sheet.text(sheet.column("Model_Name")).into_owned(),
        ..Node::default()
    };
    for name in COLUMNS
        .split(' ')
        .filter(|name| text_cell(name, &Node::default(), None).is_none())
    {
        let Some(column) = sheet.column(name) else {
            continue;
        };
        match sheet.integer(Some(column)) {
            Ok(number) => drop(node.properties.insert(name.to_ascii_lowercase(), number)),
            // Spreadsheets and `rocpd convert` round the longest numbers, such as `Hive_Id`, which nothing needs.
            Err(_) if sheet.number(column).is_ok() => {}
            Err(problem) => return Err(problem),
        }
    }
    gpu_of(node, &sheet.text(sheet.column("Name")))
        .map_err(|problem| format!("line {}: {problem}", sheet.line()))
}

/// The GPU that has `node`'s properties, and `name` in rocprofv3's files.
fn gpu_of(mut node: Node, name: &str) -> Result<Agent, String> {
    let small = |name| {
        node.property(name)
            .and_then(|number| u32::try_from(number).ok())
            .unwrap_or(0)
    };
    (node.number, node.gpu_id) = (small("node_id"), small("gpu_id"));
    let gfx = node.property("gfx_target_version").and_then(gfx_of_version);
    let gfx = gfx.or_else(|| name.parse().ok());
    let gfx = gfx.ok_or("neither Gfx_Target_Version nor Name is a target")?;
    Agent::from_node(node, gfx).map_err(|problem| problem.to_string())
}
