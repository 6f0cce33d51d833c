"""Which split of a table each run gets. Every algorithm gets the same splits."""

from dataclasses import dataclass
from functools import lru_cache

from metanet.core.support.fingerprints import digest
from metanet.data.dataset import Dataset
from metanet.study.formats import counted
from metanet.study.records import ONE_SPLIT, RunPlan


@dataclass(frozen=True)
class Splits:
    """`repeats` random splits, or as many rounds of `folds`. Unless `resampled`, all are the data's own split."""

    repeats: int
    folds: int | None = None
    resampled: bool = False

    @classmethod
    def of(cls, data: Dataset | None, runs: int, folds: int | None) -> "Splits":
        if data is None or not data.can_resample:
            return cls(runs * (folds or 1))
        if data.in_time_order and folds is None and runs > 1:
            return cls(1, runs, resampled=True)  # another seed would give the same split
        return cls(runs, folds, resampled=True)

    def __len__(self) -> int:
        return self.repeats * (self.folds or 1)

    def seeds(self, seed: int) -> list[int]:
        """The seed of each repeat's split: the study's own, then hashes of it. `seed + 1` would be another study's."""
        later = (int(digest("split", seed, repeat)[:7], 16) for repeat in range(1, self.repeats))
        return [seed, *later] if self.resampled else []

    def rows(self, data: Dataset, plan: RunPlan) -> Dataset:
        return data if plan.split is None else _resampled(data, plan.split, plan.fold, self.folds)

    def in_words(self, data: Dataset) -> str:
        if not self.resampled:
            return ONE_SPLIT
        if self.folds is None:
            return f"{counted(self.repeats, 'split')}, one for each run, {data.splitting}"
        scheme = f"{self.folds} windows of time" if data.in_time_order else f"{self.folds}-fold cross-validation"
        if self.repeats > 1:
            scheme += f", {self.repeats} times"
        return f"{scheme}, {data.splitting}"


@lru_cache(maxsize=1)  # the algorithms take their turns on one split before the next is made
def _resampled(data: Dataset, seed: int, fold: int | None, folds: int | None) -> Dataset:
    return data.resample(seed, fold, folds)
