use super::*;
use wavetap_core::GpuAddress;
use wavetap_core::aql::Signal;

/// A program whose every launch ends before the next, unless it runs ahead.
struct Program {
    schedule: Schedule,
    now_ns: u64,
    runs_ahead: bool,
    choices: Vec<(u64, Choice)>,
}

impl Program {
    fn new() -> Self {
        Self {
            schedule: Schedule::new(4, true),
            now_ns: 0,
            runs_ahead: false,
            choices: Vec::new(),
        }
    }

    fn launch(&mut self, id: u64, name: &str, workgroups: u64, microseconds: u64) -> Choice {
        let kernel = KernelFacts::new(id, name.into(), name.into());
        let launch = KernelLaunch {
            kernel_object: GpuAddress(0),
            grid: [64 * workgroups, 1, 1],
            workgroup: [64, 1, 1],
            private_segment_bytes: 0,
            group_segment_bytes: 0,
            dependency: Signal::default(),
        };
        let choice = self.schedule.launch(&kernel, &launch, self.now_ns);
        self.choices.push((id, choice));
        if let (false, Some(shape)) = (self.runs_ahead, choice.shape) {
            self.now_ns += 1000 * microseconds;
            self.schedule
                .add_time(shape, 1000 * microseconds, choice.is_measured());
            if choice.is_traced {
                self.end_trace(id, shape, choice.is_warm);
            }
        }
        choice
    }

    fn end_trace(&mut self, kernel: u64, shape: ShapeId, is_warm: bool) {
        let quality = Quality {
            is_warm,
            ..Quality::BEST
        };
        self.schedule.end_trace(shape, is_warm, 1000, None);
        if self.schedule.would_keep(shape, quality) {
            self.schedule.keep(KeptTrace {
                shape,
                quality,
                files: Vec::new(),
                code: Some(kernel),
                bytes: 1000,
            });
        }
    }

    /// A word for each launch of a kernel: its pass and `t` for a trace, or a dot.
    fn outline(&self, kernel: u64) -> String {
        let mut words = Vec::new();
        for (_, choice) in self.choices.iter().filter(|(id, _)| *id == kernel) {
            let pass = choice
                .counters
                .map_or(String::new(), |pass| pass.to_string());
            let word = pass + if choice.is_traced { "t" } else { "" };
            words.push(if word.is_empty() {
                ".".to_owned()
            } else {
                word
            });
        }
        words.join(" ")
    }

    fn kept(&self, kernel: u64) -> Option<Quality> {
        let mut kept = self.schedule.kept.iter();
        kept.find(|trace| trace.code == Some(kernel))
            .map(|trace| trace.quality)
    }

    fn measured(&self) -> usize {
        self.choices
            .iter()
            .filter(|(_, choice)| choice.is_measured())
            .count()
    }
}

#[test]
fn a_kernel_gets_every_pass_and_a_warm_trace_and_is_then_left_alone() {
    for runs_ahead in [false, true] {
        let mut program = Program {
            runs_ahead,
            ..Program::new()
        };
        for _ in 0..16 {
            program.launch(1, "gemm", 100, 50);
        }
        assert_eq!(program.outline(1), "0t . 1t . . 2 . . 3 . . 0 . . . .");
    }
}

#[test]
fn of_many_kernels_only_the_costly_ones_are_measured_again_and_keep_their_traces() {
    let mut program = Program::new();
    for _ in 0..20 {
        for id in 0..250 {
            let microseconds = if id % 50 == 49 { 2000 } else { 5 + id % 7 };
            program.launch(id, &format!("k{id}"), 100, microseconds);
        }
    }
    program.launch(250, "once", 100, 90_000);
    assert!(
        program
            .outline(249)
            .starts_with("0t . 1t . . 2 . . 3 . . 0 .")
    );
    assert!(program.outline(7).starts_with("0t . . . . . . . ."));
    assert_eq!(program.kept(249), Some(Quality::BEST));
    assert!(program.kept(250).is_some_and(|quality| !quality.is_warm));
    assert_eq!(program.schedule.kept.len(), 16);
}

#[test]
fn an_autotuner_s_winner_has_a_warm_trace_however_many_candidates_came_after_it() {
    let mut program = Program::new();
    for candidate in 0..60 {
        for _ in 0..20 {
            program.launch(
                candidate,
                "matmul",
                100,
                if candidate == 7 { 500 } else { 1000 },
            );
        }
    }
    assert_eq!(program.kept(7), None);
    program.launch(7, "matmul", 100, 500);
    assert_eq!(program.kept(7), Some(Quality::BEST));
}

#[test]
fn sizes_that_keep_changing_disturb_few_launches_and_take_bounded_memory() {
    let mut program = Program::new();
    for workgroups in 1000..21_000 {
        program.launch(1, "decode", workgroups, 10);
    }
    assert!(
        (10..20).contains(&program.measured()),
        "{}",
        program.measured()
    );
    assert_eq!(program.schedule.shapes.len(), MAX_SHAPES);
}

#[test]
fn new_kernels_without_end_are_measured_at_the_budget_s_rate() {
    let mut program = Program::new();
    for id in 0..10_000 {
        program.launch(id, &format!("k{id}"), 100, 1000);
    }
    assert_eq!(program.measured(), 512 + 99);
}

#[test]
fn collectives_are_never_measured_and_hip_s_own_kernels_only_if_they_matter() {
    let mut program = Program::new();
    for _ in 0..4 {
        program.launch(1, "_Z21ncclDevKernel_Generic", 8, 900);
        program.launch(2, "__amd_rocclr_copyBuffer", 8, 900);
    }
    assert_eq!(program.outline(1), ". . . .");
    assert_eq!(program.outline(2), ". . 0t .");
}

#[test]
fn a_disturbed_pass_is_repeated_a_few_times() {
    let mut program = Program::new();
    let mut repeats = Vec::new();
    for _ in 0..19 {
        if let Choice {
            counters: Some(pass @ 1),
            shape: Some(shape),
            ..
        } = program.launch(1, "gemm", 100, 50)
        {
            repeats.push(program.schedule.repeat_pass(shape, pass));
        }
    }
    assert_eq!(repeats, [true, true, true, true, false]);
    assert!(program.outline(1).ends_with("1 . . 2 ."));
}
