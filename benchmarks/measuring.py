"""Shared helpers: interleaved timing, memory measurement, and the rows of the result table."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

_MIN_SAMPLES_FOR_P99 = 50


class Timing(NamedTuple):
    """A duration in milliseconds. `p99` is None if there are too few samples."""

    median: float
    p99: float | None = None

    def __str__(self):
        return format_duration(self.median) + (f" (p99 {format_duration(self.p99)})" if self.p99 else "")


class ResultRow(NamedTuple):
    """Lexpand's timing for a task, and a baseline's from the same run. `is_plotted` selects it for `--plot`."""

    task: str
    timing: Timing
    baseline: str = ""
    baseline_timing: Timing | None = None
    note: str = ""
    is_plotted: bool = False

    @property
    def speedup(self):
        return self.baseline_timing.median / self.timing.median

    def __str__(self):
        ratio = ""
        if self.baseline_timing:
            ratio = f"{self.speedup:.3g}× faster" if self.speedup >= 1 else f"{1 / self.speedup:.3g}× slower"
        return (
            f"| {self.task} | {self.timing} | {self.baseline} | {self.baseline_timing or ''} | {ratio} | {self.note} |"
        )


class SubprocessResult(NamedTuple):
    value: object
    peak_mib: int


def format_duration(milliseconds):
    return f"{milliseconds / 1000:.3g} s" if milliseconds >= 1000 else f"{milliseconds:.3g} ms"


def measure_ms(function, *args, **kwargs):
    start_time = time.perf_counter()
    function(*args, **kwargs)
    return 1000 * (time.perf_counter() - start_time)


def summarize_samples(samples):
    p99 = float(np.percentile(samples, 99)) if len(samples) >= _MIN_SAMPLES_FOR_P99 else None
    return Timing(float(np.median(samples)), p99)


def time_interleaved(functions, inputs, block_size=25):
    """Time each function on every input, alternating in blocks, so that drift in CPU speed affects all equally."""
    samples = {name: [] for name in functions}
    for start in range(0, len(inputs), block_size):
        for name, function in functions.items():
            samples[name] += [measure_ms(function, value) for value in inputs[start : start + block_size]]
    return {name: summarize_samples(durations) for name, durations in samples.items()}


def get_peak_memory_mib(process_id="self"):
    """Return the peak resident memory of a process, including mapped files. This needs Linux."""
    return int(Path(f"/proc/{process_id}/status").read_text().split("VmHWM:")[1].split()[0]) // 1024


def run_in_subprocess(function, *args):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return SubprocessResult(pool.submit(function, *args).result(), pool.submit(get_peak_memory_mib).result())


def get_disk_usage_bytes(directory):
    return sum(file.stat().st_blocks for file in Path(directory).rglob("*")) * 512
