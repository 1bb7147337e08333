"""Checks the decoder library against a corpus of real captures, and measures its speed.

corpus.py records LIBRARY CORPUS [NAME...]   a C client must get each trace's expected records, in order
corpus.py tinygrad LIBRARY CORPUS            so must tinygrad's own binding, for the captures that tinygrad made
corpus.py speed LIBRARY CORPUS               prints host instructions a byte (needs valgrind) and speed beside gzip's
"""

import csv
import ctypes
import gzip
import json
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
LONGEST_INSTRUCTION = 20
# AMD's decoder invents barrier waits in this capture, so its waves are compared without their two arrays.
WRONGLY_STITCHED = {"gfx1201-wavesync"}
# LLVM cannot read all the code of these, so their instructions are compared without addresses.
UNREADABLE = {"gfx1100-ops", "gfx1100-ops_old", "gfx1200-ops_old", "gfx1201-ops"}
# AMD's decoder on each capture's engine 0: host instructions a byte, and its speed as a multiple of gzip -1's.
REFERENCE = {
    "gfx950-triton_fp4_pingpong": (144.9, 0.67),
    "gfx950-torch_copy": (146.1, 0.72),
    "gfx1030-synthetic_large": (292.5, 0.96),
    "gfx1201-synthetic_large": (265.7, 1.07),
    "gfx1250-synthetic_large": (198.6, 1.05),
}

# The size and text of each instruction, by code object and address.
Listing = dict[tuple[int, int], tuple[int, str]]


class Capture:
    """A folder of traces, with the results of AMD's decoder in `expected/`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.facts = json.loads((folder / "capture.json").read_text())
        self.bases = {o["id"]: int(o["load_address"], 16) for o in self.facts["code_objects"] if o.get("load_address")}

    def dispatches(self) -> Iterator[tuple[list[Path], Listing]]:
        """The traces of each dispatch, and its instructions as the expected statistics list them."""
        for dispatch in self.facts["dispatches"]:
            traces = [self.folder / trace["file"] for trace in dispatch["traces"]]
            with (self.folder / f"expected/stats_{dispatch['dispatch']}.csv").open() as file:
                rows = [row for row in csv.DictReader(file) if not row["Instruction"].startswith(";")]
            texts = {(int(row["CodeObj"]), int(row["Vaddr"])): row["Instruction"] for row in rows}
            yield traces, dict(self.spellings(texts))

    def spellings(self, texts: dict[tuple[int, int], str]) -> Iterator[tuple[tuple[int, int], tuple[int, str]]]:
        """Each instruction under every address that a trace may have for it: bare, or in an overlapping object."""
        for (own, address), text in texts.items():
            sizes = range(4, LONGEST_INSTRUCTION + 1, 4)
            line = next((size for size in sizes if (own, address + size) in texts), 4), text
            yield (own, address), line
            for other, base in [(0, 0), *self.bases.items()] if own in self.bases else []:
                if (pc := (other, self.bases[own] + address - base))[1] >= 0 and pc not in texts:
                    yield pc, line

    def code_objects(self) -> list[Any]:
        """The client's arguments for the code objects, which not every copy of the corpus has."""
        files = [(o["id"], self.folder / o["file"]) for o in self.facts["code_objects"] if o.get("file")]
        return [word for n, file in files if file.exists() for word in (str(n), str(self.bases.get(n, 0)), file)]

    def expected(self, trace: Path) -> list[bytes]:
        return gzip.decompress((self.folder / f"expected/{trace.name}.records.jsonl.gz").read_bytes()).splitlines()

    def compare(self, trace: Path, way: str, output: bytes) -> None:
        for number, (got, want) in enumerate(zip_longest(output.splitlines(), self.expected(trace), fillvalue=b"")):
            if self.folder.name in WRONGLY_STITCHED:
                got, want = (line.partition(b',"timeline_size"')[0] for line in (got, want))
            if self.folder.name in UNREADABLE:
                got, want = (re.sub(rb"(\[(?:-?\d+,){4})\d+,\d+", rb"\1", line) for line in (got, want))
            if got != want:
                start = max(0, len(os.path.commonprefix([got, want])) - 60)
                got, want = (line[start : start + 120] for line in (got, want))
                sys.exit(f"{trace} from {way}, record {number}:\n got {got!r}\nwant {want!r}")


class Client:
    """`client.c`, linked against the library."""

    def __init__(self, library: Path, scratch: Path) -> None:
        self.program, self.listing = scratch / "client", scratch / "listing"
        flags = ["-std=c11", "-O2", "-Wall", "-Wextra", "-Werror", f"-I{HERE.parent / 'include'}"]
        subprocess.run(["cc", *flags, HERE / "client.c", library, "-o", self.program], check=True)

    def use(self, listing: Listing) -> None:
        self.listing.write_text("".join(f"{n} {at} {size} {text}\n" for (n, at), (size, text) in listing.items()))

    def run(self, *arguments: str | Path) -> bytes:
        return subprocess.run([self.program, *arguments], check=True, stdout=subprocess.PIPE, timeout=300).stdout


def check_records(client: Client, captures: list[Capture]) -> None:
    from_text = from_bits = 0
    for capture in captures:
        for traces, listing in capture.dispatches():
            client.use(listing)
            for trace in traces:
                capture.compare(trace, "text", client.run("text", client.listing, trace))
                from_text += 1
                if objects := capture.code_objects():
                    capture.compare(trace, "bits", client.run("bits", trace, *objects))
                    from_bits += 1
    assert from_text, "the corpus has no traces"
    print(f"{from_text} traces give the expected records from text, and {from_bits} from loaded code objects")


def decode_with_tinygrad(rocprof: Any, traces: list[Path], listing: Listing) -> dict[Path, list[Any]]:
    """Each trace's waves, from one call with callbacks that behave as tinygrad's own do."""
    waves: dict[Path, list[Any]] = {}
    lent: list[Any] = []
    unknown = []

    def lend(buffer: Any, size: Any, _: int) -> int:
        if len(lent) == len(traces):
            return 0
        data = traces[len(lent)].read_bytes()
        lent.append((ctypes.c_ubyte * len(data)).from_buffer_copy(data))
        buffer[0], size[0] = ctypes.cast(lent[-1], ctypes.POINTER(ctypes.c_ubyte)), len(data)
        return len(data)

    def take(kind: int, records: int, count: int, _: int) -> int:
        if kind == rocprof.ROCPROFILER_THREAD_TRACE_DECODER_RECORD_WAVE:
            for wave in (rocprof.rocprofiler_thread_trace_decoder_wave_t * count).from_address(records):
                executed = wave.instructions_array[: wave.instructions_size]
                rows = [[i.time, i.stall, i.duration, i.category, i.pc.code_object_id, i.pc.address] for i in executed]
                waves.setdefault(traces[len(lent) - 1], []).append([wave.begin_time, wave.end_time, rows])
        return 0

    def give(text: Any, memory_size: Any, text_size: Any, pc: Any, _: int) -> int:
        if (0, pc.address) not in listing:
            unknown.append(pc.address)
            return 1
        size, line = listing[0, pc.address]
        cut = line.encode()[: text_size[0]]
        ctypes.memmove(text, cut, len(cut))
        memory_size[0], text_size[0] = 0 if line == "s_endpgm" else size, len(cut)
        return 0

    status = rocprof.rocprof_trace_decoder_parse_data(
        rocprof.rocprof_trace_decoder_se_data_callback_t(lend),
        rocprof.rocprof_trace_decoder_trace_callback_t(take),
        rocprof.rocprof_trace_decoder_isa_callback_t(give),
        None,
    )
    assert status == 0, f"{traces[0]}: status {status}"
    # tinygrad raises on an address that is not in its program. Only one that LLVM cannot read may be missing here.
    assert not unknown or traces[0].parent.name in UNREADABLE, f"{traces[0]}: asked for {unknown}"
    return waves


def check_tinygrad(library: Path, captures: list[Capture]) -> None:
    os.environ["ROCPROF_PATH"] = str(library)
    from tinygrad.runtime.autogen import rocprof

    total = 0
    for capture in (capture for capture in captures if capture.facts["captured_with"] == "tinygrad"):
        fields = 2 if capture.folder.name in WRONGLY_STITCHED | UNREADABLE else 3
        for traces, listing in capture.dispatches():
            waves = decode_with_tinygrad(rocprof, traces, listing)
            for trace in traces:
                records = (json.loads(line) for line in capture.expected(trace) if b'"wave"' in line)
                want = [[r["begin_time"], r["end_time"], r["instructions_array"]][:fields] for r in records]
                assert [wave[:fields] for wave in waves.get(trace, [])] == want, f"{trace}: the waves differ"
                total += len(want)
    assert total, "the corpus has no waves from tinygrad"
    print(f"tinygrad's binding gets the expected {total} waves")


def host_instructions(client: Client, trace: Path) -> int:
    """Those of one call, callbacks included, after a warm-up call."""
    counts = []
    for calls in ("0", "1"):
        tool = ["valgrind", "--tool=callgrind", f"--callgrind-out-file={client.program}.out"]
        run = subprocess.run(
            [*tool, client.program, "time", client.listing, trace, calls], check=True, capture_output=True
        )
        counts.append(int(re.findall(rb"Collected : (\d+)", run.stderr)[0]))
    return counts[1] - counts[0]


def gzip_seconds(data: bytes) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(["gzip", "-1", "-c"], input=data, stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure_speed(client: Client, captures: list[Capture]) -> None:
    for capture in (capture for capture in captures if capture.folder.name in REFERENCE):
        (trace, *_), listing = next(capture.dispatches())
        client.use(listing)
        data, (amd_instructions, amd_over_gzip) = trace.read_bytes(), REFERENCE[capture.folder.name]
        calls = 16_000_000 // len(data)
        runs = [
            (float(client.run("time", client.listing, trace, str(calls))), gzip_seconds(data * calls)) for _ in range(5)
        ]
        speed = len(data) * calls / 1e6 / statistics.median(ours for ours, _ in runs)
        multiple = statistics.median(yardstick / ours for ours, yardstick in runs) / amd_over_gzip
        per_byte = host_instructions(client, trace) / len(data)
        print(
            f"{capture.folder.name}: {speed:.0f} MB/s, {multiple:.1f}x AMD's by time;"
            f" {per_byte:.1f} instructions a byte, {amd_instructions / per_byte:.1f}x fewer"
        )


def main(task: str, library: str, corpus: str, *names: str) -> None:
    folders = sorted(Path(corpus, "traces").iterdir())
    captures = [Capture(folder) for folder in folders if not names or any(name in folder.name for name in names)]
    if task == "tinygrad":
        return check_tinygrad(Path(library).resolve(), captures)
    with tempfile.TemporaryDirectory() as scratch:
        client = Client(Path(library).resolve(), Path(scratch))
        return {"records": check_records, "speed": measure_speed}[task](client, captures)


if __name__ == "__main__":
    if len(sys.argv) < 4 or sys.argv[1] not in ("records", "tinygrad", "speed"):
        sys.exit(__doc__)
    main(*sys.argv[1:])
