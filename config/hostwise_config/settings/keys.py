"""The dotted keys of the settings model, and the shape of each one's value."""

from collections.abc import Iterable, Iterator, Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo


def alternatives(annotation: Any) -> list[Any]:
    """The types that a value may have, apart from None."""
    if get_origin(annotation) is Annotated:
        return alternatives(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [option for member in get_args(annotation) for option in alternatives(member)]
    return [] if annotation is NoneType else [annotation]


def model_of(annotation: Any) -> type[BaseModel] | None:
    options = alternatives(annotation)
    return next((option for option in options if isinstance(option, type) and issubclass(option, BaseModel)), None)


def value_type_of(annotation: Any) -> Any:
    """For a map, the type of its values. Otherwise None."""
    return next((get_args(o)[1] for o in alternatives(annotation) if get_origin(o) in (dict, Mapping)), None)


def item_type_of(annotation: Any) -> Any:
    """For a list, the type of its items. Otherwise None."""
    return next((get_args(o)[0] for o in alternatives(annotation) if get_origin(o) in (tuple, list, frozenset)), None)


def dotted(path: Iterable[str | int]) -> str:
    """Such as `seeds[0].url`."""
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")


def dotted_fields(model: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    for name, field in model.model_fields.items():
        if section := model_of(field.annotation):
            yield from dotted_fields(section, f"{prefix}{name}.")
        else:
            yield prefix + name, field


def nearest(wrong: str, right: Iterable[str]) -> str:
    """The likeliest meaning of a misspelt or misplaced name."""
    from difflib import SequenceMatcher

    def likeness(name: str) -> float:
        name = name.lower()
        whole = SequenceMatcher(None, wrong, name).ratio()
        ending = SequenceMatcher(None, wrong.rpartition(".")[2], name.rpartition(".")[2]).ratio()
        return whole + ending**2

    wrong = wrong[:200].lower().replace("-", "_")
    return max(right, key=likeness)
