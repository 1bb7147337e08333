//! The driver's events, on which the runtime sleeps until a signal changes.

use std::sync::{Condvar, Mutex};
use std::time::Duration;

/// The slots of the event page. The runtime falls back to polling when they run out.
const LIMIT: usize = 4096;

/// An event's age counts from 1 and grows each time it is set, so a waiter can tell what it has missed.
#[derive(Default)]
pub(crate) struct Events {
    ages: Mutex<Vec<Option<u64>>>,
    changed: Condvar,
}

/// One event to wait for, as in `kfd_event_data`.
#[repr(C)]
pub(crate) struct EventData {
    last_age: u64,
    exception: [u64; 4],
    id: u32,
}

impl Events {
    pub(crate) fn create(&self) -> Option<u32> {
        let mut ages = self.ages.lock().unwrap();
        let id = (1..LIMIT).find(|&id| ages.get(id).is_none_or(Option::is_none))?;
        let slots = ages.len().max(id + 1);
        ages.resize(slots, None);
        ages[id] = Some(1);
        Some(id as u32)
    }

    pub(crate) fn destroy(&self, id: u32) {
        self.change(id, |_| None);
    }

    pub(crate) fn set(&self, id: u32) {
        self.change(id, |age| Some(age? + 1));
    }

    fn change(&self, id: u32, change: impl FnOnce(Option<u64>) -> Option<u64>) {
        if let Some(age) = self.ages.lock().unwrap().get_mut(id as usize) {
            *age = change(*age);
        }
        self.changed.notify_all();
    }

    /// Returns whether one of `awaited` was set in time. An age of 0 asks about an exception, which never comes.
    pub(crate) fn wait_for_any(&self, awaited: &mut [EventData], timeout: Duration) -> bool {
        let age = |ages: &[Option<u64>], event: &EventData| {
            ages.get(event.id as usize).copied().flatten()
        };
        let quiet = |ages: &mut Vec<_>| {
            awaited
                .iter()
                .all(|event| event.last_age == 0 || age(ages, event) == Some(event.last_age))
        };
        let (ages, wait) = self
            .changed
            .wait_timeout_while(self.ages.lock().unwrap(), timeout, quiet)
            .unwrap();
        for event in awaited.iter_mut().filter(|event| event.last_age != 0) {
            event.last_age = age(&ages, event).unwrap_or(1);
        }
        !wait.timed_out()
    }
}
