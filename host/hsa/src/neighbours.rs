//! Whether other processes use a GPU. Kernels take turns only within a process, and a GPU has one set of counters.
#![allow(unsafe_code)]

use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use wavetap_host::agent::Agent;

const KFD: &str = "/sys/devices/virtual/kfd/kfd";
/// Listing every process's queues takes too long to do for each dispatch.
const LIST_LIFETIME: Duration = Duration::from_secs(1);

/// A watch for other processes on one GPU. While it lasts, other profiled processes see this one.
#[derive(Debug)]
pub struct OtherProcesses {
    /// One of the GPU's files in sysfs, on which every profiled process holds a shared lock. Such a lock needs no
    /// permission, and ends with the process.
    marked: Option<File>,
    processes_folder: PathBuf,
    gpu_id: u32,
    /// The time at which the driver's list of queues was last read, and whether it showed several processes.
    listed: Option<(Instant, bool)>,
}

impl OtherProcesses {
    /// Starts to watch `agent`.
    pub fn watch(agent: &Agent) -> Self {
        Self::watch_in(Path::new(KFD), agent.node.number, agent.node.gpu_id)
    }

    fn watch_in(kfd: &Path, node: u32, gpu_id: u32) -> Self {
        let marked = File::open(kfd.join(format!("topology/nodes/{node}/gpu_id"))).ok();
        if let Some(file) = &marked {
            lock_command(file, libc::F_OFD_SETLK, libc::F_RDLCK);
        }
        Self {
            marked,
            processes_folder: kfd.join("proc"),
            gpu_id,
            listed: None,
        }
    }

    /// Whether another process is being profiled on the GPU, or has a queue on it.
    pub fn are_present(&mut self) -> bool {
        self.is_another_profiled() || self.has_another_a_queue()
    }

    fn is_another_profiled(&self) -> bool {
        // Asking what stands in the way of an exclusive lock finds every holder but this one.
        let obstacle = |file| lock_command(file, libc::F_OFD_GETLK, libc::F_WRLCK);
        self.marked.as_ref().and_then(obstacle) == Some(libc::F_RDLCK)
    }

    /// The driver names processes by their ids outside any container, so ours is known only as one of them.
    fn has_another_a_queue(&mut self) -> bool {
        if let Some((when, several)) = self.listed
            && when.elapsed() < LIST_LIFETIME
        {
            return several;
        }
        let is_on_this_gpu = |queue: PathBuf| {
            std::fs::read_to_string(queue.join("gpuid"))
                .is_ok_and(|id| id.trim().parse() == Ok(self.gpu_id))
        };
        let users = entries(&self.processes_folder)
            .filter(|process| entries(&process.join("queues")).any(is_on_this_gpu));
        let several = users.count() > 1;
        self.listed = Some((Instant::now(), several));
        several
    }
}

/// Processes and their queues come and go while they are listed, so what cannot be read is not there.
fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = std::fs::read_dir(folder).into_iter().flatten();
    entries.flatten().map(|entry| entry.path())
}

/// Sets or tests a lock of `kind` on the whole file, and gives the kind that the system answers with.
fn lock_command(file: &File, command: libc::c_int, kind: libc::c_int) -> Option<libc::c_int> {
    // SAFETY: `flock` is plain data, the descriptor is open, and both commands take a pointer to one.
    unsafe {
        let mut lock: libc::flock = std::mem::zeroed();
        lock.l_type = kind as libc::c_short;
        let status = libc::fcntl(file.as_raw_fd(), command, &mut lock);
        (status == 0).then_some(lock.l_type.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn driver_with(files: &[(&str, &str)]) -> tempfile::TempDir {
        let kfd = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = kfd.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        kfd
    }

    #[test]
    fn two_profiled_processes_see_each_other_for_as_long_as_both_last() {
        let kfd = driver_with(&[("topology/nodes/2/gpu_id", "77\n")]);
        let mut first = OtherProcesses::watch_in(kfd.path(), 2, 77);
        assert!(!first.are_present());
        let mut second = OtherProcesses::watch_in(kfd.path(), 2, 77);
        assert!(first.are_present() && second.are_present());
        drop(first);
        assert!(!second.are_present());
    }

    #[test]
    fn a_process_that_is_not_profiled_counts_only_on_the_gpu_that_has_its_queue() {
        let kfd = driver_with(&[
            ("proc/10/queues/0/gpuid", "77\n"),
            ("proc/10/queues/1/gpuid", "77\n"),
            ("proc/10/queues/2/gpuid", "88\n"),
            ("proc/11/queues/0/gpuid", "88\n"),
        ]);
        assert!(!OtherProcesses::watch_in(kfd.path(), 2, 77).are_present());
        assert!(OtherProcesses::watch_in(kfd.path(), 3, 88).are_present());
    }
}
