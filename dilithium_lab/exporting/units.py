"""The pieces of an export: a plan with its C names, and the templates that they fill."""

import re
from dataclasses import dataclass
from importlib import resources
from string import Template

from dilithium_lab.planning import OperationPlan
from dilithium_lab.spec.parameters import SETS, Parameters


@dataclass(frozen=True)
class Unit:
    """One operation of one set. Every name starts with `lab`, until the prefix replaces it."""

    plan: OperationPlan
    scope: str
    """`lab`, or with several sets, such as `lab_ml_dsa_44`."""

    @property
    def p(self) -> Parameters:
        return self.plan.parameters

    @property
    def operation(self) -> str:
        return self.plan.operation

    @property
    def name(self) -> str:
        return f"{self.scope}_{self.operation}"

    @property
    def key_format(self) -> str:
        return str(self.plan.options.get("key_format", "standard"))

    @property
    def key_argument(self) -> str:
        """How examples pass the signing key."""
        keys = {"standard": "sk", "seed": "seed", "expanded": "(const uint8_t *)expanded"}
        return keys[self.key_format]

    @property
    def takes_mu(self) -> bool:
        return self.p.version.frames_message and self.operation in ("sign", "verify")


def plain_name(p: Parameters) -> str:
    """A custom set's name is the user's text: this is what is safe in C, CMake and Markdown."""
    return re.sub(r"[^A-Za-z0-9.+ -]", "-", p.name)


def scope_of(p: Parameters) -> str:
    """Custom sets are kept apart, since a name such as `ok` would meet one of ours."""
    name = re.sub(r"[^a-z0-9]+", "_", p.name.lower()).strip("_")
    return f"lab_{name}" if p in SETS.values() else f"lab_set_{name or 'custom'}"


def by_scope(units: list[Unit]) -> dict[str, dict[str, Unit]]:
    scopes: dict[str, dict[str, Unit]] = {}
    for unit in units:
        scopes.setdefault(unit.scope, {})[unit.operation] = unit
    return scopes


def template(file: str, /, **values: object) -> str:
    text = (resources.files(__package__) / "templates" / f"{file}.in").read_text("utf-8")
    return Template(text).substitute(values)
