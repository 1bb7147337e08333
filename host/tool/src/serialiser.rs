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
    /// The dispatch only has to keep out of the way of those that are, so kernels that must overlap still can.
    Shared,
}

#[derive(Clone, Copy, Debug, Default)]
enum Stage {
    #[default]
    Approaching,
    AtGate,
    Running(RunningDispatch),
}

#[derive(Clone, Copy, Debug)]
struct RunningDispatch {
    since: Instant,
    /// Another dispatch ran at the same time as this measured one.
    disturbed: bool,
    found_slow: bool,
    found_hung: bool,
}

/// One queue's dispatches, in their order, and how far the first has got.
struct QueueState<T> {
    dispatches: VecDeque<(Turn, T)>,
    stage: Stage,
}

impl<T> QueueState<T> {
    fn turn(&self) -> Option<Turn> {
        self.dispatches.front().map(|&(turn, _)| turn)
    }

    fn running(&self) -> Option<Turn> {
        match self.stage {
            Stage::Running(_) => self.turn(),
            _ => None,
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Done<T> {
    pub dispatch: T,
    pub disturbed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alarm {
    /// The dispatch has run for a whole watchdog period, and holds up no other queue.
    Slow,
    /// The dispatch has held up another queue for a watchdog period, and may be waiting for it. Every gate now opens.
    Stalled,
    /// Dispatches have stalled too often, and the gates stay open.
    StalledForGood,
    /// The dispatch has run past the timeout.
    Hung,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub watchdog: Duration,
    pub timeout: Option<Duration>,
}

pub struct Serialiser<T> {
    queues: BTreeMap<QueueId, QueueState<T>>,
    /// The queues that wait at their gates, in the order of their arrival.
    at_gate: VecDeque<QueueId>,
    limits: Limits,
    /// After a stall every dispatch is let in, until the GPU is next idle.
    gates_open: bool,
    stalls: u32,
}

impl<T> Serialiser<T> {
    pub fn new(limits: Limits) -> Self {
        Self {
            queues: BTreeMap::new(),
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
        let state = self.queues.entry(queue).or_insert(QueueState {
            dispatches: VecDeque::new(),
            stage: Stage::default(),
        });
        state.dispatches.push_back((turn, dispatch));
    }

    /// The dispatches of `queue`, or of every queue, that are not done.
    pub fn outstanding(&self, queue: Option<QueueId>) -> usize {
        let chosen = self
            .queues
            .iter()
            .filter(|(id, _)| queue.is_none_or(|queue| queue == **id));
        chosen.map(|(_, state)| state.dispatches.len()).sum()
    }

    /// The kind of turn that the first dispatch of `queue` takes.
    pub fn turn(&self, queue: QueueId) -> Option<Turn> {
        self.queues.get(&queue)?.turn()
    }

    /// The dispatch of `queue` that has been let in and is not done.
    pub fn admitted(&self, queue: QueueId) -> Option<&T> {
        let state = self.queues.get(&queue)?;
        state.running()?;
        state.dispatches.front().map(|(_, dispatch)| dispatch)
    }

    /// The queues that wait at their gates.
    pub fn waiting(&self) -> &VecDeque<QueueId> {
        &self.at_gate
    }

    /// The dispatches that are running with this kind of turn.
    pub fn running(&self, turn: Turn) -> usize {
        self.queues
            .values()
            .filter(|state| state.running() == Some(turn))
            .count()
    }

    /// Forgets a queue that is gone, and returns the dispatches that it never finished.
    pub fn remove(&mut self, queue: QueueId) -> Vec<T> {
        self.at_gate.retain(|&waiting| waiting != queue);
        let Some(state) = self.queues.remove(&queue) else {
            return Vec::new();
        };
        state
            .dispatches
            .into_iter()
            .map(|(_, dispatch)| dispatch)
            .collect()
    }

    /// Takes the next report of `queue`. The GPU is only free for another dispatch once the caller has read a
    /// finished one's results, so [`admit`](Self::admit) is a step of its own.
    pub fn report(&mut self, queue: QueueId) -> Option<Done<T>> {
        let state = self.queues.get_mut(&queue)?;
        if state.dispatches.is_empty() {
            return None;
        }
        let Stage::Running(run) = state.stage else {
            state.stage = Stage::AtGate;
            self.at_gate.push_back(queue);
            return None;
        };
        state.stage = Stage::Approaching;
        let (_, dispatch) = state.dispatches.pop_front()?;
        Some(Done {
            dispatch,
            disturbed: run.disturbed,
        })
    }

    /// A queue whose gate should open now.
    pub fn admit(&mut self, now: Instant) -> Option<QueueId> {
        let is_measuring = self.running(Turn::Alone) > 0;
        let is_idle = !is_measuring && self.running(Turn::Shared) == 0;
        self.gates_open = self.has_given_up() || (self.gates_open && !is_idle);
        // A shared turn may overtake a measured one that waits, since a running kernel may be waiting for it.
        let may_go = |&queue: &QueueId| {
            self.gates_open || is_idle || (!is_measuring && self.turn(queue) == Some(Turn::Shared))
        };
        let place = self.at_gate.iter().position(may_go)?;
        let queue = self.at_gate.remove(place)?;
        self.queues.get_mut(&queue)?.stage = Stage::Running(RunningDispatch {
            since: now,
            disturbed: false,
            found_slow: false,
            found_hung: false,
        });
        if self.gates_open {
            for state in self.queues.values_mut() {
                if let (Some(Turn::Alone), Stage::Running(run)) = (state.turn(), &mut state.stage) {
                    run.disturbed = true;
                }
            }
        }
        Some(queue)
    }

    /// The watchdog: something to say about a dispatch that is taking too long. Each alarm is raised once.
    pub fn check(&mut self, now: Instant) -> Option<(Alarm, QueueId, &T)> {
        let is_blocking = !self.gates_open && !self.at_gate.is_empty();
        for (&queue, state) in &mut self.queues {
            let (Stage::Running(run), Some((turn, dispatch))) =
                (&mut state.stage, state.dispatches.front())
            else {
                continue;
            };
            let age = now.saturating_duration_since(run.since);
            let is_measured = *turn == Turn::Alone;
            let is_slow = age >= self.limits.watchdog;
            let is_overdue = self.limits.timeout.is_some_and(|timeout| age >= timeout);
            let alarm = if is_blocking && is_slow {
                self.gates_open = true;
                self.stalls += 1;
                if self.stalls >= MAX_STALLS {
                    Alarm::StalledForGood
                } else {
                    Alarm::Stalled
                }
            } else if is_measured && is_overdue && !run.found_hung {
                run.found_hung = true;
                Alarm::Hung
            } else if is_measured && is_slow && !run.found_slow {
                Alarm::Slow
            } else {
                continue;
            };
            run.found_slow = true;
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
        let mut serialiser = serialiser();
        let now = Instant::now();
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
        let mut serialiser = serialiser();
        let now = Instant::now();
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
        let mut serialiser = serialiser();
        let now = Instant::now();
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
        let mut serialiser = serialiser();
        let now = Instant::now();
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
            let mut serialiser = serialiser();
            let now = Instant::now();
            for &(queue, measured) in &dispatches {
                serialiser.submit(QueueId(queue), if measured { Turn::Alone } else { Turn::Shared }, "");
            }
            for queue in order.into_iter().chain((0..4).cycle().take(400)).map(QueueId) {
                if !serialiser.at_gate.contains(&queue) {
                    prop_assert!(serialiser.report(queue).is_none_or(|done| !done.disturbed));
                }
                while serialiser.admit(now).is_some() {}
                let running: Vec<_> = serialiser.queues.values().filter_map(QueueState::running).collect();
                prop_assert!(running.len() < 2 || !running.contains(&Turn::Alone));
            }
            prop_assert_eq!(serialiser.outstanding(None), 0);
        }
    }
}
