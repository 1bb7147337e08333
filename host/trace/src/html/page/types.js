// The data in a page, as `html::Data` writes it. Only the type checker reads this file.

/**
 * @typedef {{version: number, generator: string, capture: {name: string, started_seconds: number | null},
 *   names: Names, labels: Record<'timing' | 'kernels' | 'dispatches' | 'counters' | 'samples', string[]>,
 *   hints: Record<string, string>,
 *   warnings: string[], report: WavetapReport, details: Detail[], counter_details: CounterDetail[],
 *   launches: {lanes: LaunchLane[], omitted_lanes: number}}} Data
 * @typedef {Record<'pipes' | 'causes' | 'kinds' | 'resources' | 'disturbances' | 'limiters' | 'units', Record<string, string>>} Names
 * @typedef {{shape: string, listing: PackedListing, timeline: PackedTimeline, compute_units: ComputeUnit[]}} Detail
 * @typedef {{shape: string, to_record: string, metrics_to_record: string[], tables: CounterTables | null}} CounterDetail
 * @typedef {{values: [name: string, count: number, mean: number, min: number, max: number][],
 *   metrics: [name: string, count: number, value: number, unit: string | null][]}} CounterTables
 */

/**
 * @typedef {[object: number, address: number, text: string, source: number | null, depth: number, runs: number,
 *   busy: number, exposed: number, waited: number, cause: string | null, target: number | null,
 *   delay: [median: number, p90: number, firstTrip: number | null] | null]} PackedRow
 * @typedef {{rows: PackedRow[], sources: [string, string | null][], functions: [number, string][],
 *   gaps: [number, number][]}} PackedListing
 * @typedef {[number: number, simd: number, slot: number, begin: number, end: number, finished: boolean,
 *   instructions: number, kept: number, steps: string]} PackedWave
 * @typedef {{engine: number, cu: number, issue_cycles: number, begin: number, end: number, cut_at: number | null,
 *   rows: [line: number, row: number, count: number][], waves: PackedWave[]}} PackedEngine
 * @typedef {{cycles: number, activity: number[][], engines: PackedEngine[]}} PackedTimeline
 */

// The rest is the part of a report's JSON that the page shows. The script adds each kernel's `label`.

/**
 * @typedef {Record<string, number>} Amounts
 * @typedef {{count: number, mean: number, deviation: number, min: number, max: number}} Spread
 * @typedef {Spread & {fastest: string, slowest: string}} Ranks
 * @typedef {{cycles: number, busy: Amounts, exposed: Amounts}} TimeSplit
 * @typedef {{code_object: number, address: number, text: string, source?: string, target?: number}} Site
 * @typedef {{median: number, p90: number, first_trip?: number}} Distribution
 * @typedef {Site & {executions: number, exposed_cycles: number, cause: string | null, waited_cycles: number,
 *   delay?: Distribution}} Cost
 * @typedef {Site & {distance_instructions: number, latency_cycles: number | null}} Access
 * @typedef {Cost & {cycles: Spread, awaited: Access[], awaited_count: number}} Wait
 * @typedef {Cost & {cycles: Spread, skew_cycles: Spread, late_at: Site | null, meets: number | null}} Barrier
 * @typedef {{group: number, waves: number, from: number, to: number, count: number, cycles: number, wait_cycles: number,
 *   mix: Amounts}} Phase
 * @typedef {Site & {executions: number, taken: number}} Branch
 * @typedef {{source: string, text?: string, exposed_cycles: number, cause: string | null, busy_cycles: number}} SourceCost
 * @typedef {{title: string, evidence: string, advice: string, address: number | null, gain_percent: number}} Finding
 * @typedef {{code_object: number, back_edge: number, header: number, source?: string, parent: number | null,
 *   iterations: number, trips: number, iteration_cycles: Spread, prologue_cycles: number, epilogue_cycles: number,
 *   time: TimeSplit, matrix_percent: number | null, mix: Amounts, iteration_distribution: Distribution | null}} Loop
 * @typedef {{waves: number, instructions: number, stitched: number, unfinished_waves: number, mismatches: number,
 *   compute_units: number, simds: number, lossy_traces: number, damaged_traces: number,
 *   waves_without_instructions: number, losses_unknown: boolean}} Health
 * @typedef {{waves: number, mean: number, peak: number, timeline: number[], workgroup_size: number | null,
 *   vgprs: number | null, sgprs: number | null, lds_bytes: number | null, scratch_bytes: number | null,
 *   limits: Amounts, limited_by: string[]}} Occupancy
 * @typedef {{product: string, assumed: boolean, engines: number, peak_mhz: number | null, memory_bytes_per_second: number | null}} Chip
 * @typedef {{engine: number, cu: number, traced: boolean, waves: number, peak_waves: number, begin: number, end: number,
 *   busy_cycles: number, timeline: number[]}} ComputeUnit
 * @typedef {{unit: string, waves: number, workgroups: number | null, rounds: number, compute_units_used: number,
 *   compute_units_available: number | null, idle_percent: number, tail_percent: number, traced_busy_percent: number | null,
 *   traced_are_typical: boolean | null, engines: unknown[]}} Grid
 * @typedef {Record<'read_bytes' | 'written_bytes' | 'scratch_bytes' | 'lds_bytes' | 'matrix_flops' | 'vector_flops', number>} WorkAmounts
 * @typedef {WorkAmounts & {extended_from_engines: boolean, bytes_per_second: number | null,
 *   matrix_flops_per_second: number | null, clock_assumed: boolean}} DispatchWork
 * @typedef {WorkAmounts & {matrix_flops_by_type: Amounts, packed_percent: Amounts, unsized_accesses: number,
 *   bytes_in_flight: number, dispatch: DispatchWork | null}} Work
 * @typedef {{label: string, variant: string | null, disturbed: string[]}} Marks
 * @typedef {Marks & {id: number, process: string, rank: number | null, kernel: string | null, gpu: string, cycles: number,
 *   cut_off: boolean, microseconds: number | null, clock_mhz: number | null, code_fingerprint: string | null, limiter: string,
 *   verdict: {title: string, evidence: string, outlook: string, utilisation: Amounts},
 *   caveats: {kind: string, text: string, remedy: string}[], chip: Chip | null, grid: Grid | null, work: Work | null,
 *   phases: Phase[], branches: Branch[], wave_distribution: Distribution | null,
 *   health: Health, findings: Finding[], time: TimeSplit, matrix_modelled: boolean, hotspots: Cost[],
 *   simds: (TimeSplit & {engine: number, cu: number, simd: number})[], source_lines: SourceCost[], loops: Loop[],
 *   waits: Wait[], barriers: Barrier[], occupancy: Occupancy, omitted: Amounts,
 *   trace_counters: {index: number, name: string | null, total: number, peak: number, timeline: number[]}[],
 *   markers: {name: string, source: string | null, depth: number, count: number, cycles: Spread | null,
 *     percent: number | null, traced_cycles: number, waited: Amounts}[],
 *   regions: {from: number, to: number, cycles: Spread}[]}} Dispatch
 * @typedef {Marks & {name: string | null, first_dispatch: number, cycles: Spread, time: TimeSplit, ranks: Ranks | null,
 *   limiter: string | null, typical: number | null}} Kernel
 */

/**
 * @typedef {{value: number, launches: number}} Figure
 * @typedef {{per_second: number, is_measured: boolean, rated_per_second: number | null}} Peak
 * @typedef {{unit: string, percent: number, launches: number, bytes_per_second: number | null, peak: Peak | null,
 *   is_lower_bound: boolean}} UnitLoad
 * @typedef {{unit: string, number_type: string, count: number, launches: number, per_second: number | null, per_byte: number | null,
 *   may_be_packed: boolean, peak: Peak | null}} Operations
 * @typedef {Marks & {name: string, dispatches: number, passes: number, nanoseconds: Spread, ranks: Ranks | null,
 *   limiter: string | null, counted_limiter: string | null, traced_limiter: string | null, verdict: string,
 *   units: UnitLoad[], operations: Operations[], figures: Record<string, Figure | null>,
 *   gpu: {product: string, compute_units: number, clock_mhz: number, clock_is_measured: boolean} | null,
 *   occupancy_limits: Amounts, occupancy_limited_by: string[], findings: {title: string, evidence: string, advice: string}[],
 *   missing_counters: string[], invalid: Record<string, string>,
 *   user_metrics: {name: string, value: number | null, unit: string | null, launches: number}[]}} KernelCounters
 */

/**
 * @typedef {{count: number, percent: number, error_percent: number}} SampleShare
 * @typedef {SampleShare & {source?: string, issued: number | null, cause: string | null, active_lanes: number | null}} SampleCost
 * @typedef {SampleShare & {name: string | null, label: string, variant: string | null, method: string, has_addresses: boolean, lands_after_waits: boolean,
 *   issued: SampleShare | null, stalls: Record<string, SampleShare>, traced: {typical: boolean | null} | null,
 *   hotspots: (SampleCost & {address: number | null, text: string, awaited?: Site[]})[], source_lines: (SampleCost & {text?: string})[],
 *   loops: (SampleCost & {back_edge: number})[], omitted: Amounts}} KernelSamples
 */

/**
 * @typedef {Spread & {lower_quartile?: number, median?: number, upper_quartile?: number}} Durations
 * @typedef {{name: string, label: string, variant: string | null,
 *   shape: Record<'vgprs' | 'agprs' | 'lds_bytes' | 'scratch_bytes', number | null>, launches: number,
 *   undisturbed_launches: number, nanoseconds: Durations | null, total_nanoseconds: number | null, percent: number | null,
 *   ranks: Ranks | null, limiter: string | null, traced: number | null, counted: number | null}} KernelTiming
 * @typedef {{name: string} & Record<'count' | 'host_nanoseconds' | 'launches' | 'kernel_nanoseconds', number | null>} RangeTiming
 * @typedef {{kernel: number, dispatch: number, queue: number | null, start: number, nanoseconds: number, disturbed: boolean}} Launch
 * @typedef {{name: string, nanoseconds: number, launches: Launch[], kernels: {kernel: number | null, running: number[]}[]}} LaunchLane
 * @typedef {{run: string, simulated: boolean, dispatch_count: number, kernels: Kernel[],
 *   dispatches: Dispatch[], counters: KernelCounters[], timing: KernelTiming[], ranges: RangeTiming[],
 *   timing_total: {every_launch: boolean, kernels: number, launches: number, nanoseconds: number | null},
 *   samples: KernelSamples[], samples_total: {count: number, lost: number | null, invalid: number | null} | null,
 *   omitted: Amounts}} WavetapReport
 */

/**
 * One dispatch, as the sections of the page see it.
 * @typedef {object} Scene
 * @property {Names} names
 * @property {Dispatch} dispatch
 * @property {KernelTiming | undefined} timing The times of its kernel.
 * @property {KernelCounters | undefined} counters The counters of its kernel.
 * @property {Trace} trace
 * @property {(row: number) => void} visit Shows a row in the listing, and a typical run of it in the timeline.
 * @property {() => void} changed Notes that the reader chose another row, run or zoom.
 */

/**
 * The ways in which a section changes the page's address.
 * @typedef {object} Router
 * @property {(section: string, change?: () => void) => void} go Makes a change that Back undoes, and shows the section.
 * @property {(index: number) => void} showCounters Shows those of the counted kernel at this place.
 * @property {(section: string) => void} amend Notes a small change within the section.
 */
