"""The package beside the program, which must be on PATH, and beside AMD's results if WAVETAP_CORPUS names them."""

import csv
import gzip
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import wavetap


def program(*arguments):
    return subprocess.run(["wavetap", *arguments], check=True, stdout=subprocess.PIPE).stdout


@pytest.fixture(scope="module", params=["gfx942", "gfx1201"])
def demo(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("a capture é")
    program("demo", "--gpu", request.param, "-d", folder)
    return folder


def test_sums_over_the_arrays_are_the_programs_statistics(demo, tmp_path):
    program("decode", demo, "-o", tmp_path, "--format", "stats")
    rows = csv.DictReader(next(tmp_path.glob("stats_*.csv")).read_text().splitlines())
    want = {int(row["Vaddr"]): (row["Instruction"], int(row["Latency"])) for row in rows if int(row["Hitcount"])}
    trace = wavetap.Capture(demo).dispatches[0].decode()
    cycles = np.bincount(trace.instructions["line"], trace.instructions["duration"])
    ran = np.unique(trace.instructions["line"])
    assert {trace.lines["address"][line]: (trace.texts[line], cycles[line]) for line in ran} == want
    assert trace.simulated and not trace.warnings


def test_a_kernel_trace_gives_each_kernels_time(tmp_path: Path) -> None:
    rows = "Dispatch_Id,Kernel_Name,Start_Timestamp,End_Timestamp\n1,scale,1000,6000\n2,scale,9000,16000\n"
    (tmp_path / "7_kernel_trace.csv").write_text(rows)
    (kernel,) = wavetap.Capture(tmp_path).report()["timing"]
    assert (kernel["name"], kernel["launches"], kernel["nanoseconds"]["median"]) == ("scale", 2, 6000)


def test_each_wave_has_its_own_instructions_and_ends_its_program(demo):
    trace = wavetap.Capture(str(demo), disassemble=False).dispatches[0].decode()
    assert trace.waves["finished"].all() and trace.waves["count"].sum() == len(trace.instructions) > 0
    for index in range(len(trace.waves)):
        own = trace.instructions_of(index)
        assert (own["wave"] == index).all()
        assert (trace.texts[own[-1]["line"]], own[-1]["category"]) == ("s_endpgm", wavetap.Category.MESSAGE)


def test_the_report_is_the_programs(demo):
    assert wavetap.Capture(demo).report() == json.loads(program("report", demo, "--json"))
    assert len(wavetap.Capture(demo).report(top=2)["dispatches"][0]["hotspots"]) == 2


def test_counters_give_a_limiter_and_the_users_formula(demo: Path) -> None:
    (kernel,) = wavetap.Capture(demo).report(metrics="Twice=2*SQ_WAVES")["counters"]
    (metric,) = kernel["user_metrics"]
    assert (metric["name"], metric["value"]) == ("Twice", 2 * kernel["values"]["SQ_WAVES"]["mean"])
    assert kernel["limiter"] and kernel["read_bytes"] > 0


def test_a_traced_dispatch_has_a_verdict_a_grid_and_its_work(demo: Path) -> None:
    dispatch = wavetap.Capture(demo).report()["dispatches"][0]
    assert dispatch["findings"][0]["limiter"] == dispatch["limiter"] != "unknown"
    assert 0 <= dispatch["grid"]["idle_percent"] < 100
    assert dispatch["work"]["read_bytes"] > 0 and dispatch["work"]["matrix_flops"] > 0


def test_a_diff_is_the_programs_and_says_when_it_cannot_tell(demo: Path, tmp_path: Path) -> None:
    want = json.loads(program("diff", demo, demo, "--json", "--all", "--fail-above", "5"))
    assert wavetap.diff(demo, wavetap.Capture(demo), fail_above=5) == want
    assert want["outcome"] == "same"
    whole = next(demo.glob("*.att"))
    (tmp_path / whole.name).write_bytes(whole.read_bytes()[: whole.stat().st_size // 2])
    with pytest.warns(wavetap.InputWarning):
        assert wavetap.diff(demo, tmp_path)["outcome"] == "cannot_tell"
    with pytest.raises(wavetap.Error, match="percentage"):
        wavetap.diff(demo, demo, fail_above=float("nan"))


def test_the_plan_is_the_programs():
    want = json.loads(program("counters", "plan", "--gpu", "gfx942", "memory", "SQ_WAVES", "--json"))
    assert wavetap.plan("gfx942", ["memory", "SQ_WAVES"]) == wavetap.plan("GFX942", "memory SQ_WAVES") == want


def test_a_cut_trace_warns_and_without_code_has_only_line_0(demo, tmp_path):
    whole = next(demo.glob("*.att"))
    (tmp_path / whole.name).write_bytes(whole.read_bytes()[: whole.stat().st_size // 2])
    with pytest.warns(wavetap.InputWarning):
        trace = wavetap.Capture(tmp_path).dispatches[0].decode()
    assert len(trace.instructions) and not trace.instructions["line"].any() and not trace.waves["finished"].all()


def test_errors_name_their_cause(demo, tmp_path):
    (tmp_path / "text.att").write_text("this is no trace")
    for mistake, words in [
        (lambda: wavetap.Capture(tmp_path.glob("*.rgp")), "at least one path"),
        (lambda: wavetap.Capture(tmp_path / "absent"), "absent"),
        (lambda: wavetap.Capture(tmp_path).dispatches[0].decode(), "not a thread trace"),
        (lambda: wavetap.Capture(demo, code_objects=tmp_path / "text.att"), "text.att"),
        (lambda: wavetap.Capture(demo).dispatches[0].decode(engine=99), "not of 99"),
        (lambda: wavetap.Capture(demo).report(kernel="no_such_kernel"), "the kernels include"),
        (lambda: wavetap.plan("mi300", ["SQ_WAVES"]), "gfx942"),
        (lambda: wavetap.plan("gfx942", ["SQ_WAVS"]), "SQ_WAVES"),
    ]:
        with pytest.raises(wavetap.Error, match=words):
            mistake()


@pytest.mark.skipif("WAVETAP_CORPUS" not in os.environ, reason="needs the corpus of real captures (WAVETAP_CORPUS)")
@pytest.mark.filterwarnings("ignore::wavetap.InputWarning")
@pytest.mark.parametrize("name", ["gfx950-fill", "gfx1100-sync", "gfx1250-synthetic_faults"])
def test_the_arrays_hold_amds_records(name):
    folder = Path(os.environ["WAVETAP_CORPUS"], "traces", name)
    for dispatch in wavetap.Capture(folder).dispatches:
        for engine in dispatch.engines:
            expected = next(folder.glob(f"expected/*_engine_{engine}_{dispatch.id}.att.records.jsonl.gz"))
            records = [json.loads(line) for line in gzip.decompress(expected.read_bytes()).splitlines()]
            trace, waves = dispatch.decode(engine), [r for r in records if r["record"] == "wave"]
            assert trace.waves[["begin", "cu", "simd", "slot", "engine"]].tolist() == [
                (r["begin_time"], r["cu"], r["simd"], r["wave_id"], engine) for r in waves
            ]
            assert trace.instructions[["time", "stall", "duration", "category"]].tolist() == [
                tuple(row[:4]) for r in waves for row in r["instructions_array"]
            ]
            assert trace.occupancy[["time", "cu", "start"]].tolist() == [
                (r["time"], r["cu"], r["start"]) for r in records if r["record"] == "occupancy"
            ]
