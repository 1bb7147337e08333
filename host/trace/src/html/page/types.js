// The data in a page, as `html::Data` writes it. Only the type checker reads this file.

/**
 * @typedef {{version: number, generator: string, capture: {name: string, started_seconds: number | null},
 *   names: Names, hints: Record<string, string>, report: WavetapReport, details: Detail[]}} Data
 * @typedef {Record<'pipes' | 'causes' | 'kinds' | 'resources' | 'disturbances', Record<string, string>>} Names
 * @typedef {{shape: string, listing: PackedListing, timeline: PackedTimeline}} Detail
 */

/**
 * @typedef {[object: number, address: number, text: string, source: number | null, depth: number, runs: number,
 *   busy: number, exposed: number, waited: number, cause: string | null]} PackedRow
 * @typedef {{rows: PackedRow[], sources: [string, string | null][], functions: [number, string][],
 *   gaps: [number, number][]}} PackedListing
 * @typedef {[number: number, simd: number, slot: number, begin: number, end: number, finished: boolean,
 *   instructions: number, kept: number, steps: string]} PackedWave
 * @typedef {{engine: number, cu: number, issue_cycles: number, begin: number, end: number, cut_at: number | null,
 *   rows: [line: number, row: number, count: number][], waves: PackedWave[]}} PackedEngine
 * @typedef {{cycles: number, activity: number[][], engines: PackedEngine[]}} PackedTimeline
 */

// The rest is the part of a report's JSON that the page shows.

/**
 * @typedef {Record<string, number>} Amounts
 * @typedef {{count: number, mean: number, deviation: number, min: number, max: number}} Spread
 * @typedef {Spread & {fastest: string, slowest: string}} Ranks
 * @typedef {{cycles: number, busy: Amounts, exposed: Amounts}} TimeSplit
 * @typedef {{code_object: number, address: number, text: string, source?: string}} Site
 * @typedef {Site & {executions: number, exposed_cycles: number, cause: string | null, waited_cycles: number}} Cost
 * @typedef {Site & {distance_instructions: number, latency_cycles: number | null}} Access
 * @typedef {Cost & {cycles: Spread, awaited: Access[], awaited_count: number}} Wait
 * @typedef {Cost & {cycles: Spread, skew_cycles: Spread, late_at: Site | null}} Barrier
 * @typedef {{source: string, text?: string, exposed_cycles: number, cause: string | null, busy_cycles: number}} SourceCost
 * @typedef {{title: string, evidence: string, advice: string, address: number | null, gain_percent: number}} Finding
 * @typedef {{code_object: number, back_edge: number, header: number, source?: string, parent: number | null,
 *   iterations: number, trips: number, iteration_cycles: Spread, prologue_cycles: number, epilogue_cycles: number,
 *   time: TimeSplit, matrix_percent: number | null, mix: Amounts}} Loop
 * @typedef {{waves: number, instructions: number, stitched: number, unfinished_waves: number, mismatches: number,
 *   compute_units: number, simds: number, lossy_traces: number, damaged_traces: number,
 *   waves_without_instructions: number, losses_unknown: boolean}} Health
 * @typedef {{waves: number, mean: number, peak: number, timeline: number[], workgroup_size: number | null,
 *   vgprs: number | null, sgprs: number | null, lds_bytes: number | null, scratch_bytes: number | null,
 *   limits: Amounts, limited_by: string[]}} Occupancy
 * @typedef {{variant: string | null, disturbed: string[]}} Marks
 * @typedef {Marks & {id: number, process: string, rank: number | null, kernel: string | null, gpu: string, cycles: number,
 *   health: Health, findings: Finding[], time: TimeSplit, matrix_modelled: boolean, hotspots: Cost[],
 *   simds: (TimeSplit & {engine: number, cu: number, simd: number})[], source_lines: SourceCost[], loops: Loop[],
 *   waits: Wait[], barriers: Barrier[], occupancy: Occupancy, omitted: Amounts,
 *   trace_counters: {index: number, name: string | null, total: number, peak: number, timeline: number[]}[],
 *   regions: {from: number, to: number, cycles: Spread}[]}} Dispatch
 * @typedef {Marks & {name: string | null, first_dispatch: number, cycles: Spread, time: TimeSplit, ranks: Ranks | null,
 *   typical: number | null}} Kernel
 * @typedef {Marks & {name: string, dispatches: number, nanoseconds: Spread, ranks: Ranks | null,
 *   values: Record<string, Spread>}} KernelCounters
 * @typedef {{run: string, simulated: boolean, warnings: string[], dispatch_count: number, kernels: Kernel[],
 *   dispatches: Dispatch[], counters: KernelCounters[], omitted: Amounts}} WavetapReport
 */

/**
 * One dispatch, as the sections of the page see it.
 * @typedef {object} Scene
 * @property {Names} names
 * @property {Dispatch} dispatch
 * @property {Trace} trace
 * @property {(row: number) => void} visit Shows a row in the listing, and a typical run of it in the timeline.
 * @property {() => void} changed Notes that the reader chose another row, run or zoom.
 */

/**
 * The ways in which a section changes the page's address.
 * @typedef {object} Router
 * @property {(section: string, change?: () => void) => void} go Makes a change that Back undoes, and shows the section.
 * @property {(section: string) => void} amend Notes a small change within the section.
 */
