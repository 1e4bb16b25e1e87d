"""Finds the implementations of an interface, so that adding one takes no line elsewhere."""

import inspect
import pkgutil
from collections.abc import Iterator
from importlib import import_module
from operator import attrgetter
from typing import Any


def implementations(interface: Any, package: str) -> list[Any]:
    """Its concrete subclasses, once every module of the package has been imported."""
    for module in pkgutil.walk_packages(import_module(package).__path__, f"{package}."):
        import_module(module.name)
    found = (each for each in _subclasses(interface) if not inspect.isabstract(each))
    return sorted(found, key=attrgetter("__module__"))


def _subclasses(base: Any) -> Iterator[Any]:
    for each in base.__subclasses__():
        yield each
        yield from _subclasses(each)
