"""Take one step out of the default fit at a time, and score what is left (seed 0).

Usage: python analysis/ablation.py GRAPHS
"""

from collections.abc import Callable
from contextlib import nullcontext
from unittest.mock import patch

import numpy as np
from panel import Case, folder_parser, read_cases, table

import comeplus_ppl as cp
from comeplus_ppl.communities import ladder, memberships
from comeplus_ppl.embedding.training import Trainer

Change = tuple[cp.Settings, Callable]
train = Trainer.train


def replacing(owner: object, name: str, value: Callable) -> Change:
    return cp.Settings(), lambda: patch.object(owner, name, value)


def without_o1(trainer: Trainer, passes: list) -> object:
    return train(trainer, [each for each in passes if not each.first_order])


VARIANTS: dict[str, Change] = {
    "default": (cp.Settings(), nullcontext),
    "no O1": replacing(Trainer, "train", without_o1),
    "no O3": (cp.Settings(beta=0), nullcontext),
    "two rounds of the loop": (cp.Settings(rounds=2), nullcontext),
    "no smoothing": (cp.Settings(smoothing=0), nullcontext),
    "always the finest rung": replacing(ladder, "_choose", lambda *given: len(given[3]) + 1),
    "no regularity step": replacing(memberships, "sharpened", lambda _, found: found.probabilities),
    "the mixture alone decides": (cp.Settings(truncation=20), nullcontext),
}


def scores(case: Case, settings: cp.Settings) -> tuple[float, float, float]:
    fit = cp.fit(case.adjacency, settings=settings)
    error = case.calibration(fit.labels, fit.confidence)[0] if case.is_lfr else np.nan
    is_quick = len(set(case.truth)) < 100
    return case.ami(fit.labels), case.accuracy(fit.embeddings) if is_quick else np.nan, error


def main() -> None:
    cases = [c for c in read_cases(folder_parser(__doc__).parse_args().graphs) if c.is_partition]
    lfr, rows = np.array([case.is_lfr for case in cases]), []
    for name, (settings, context) in VARIANTS.items():
        with context():
            ami, accuracy, error = np.array([scores(case, settings) for case in cases]).T
        means = (np.nanmean(score[panel]) for score in (ami, accuracy) for panel in (~lfr, lfr))
        rows.append([name, *means, error[lfr].max()])
    header = ["real AMI", "LFR AMI", "real accuracy", "LFR accuracy", "worst calibration error"]
    print(table(["variant", *header], rows))


if __name__ == "__main__":
    main()
