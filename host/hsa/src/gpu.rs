//! The GPUs that the runtime shows, matched to what the driver says about them.
#![allow(unsafe_code)]

use crate::runtime::{answer, call, gather, gathered, too_old};
use crate::{Runtime, sys};
use bytemuck::Pod;
use wavetap_host::agent::{Agent, System};
use wavetap_host::device::DeviceError;

/// A GPU that the runtime lets this process use.
#[derive(Clone, Debug)]
pub struct Gpu {
    pub(crate) runtime: Runtime,
    pub(crate) handle: sys::Agent,
    agent: Agent,
}

impl Runtime {
    /// The GPUs of `system` that the runtime shows, in its order. `ROCR_VISIBLE_DEVICES` filters and reorders them.
    pub fn gpus(&self, system: &System) -> Result<Vec<Gpu>, DeviceError> {
        let gpu = |handle| {
            let agent = system
                .agents
                .iter()
                .find(|agent| self.is_agent(handle, agent))?;
            Some(Gpu {
                runtime: self.clone(),
                handle,
                agent: agent.clone(),
            })
        };
        Ok(self
            .agents(sys::HSA_DEVICE_TYPE_GPU)?
            .into_iter()
            .filter_map(gpu)
            .collect())
    }

    /// Node numbers shift in containers, and names and UUIDs can be overridden or shared, so none of those will do.
    fn is_agent(&self, handle: sys::Agent, agent: &Agent) -> bool {
        let number = |attribute| {
            self.agent_info::<u32>(handle, attribute)
                .ok()
                .map(u64::from)
        };
        match number(sys::HSA_AMD_AGENT_INFO_DRIVER_UID) {
            Some(gpu_id) => gpu_id == u64::from(agent.node.gpu_id),
            None => {
                number(sys::HSA_AMD_AGENT_INFO_BDFID) == agent.node.property("location_id")
                    && number(sys::HSA_AMD_AGENT_INFO_DOMAIN).unwrap_or(0)
                        == agent.node.property("domain").unwrap_or(0)
            }
        }
    }

    fn agents(&self, kind: u32) -> Result<Vec<sys::Agent>, DeviceError> {
        // SAFETY: the callback and its data belong together.
        let mut agents = gathered(|all| unsafe { call!(self, hsa_iterate_agents(gather, all)) })?;
        agents.retain(|&agent| {
            self.agent_info::<u32>(agent, sys::HSA_AGENT_INFO_DEVICE)
                .is_ok_and(|is| is == kind)
        });
        Ok(agents)
    }

    fn agent_info<T: Pod>(&self, agent: sys::Agent, attribute: u32) -> Result<T, DeviceError> {
        // SAFETY: this module asks for each attribute with the type that the headers give it.
        answer(|to| unsafe { call!(self, hsa_agent_get_info(agent, attribute, to)) })
    }
}

impl Gpu {
    /// The kernel driver's description of this GPU.
    pub fn agent(&self) -> &Agent {
        &self.agent
    }

    /// The GPU's product name, if the runtime knows one.
    pub fn product_name(&self) -> Option<String> {
        let name = self
            .runtime
            .agent_info::<[u8; 64]>(self.handle, sys::HSA_AMD_AGENT_INFO_PRODUCT_NAME)
            .ok()?;
        let name = String::from_utf8_lossy(name.split(|&byte| byte == 0).next()?);
        (!name.is_empty()).then(|| name.into_owned())
    }

    /// The runtime's handle of this GPU.
    pub fn handle(&self) -> sys::Agent {
        self.handle
    }

    /// The CPU whose memory is closest, or on a runtime that does not say, the first.
    pub(crate) fn nearest_cpu(&self) -> Result<sys::Agent, DeviceError> {
        match self
            .runtime
            .agent_info::<sys::Agent>(self.handle, sys::HSA_AMD_AGENT_INFO_NEAREST_CPU)
        {
            Ok(cpu) if cpu != sys::Agent::default() => Ok(cpu),
            _ => self
                .runtime
                .agents(sys::HSA_DEVICE_TYPE_CPU)?
                .first()
                .copied()
                .ok_or_else(|| too_old("a CPU agent")),
        }
    }
}
