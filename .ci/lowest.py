"""Print a pin for the lowest version that pyproject.toml allows of each package that tests need."""

import re
import tomllib
from pathlib import Path

PROJECT = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]


def pins(requirements):
    for requirement in requirements:
        versions, semicolon, marker = requirement.partition(";")
        name, extras = re.match(r"([\w.-]+)(?:\[(.*)\])?", versions).groups("")
        if name == PROJECT["name"]:
            for extra in extras.split(","):
                yield from pins(PROJECT["optional-dependencies"][extra.strip()])
        elif floor := re.search(r"[>=~]=\s*([\w.]+)", versions):
            yield f"{name}{f'[{extras}]' * bool(extras)}=={floor[1]}{semicolon}{marker}"
        else:
            raise SystemExit(f"{requirement!r} in pyproject.toml has no lowest version; add >=")


if __name__ == "__main__":
    print(*pins([*PROJECT["dependencies"], f"{PROJECT['name']}[test]"]), sep="\n")
