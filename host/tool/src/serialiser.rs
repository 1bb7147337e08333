//! Decides whose turn it is on one GPU. It has one set of counters, so a measured kernel must have it to itself.
//!
//! Each queue reports twice for each of its dispatches: when it arrives at its gate, and when the dispatch is done.
//! Turns go by arrival on the GPU. The order of submission would deadlock when one queue waits for another's event.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

/// Each stall costs the program a whole watchdog period, so after this many no more turns are taken.
const MAX_STALLS: u32 = 3;

/// A queue's number in the process, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct QueueId(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    /// The dispatch is measured.
    Alone,
    /// It only has to keep out of the way of those that are, so kernels that must overlap still can.
    Shared,
}

#[derive(Clone, Copy, Debug, Default)]
enum Stage {
    #[default]
    Approaching,
    AtGate,
    Running(Run),
}

#[derive(Clone, Copy, Debug)]
struct Run {
    since: Instant,
    /// Another dispatch ran at the same time as this measured one.
    disturbed: bool,
    found_slow: bool,
    found_hung: bool,
}

struct Lane<T> {
    dispatches: VecDeque<(Turn, T)>,
    stage: Stage,
}

impl<T> Lane<T> {
    fn turn(&self) -> Option<Turn> {
        self.dispatches.front().map(|&(turn, _)| turn)
    }

    fn running(&self) -> Option<Turn> {
        self.turn()
            .filter(|_| matches!(self.stage, Stage::Running(_)))
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Done<T> {
    pub dispatch: T,
    pub disturbed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alarm {
    /// It has run for a whole watchdog period, and holds up no other queue.
    Slow,
    /// It has kept another queue waiting for that long, and may be waiting for that queue. Every gate now opens.
    Stalled,
    /// That has happened too often, and the gates stay open.
    StalledForGood,
    /// It has run past the timeout.
    Hung,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub watchdog: Duration,
    pub timeout: Option<Duration>,
}

pub struct Serialiser<T> {
    lanes: BTreeMap<QueueId, Lane<T>>,
    at_gate: VecDeque<QueueId>,
    limits: Limits,
    gates_open: bool,
    stalls: u32,
}

impl<T> Serialiser<T> {
    pub fn new(limits: Limits) -> Self {
        Self {
            lanes: BTreeMap::new(),
            at_gate: VecDeque::new(),
            limits,
            gates_open: false,
            stalls: 0,
        }
    }

    /// Whether nothing more can be measured.
    pub fn has_given_up(&self) -> bool {
        self.stalls >= MAX_STALLS
    }

    pub fn submit(&mut self, queue: QueueId, turn: Turn, dispatch: T) {
        let lane = self.lanes.entry(queue).or_insert(Lane {
            dispatches: VecDeque::new(),
            stage: Stage::default(),
        });
        lane.dispatches.push_back((turn, dispatch));
    }

    /// The dispatches of `queue`, or of every queue, that are not done.
    pub fn outstanding(&self, queue: Option<QueueId>) -> usize {
        let lanes = self
            .lanes
            .iter()
            .filter(|(id, _)| queue.is_none_or(|queue| queue == **id));
        lanes.map(|(_, lane)| lane.dispatches.len()).sum()
    }

    /// Forgets a queue that is gone, and returns the dispatches that it never finished.
    pub fn remove(&mut self, queue: QueueId) -> Vec<T> {
        self.at_gate.retain(|&waiting| waiting != queue);
        self.lanes
            .remove(&queue)
            .into_iter()
            .flat_map(|lane| lane.dispatches)
            .map(|(_, dispatch)| dispatch)
            .collect()
    }

    /// Takes the next report of `queue`. The GPU is only free for another dispatch once the caller has read a
    /// finished one's results, so [`admit`](Self::admit) is a step of its own.
    pub fn report(&mut self, queue: QueueId) -> Option<Done<T>> {
        let lane = self
            .lanes
            .get_mut(&queue)
            .filter(|lane| !lane.dispatches.is_empty())?;
        let Stage::Running(Run { disturbed, .. }) = lane.stage else {
            lane.stage = Stage::AtGate;
            self.at_gate.push_back(queue);
            return None;
        };
        lane.stage = Stage::Approaching;
        lane.dispatches.pop_front().map(|(_, dispatch)| Done {
            dispatch,
            disturbed,
        })
    }

    /// A queue whose gate should open now.
    pub fn admit(&mut self, now: Instant) -> Option<QueueId> {
        let running = |turn| self.lanes.values().any(|lane| lane.running() == Some(turn));
        let (measuring, sharing) = (running(Turn::Alone), running(Turn::Shared));
        let idle = !measuring && !sharing;
        self.gates_open = self.has_given_up() || self.gates_open && !idle;
        let may_go = |queue: &QueueId| {
            self.gates_open || idle || !measuring && self.lanes[queue].turn() == Some(Turn::Shared)
        };
        let queue = self.at_gate.remove(self.at_gate.iter().position(may_go)?)?;
        let run = Run {
            since: now,
            disturbed: false,
            found_slow: false,
            found_hung: false,
        };
        self.lanes.get_mut(&queue)?.stage = Stage::Running(run);
        if self.gates_open {
            for lane in self.lanes.values_mut() {
                if let (Some(Turn::Alone), Stage::Running(run)) = (lane.turn(), &mut lane.stage) {
                    run.disturbed = true;
                }
            }
        }
        Some(queue)
    }

    /// The watchdog: something to say about a dispatch that is taking too long. Each alarm is raised once.
    pub fn check(&mut self, now: Instant) -> Option<(Alarm, QueueId, &T)> {
        let blocking = !self.gates_open && !self.at_gate.is_empty();
        for (&queue, lane) in &mut self.lanes {
            let (Stage::Running(run), Some((turn, dispatch))) =
                (&mut lane.stage, lane.dispatches.front())
            else {
                continue;
            };
            let (age, measured) = (
                now.saturating_duration_since(run.since),
                *turn == Turn::Alone,
            );
            let alarm = if blocking && age >= self.limits.watchdog {
                (self.gates_open, run.found_slow) = (true, true);
                self.stalls += 1;
                if self.stalls >= MAX_STALLS {
                    Alarm::StalledForGood
                } else {
                    Alarm::Stalled
                }
            } else if measured
                && !run.found_hung
                && self.limits.timeout.is_some_and(|timeout| age >= timeout)
            {
                (run.found_hung, run.found_slow) = (true, true);
                Alarm::Hung
            } else if measured && !run.found_slow && age >= self.limits.watchdog {
                run.found_slow = true;
                Alarm::Slow
            } else {
                continue;
            };
            return Some((alarm, queue, dispatch));
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    const A: QueueId = QueueId(1);
    const B: QueueId = QueueId(2);
    const C: QueueId = QueueId(3);
    const WATCHDOG: Duration = Duration::from_secs(10);

    fn serialiser() -> Serialiser<&'static str> {
        Serialiser::new(Limits {
            watchdog: WATCHDOG,
            timeout: Some(5 * WATCHDOG),
        })
    }

    fn arrive(
        serialiser: &mut Serialiser<&'static str>,
        queue: QueueId,
        turn: Turn,
        name: &'static str,
    ) {
        serialiser.submit(queue, turn, name);
        assert_eq!(serialiser.report(queue), None);
    }

    #[test]
    fn turns_go_by_arrival_and_not_by_submission() {
        let (mut serialiser, now) = (serialiser(), Instant::now());
        serialiser.submit(A, Turn::Alone, "waits for an event of B");
        arrive(&mut serialiser, B, Turn::Alone, "b");
        assert_eq!(serialiser.admit(now), Some(B));
        serialiser.report(A);
        assert_eq!(serialiser.admit(now), None);
        assert_eq!(
            serialiser.report(B),
            Some(Done {
                dispatch: "b",
                disturbed: false
            })
        );
        assert_eq!(serialiser.admit(now), Some(A));
    }

    #[test]
    fn kernels_that_are_not_measured_overlap_each_other_even_past_one_that_is() {
        let (mut serialiser, now) = (serialiser(), Instant::now());
        arrive(&mut serialiser, A, Turn::Shared, "send");
        arrive(&mut serialiser, B, Turn::Alone, "gemm");
        arrive(&mut serialiser, C, Turn::Shared, "receive");
        assert_eq!(
            [(); 3].map(|()| serialiser.admit(now)),
            [Some(A), Some(C), None]
        );
    }

    #[test]
    fn the_watchdog_opens_the_gates_spoils_what_overlaps_and_gives_up_at_the_third_stall() {
        let (mut serialiser, now) = (serialiser(), Instant::now());
        for alarm in [Alarm::Stalled, Alarm::Stalled, Alarm::StalledForGood] {
            arrive(&mut serialiser, A, Turn::Alone, "consumer");
            arrive(&mut serialiser, B, Turn::Alone, "producer");
            assert_eq!([(); 2].map(|()| serialiser.admit(now)), [Some(A), None]);
            assert_eq!(serialiser.check(now + WATCHDOG / 2), None);
            assert_eq!(
                serialiser.check(now + WATCHDOG),
                Some((alarm, A, &"consumer"))
            );
            assert_eq!(serialiser.admit(now + WATCHDOG), Some(B));
            assert!(
                [A, B]
                    .iter()
                    .all(|&queue| serialiser.report(queue).unwrap().disturbed)
            );
        }
        assert!(serialiser.has_given_up());
    }

    #[test]
    fn a_lone_kernel_is_found_slow_and_then_hung_once_each() {
        let (mut serialiser, now) = (serialiser(), Instant::now());
        arrive(&mut serialiser, A, Turn::Alone, "spin");
        serialiser.admit(now);
        let alarms = [1, 2, 5, 6].map(|periods| {
            serialiser
                .check(now + periods * WATCHDOG)
                .map(|(alarm, ..)| alarm)
        });
        assert_eq!(alarms, [Some(Alarm::Slow), None, Some(Alarm::Hung), None]);
        assert!(!serialiser.report(A).unwrap().disturbed);
    }

    proptest! {
        #![proptest_config(wavetap_testkit::seeded(200))]

        #[test]
        fn every_dispatch_runs_and_a_measured_one_runs_alone(
            dispatches in prop::collection::vec((0..4u64, any::<bool>()), 0..40),
            order in prop::collection::vec(0..4u64, 0..200),
        ) {
            let (mut serialiser, now) = (serialiser(), Instant::now());
            for &(queue, measured) in &dispatches {
                serialiser.submit(QueueId(queue), if measured { Turn::Alone } else { Turn::Shared }, "");
            }
            for queue in order.into_iter().chain((0..4).cycle().take(400)).map(QueueId) {
                if !serialiser.at_gate.contains(&queue) {
                    prop_assert!(serialiser.report(queue).is_none_or(|done| !done.disturbed));
                }
                while serialiser.admit(now).is_some() {}
                let running: Vec<_> = serialiser.lanes.values().filter_map(Lane::running).collect();
                prop_assert!(running.len() < 2 || !running.contains(&Turn::Alone));
            }
            prop_assert_eq!(serialiser.outstanding(None), 0);
        }
    }
}
