"""Classes whose fields are their parameters, and the signature and help that they show."""

import dataclasses
import inspect
import itertools
import re
import textwrap
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar, dataclass_transform

from .parameters import meaning, treatment

# Nearly every estimator has these, so they follow its own.
_COMMON = ("random_state", "weight_kind", "n_jobs")


_T = TypeVar("_T")


class Fitted(Generic[_T]):
    """Declares an attribute that a fit sets.

    It is assigned and not annotated, as editors take an annotation for a parameter.
    """

    if TYPE_CHECKING:

        def __get__(self, instance: object, owner: type | None = None) -> _T: ...

        def __set__(self, instance: object, value: _T) -> None: ...


@dataclass_transform(eq_default=False)
class Declared:
    """Makes each subclass a dataclass."""

    _fitted_names: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        own = [name for name, value in vars(cls).items() if isinstance(value, Fitted)]
        for name in own:
            delattr(cls, name)
        bases = (getattr(base, "_fitted_names", ()) for base in cls.__bases__)
        cls._fitted_names = tuple(dict.fromkeys(itertools.chain(*bases, own)))
        dataclasses.dataclass(eq=False, repr=False, match_args=False)(cls)


class _Spelled(str):
    """An annotation that shows as this text."""

    def __repr__(self) -> str:
        return str(self)


def _short(annotation: Any) -> _Spelled:
    text = re.sub(r"\b(\w+\.)+(?=\w)", "", inspect.formatannotation(annotation))
    return _Spelled(re.sub(r"ndarray\[.*?dtype\[\w+\]\]", "ndarray", text))


def tidy_signature(
    cls: Any, rank: Callable[[inspect.Parameter], int] = lambda _: 0
) -> list[inspect.Parameter]:
    """Gives the class its parameters in this order, with short annotations."""
    this, *parameters = inspect.signature(cls.__init__).parameters.values()
    parameters = [own.replace(annotation=_short(own.annotation)) for own in parameters]
    parameters.sort(key=rank)
    cls.__init__.__signature__ = inspect.Signature([this, *parameters])
    return parameters


def document(cls: Any, settings: dict[str, Any]) -> None:
    """Orders the signature by what matters most, and adds it to the docstring."""
    notes: dict[str, str] = {}
    for base in reversed(cls.__mro__):
        notes |= vars(base).get("_notes", {})

    def rank(own: inspect.Parameter) -> int:
        if own.kind != own.KEYWORD_ONLY:
            return 0
        if own.name in _COMMON:
            return 2 + _COMMON.index(own.name)
        return 1 if meaning(own.name, settings, notes) else 2 + len(_COMMON)

    parameters = tidy_signature(cls, rank)
    lines = [inspect.cleandoc(cls.__doc__ or ""), "", "Parameters", "----------"]
    for own in parameters:
        text = meaning(own.name, settings, notes) or treatment(own.name)
        text = re.sub(r"\[(`[^`]+`)\](\([^)]*\))?", r"\1", text)
        default = "" if own.default is own.empty else f", default={own.default!r}"
        lines.append(f"{own.name} : {own.annotation}{default}")
        lines.append(textwrap.indent(textwrap.fill(text.strip(), 80), "    "))
    if attributes := sorted(name for name in cls._fitted_names if name[0] != "_"):
        lines += ["", "Attributes", "----------", textwrap.fill(", ".join(attributes))]
    cls.__doc__ = "\n".join(lines)
