"""Compares one of ztune's samplers with Optuna's."""

import argparse
from pathlib import Path

import baseline
from scores import BUDGETS, SUITES, Result, measure, row, score
from studies import run_in_binary, run_in_driver

TITLES = {"models": "10 models of tuning work", "more": "8 more models",
          "tables": "5 measured programs"}
PLOTTED = {"random": ("Random", "0.6"), "tpe-mv": ("Optuna TPE", "tab:orange"),
           "tpe-mv+": ("Optuna TPE, with workarounds", "tab:brown"),
           "gp+": ("Optuna GP, with workarounds", "tab:green"), "ztune": ("ztune", "tab:blue")}


def compare(ours: dict[str, Result]) -> dict[str, Result]:
    """Prints one suite's tables, and returns each sampler's score."""
    theirs = {sampler: {name: results[name] for name in ours}
              for sampler, results in baseline.load().items() if ours.keys() <= results.keys()}
    scores = {sampler: score(results.values())
              for sampler, results in {**theirs, "ztune": ours}.items()}
    print(f"{'':20}{''.join(f'at {budget:<7}' for budget in BUDGETS)}failed  repeated")
    print(*(row(sampler, result) for sampler, result in scores.items()), sep="\n")
    print("\nztune by problem; then its regret over the best other's, and over random search's")
    for name, result in ours.items():
        best = [min(column) for column in zip(*(one[name].regret for one in theirs.values()))]
        random = theirs["random"][name]
        ratios = [a / b for other in (best, random.regret) for a, b in zip(result.regret, other)]
        print(row(name, result), *(f"{ratio:6.2f}" for ratio in ratios),
              f"  random fails {random.failed:.1%}" if random.failed else "")
    print(flush=True)
    return scores


def plot(scores: dict[str, dict[str, Result]], path: Path) -> None:
    from matplotlib import pyplot
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "ztune"})
    figure, panels = pyplot.subplots(1, len(scores), figsize=(3.2 * len(scores), 3.6),
                                     squeeze=False, layout="constrained")
    for panel, (suite, by_sampler) in zip(panels[0], scores.items()):
        for sampler, (label, colour) in PLOTTED.items():
            panel.semilogy(BUDGETS, by_sampler[sampler].regret, "o-", color=colour, label=label,
                           linewidth=2.5 if sampler == "ztune" else 1.2)
        panel.set(title=TITLES[suite], xlabel="trials", xticks=BUDGETS)
        panel.minorticks_off()
    panels[0][0].set_ylabel("regret (lower is better)")
    figure.legend(*panels[0][0].get_legend_handles_labels(), loc="outside lower center", ncols=5,
                  frameon=False, fontsize="small")
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=list(SUITES))
    parser.add_argument("--sampler", default="auto")
    parser.add_argument("--seeds", type=int, default=baseline.SEEDS)
    parser.add_argument("--parallel", type=int, default=1)
    parser.add_argument("--driver", action="store_true", help="skip the jobs and the database")
    parser.add_argument("--plot", type=Path, help="an SVG file to draw; needs matplotlib")
    args = parser.parse_args()

    runner = run_in_driver if args.driver else run_in_binary
    scores = {}
    for suite in args.suites:
        print(TITLES[suite])
        scores[suite] = compare({
            problem.name: measure(runner, problem, args.sampler, args.seeds, BUDGETS, args.parallel)
            for problem in SUITES[suite]})
    if args.plot:
        plot(scores, args.plot)


if __name__ == "__main__":
    main()
