"""Reads the types in one of the Azure SDK's generated clients, without running it."""

import ast
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from contract_shapes import DATE_TIME, Shape, integer

DURATION = re.compile(r"^P(?=.)(\d+Y)?(\d+M)?(\d+D)?(T(?=.)(\d+H)?(\d+M)?(\d+(\.\d+)?S)?)?\Z")
SIMPLE = {
    "str": Shape("string"), "bool": Shape("boolean"), "int": integer(32), "long": integer(64),
    "float": Shape("number"), "object": Shape("any"),
    "iso-8601": Shape("string", pattern=DATE_TIME), "duration": Shape("string", pattern=DURATION),
}


def definitions(path: Path, start: str) -> dict[str, str]:
    """Returns the text of each definition in a file that begins with `start`, keyed by name."""
    parts = re.split(rf"^{start} (\w+)", path.read_text(), flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2]))


def limited(shape: Shape, rules: dict[str, Any]) -> Shape:
    """Adds the limits that msrest's `rules` set."""
    limits = {ours: rules[theirs] for theirs, ours in (
        ("min_length", "low"), ("minimum", "low"), ("max_length", "high")) if theirs in rules}
    if "pattern" in rules:
        limits["pattern"] = re.compile(rules["pattern"])
    return replace(shape, **limits) if limits else shape


def _table(source: str, name: str) -> Any:
    found = re.search(rf"^    {name} = (\{{.*?^    \}})", source, re.MULTILINE | re.DOTALL)
    return ast.literal_eval(found[1]) if found else {}


class Models:
    def __init__(self, client: Path) -> None:
        self.classes = definitions(client / "models/_models.py", "class")
        enums = definitions(client / "models/_azure_machine_learning_workspaces_enums.py", "class")
        self.enums = {name: re.findall(r'^    \w+ = "(.*)"$', source, re.MULTILINE)
                      for name, source in enums.items()}
        self.made: dict[str, Shape] = {}

    def shape(self, name: str) -> Shape:
        if name in SIMPLE:
            return SIMPLE[name]
        if name[0] in "[{":
            return Shape("array" if name[0] == "[" else "map", item=self.shape(name[1:-1]),
                         nullable=name[0] == "{")
        if name not in self.made:
            self.made[name] = Shape("object", nullable=True)
            self._fill(self.made[name], self.classes[name])
        return self.made[name]

    def _fill(self, shape: Shape, source: str) -> None:
        attributes, validation = _table(source, "_attribute_map"), _table(source, "_validation")
        for attribute, entry in attributes.items():
            # The client flattens some objects: properties.discoveryUrl
            *outer, key = entry["key"].split(".")
            owner = shape
            for name in outer:
                owner = owner.members.setdefault(name, Shape("object", nullable=True))
            rules, member = validation.get(attribute, {}), self.shape(entry["type"])
            if entry["type"] == "str":
                member = replace(member, enum=self._choices(source, attribute))
            owner.members[key] = limited(member, rules)
            if rules.get("required"):
                owner.required.add(key)
            if rules.get("readonly"):
                owner.read_only.add(key)
        for attribute, variants in _table(source, "_subtype_map").items():
            shape.selector = attributes[attribute]["key"]
            shape.variants = {value: self.shape(name) for value, name in variants.items()}

    def _choices(self, source: str, attribute: str) -> list[str]:
        if constant := re.search(rf"self\.{attribute} = '(\w+)'", source):
            return [constant[1]]
        enum = re.search(rf":vartype {attribute}: str or\s+~[\w.]+\.(\w+)", source)
        return self.enums[enum[1]] if enum else []
