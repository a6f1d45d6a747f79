"""Time Lexpand and its peers in one run.

python benchmarks/speed.py BEIR_DIRECTORY --model MODEL --work DIRECTORY [--only BENCHMARK]... [--plot FILE]

The first run builds indexes of up to a million passages in the work directory, which takes about 20 minutes and 16 GB.
"""

import argparse
from pathlib import Path
from pkgutil import resolve_name

from corpora import Corpora

# Each module is imported only if it is selected, because some need optional libraries.
BENCHMARKS = {
    "hybrid": "engines:benchmark_hybrid",
    "bm25": "engines:benchmark_bm25",
    "full-splade": "engines:benchmark_full_splade",
    "stdio": "interfaces:benchmark_stdio",
    "peers": "interfaces:benchmark_peers",
    "start": "interfaces:benchmark_startup",
    "tools": "interfaces:benchmark_tools",
    "changes": "changes:benchmark_changes",
    "records": "indexing:benchmark_records",
    "growth": "indexing:benchmark_growth",
    "worker": "indexing:benchmark_worker",
    "encoder": "encoder:benchmark_encoders",
}


def plot_speedups(rows, output_file):
    import matplotlib.pyplot as plt

    rows = [row for row in reversed(rows) if row.is_plotted]
    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9}
    figure, axes = plt.subplots(figsize=(9, 0.8 + 0.42 * len(rows)), layout="constrained")
    labels = [f"{row.task}\nagainst {row.baseline}".replace("`", "") for row in rows]
    bars = axes.barh(labels, [row.speedup - 1 for row in rows], height=0.6, left=1, color="#4a7fb5")
    axes.bar_label(bars, [f"{row.speedup:.3g}×" for row in rows], padding=6)
    axes.set(xscale="log", xlabel="Speedup over the peer, by medians", xlim=(0.15, 500))
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(output_file, metadata={"Date": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset_directory", type=Path)
    parser.add_argument("--model", required=True)
    parser.add_argument("--work", type=Path, required=True, help="the directory that caches indexes between runs")
    parser.add_argument("--sizes", type=int, nargs="*", default=[200_000, 1_000_000], help="synthetic passage counts")
    parser.add_argument("--only", choices=BENCHMARKS, action="append")
    parser.add_argument("--semble", help="the peer's executable, installed in a separate environment")
    parser.add_argument("--mcp-server-qdrant", help="the peer's executable, installed in a separate environment")
    parser.add_argument("--plot", metavar="FILE", help="write a chart of the speedups, as SVG")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    corpora, rows = Corpora(options), []
    print("| Task | Lexpand | Baseline | Baseline's time | Ratio | Note |\n|---|---|---|---|---|---|")
    for name in options.only or BENCHMARKS:
        for row in resolve_name(BENCHMARKS[name])(corpora):
            print(row, flush=True)
            rows.append(row)
    if options.plot:
        plot_speedups(rows, options.plot)


if __name__ == "__main__":
    main()
