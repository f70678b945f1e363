"""A measured figure beside its target."""

from dataclasses import dataclass

from targets.program import Outcome


@dataclass(frozen=True)
class Figure:
    what: str
    value: float
    least: float | None = None
    most: float | None = None
    detail: str = ""

    @property
    def is_met(self) -> bool:
        return (self.least is None or self.value >= self.least) and (
            self.most is None or self.value <= self.most
        )

    def __str__(self) -> str:
        bounds = (("at least", self.least), ("at most", self.most))
        target = ", ".join(f"{words} {bound:g}" for words, bound in bounds if bound is not None)
        verdict = "" if not target else "met" if self.is_met else "MISSED"
        return f"{self.what:<52} {self.value:7.3g}  {target:<14} {verdict:<7} {self.detail}".rstrip()


def speed_up(name: str, ours: Outcome, theirs: Outcome, least: float) -> Figure:
    return Figure(name, theirs.seconds / ours.seconds, least, detail=f"{ours}, {theirs}")
