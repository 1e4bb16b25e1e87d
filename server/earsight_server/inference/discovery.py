"""Finds the implementations of an interface, so that adding one takes no line elsewhere."""

import pkgutil
from importlib import import_module
from operator import attrgetter
from typing import Any


def implementations(interface: Any, package: str) -> list[Any]:
    """Its subclasses, once every module of the package has been imported."""
    for module in pkgutil.walk_packages(import_module(package).__path__, f"{package}."):
        import_module(module.name)
    return sorted(interface.__subclasses__(), key=attrgetter("__module__"))
