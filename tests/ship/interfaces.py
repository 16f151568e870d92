"""What compiled programs and other clients rely on, as one fact to a line.

A compatible change only adds facts, so a break shows as a recorded fact that no longer holds.
`make record-interfaces` runs this file, to write the records anew.
"""

import json
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from protoc import PROTO, generate

HERE = Path(__file__).resolve().parent
HEADER = HERE.parents[1] / "client" / "lib" / "sortd.h"
LIBRARY = Path("client/lib/.libs/libsortd.so")
ABI_RECORD = HERE / "abi.txt"
WIRE_RECORD = HERE / "wire.txt"

# Only the library makes these, so they may grow although they have no struct_size.
OWNED_BY_THE_LIBRARY = {"sortd_metric"}

Node = dict[str, Any]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def library_facts(library: Path) -> Iterator[str]:
    headers = output_of("objdump", "--private-headers", library)
    yield from (f"soname {name}" for name in re.findall(r"SONAME +(\S+)", headers))
    # A symbol that a later version supersedes stays, with one @ instead of two.
    symbols = output_of("nm", "--dynamic", "--defined-only", library).replace("@@", "@")
    yield from (f"symbol {name}" for name in re.findall(r"\S+@\S+", symbols))


def declarations(header: Path) -> list[Node]:
    tree = json.loads(output_of("clang", "-fsyntax-only", "-Xclang", "-ast-dump=json", header))
    return [node for node in tree["inner"] if node.get("name", "").startswith("sortd_")]


def members(node: Node, kind: str) -> list[Node]:
    return [member for member in node.get("inner", []) if member["kind"] == kind]


def evaluate(header: Path, expressions: list[str]) -> list[int]:
    """What a program that is compiled with the header makes of these."""
    body = "".join(f'printf("%lld\\n", (long long)({text}));\n' for text in expressions)
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "probe.c")
        source.write_text(f"#include <stdio.h>\nint main(void) {{\n{body}}}\n")
        output_of("clang", "-include", header, source, "-o", source.with_suffix(""))
        return [int(line) for line in output_of(source.with_suffix("")).split()]


def constant_facts(header: Path, nodes: list[Node]) -> Iterator[str]:
    names = [member["name"] for node in nodes for member in members(node, "EnumConstantDecl")]
    macros = output_of("clang", "-E", "-dM", header)
    names += re.findall(r"^#define (SORTD_\w+) \S", macros, re.MULTILINE)
    for name, value in zip(names, evaluate(header, names)):
        yield f"constant {name} = {value}"


def struct_facts(header: Path, node: Node) -> Iterator[str]:
    """Padding is a fact too: old programs leave anything in it, so no field may come there."""
    name, fields = node["name"], members(node, "FieldDecl")
    offsets = [f"offsetof({name}, {field['name']})" for field in fields] + [f"sizeof({name})"]
    sizes = [f"sizeof((({name} *)0)->{field['name']})" for field in fields]
    numbers = evaluate(header, offsets + sizes)

    for field, start, limit, size in zip(fields, numbers, numbers[1:], numbers[len(offsets) :]):
        what = f"{field['name']}: {field['type']['qualType']}"
        yield f"struct {name} bytes {start} to {start + size}, {what}"
        if start + size < limit:
            yield f"struct {name} bytes {start + size} to {limit}, padding"
    if fields[0]["name"] != "struct_size" and name not in OWNED_BY_THE_LIBRARY:
        yield f"struct {name} ends at {numbers[len(fields)]}"


def header_facts(header: Path) -> Iterator[str]:
    nodes = declarations(header)
    for node in nodes:
        if node["kind"] == "FunctionDecl":
            yield f"function {node['name']}: {node['type']['qualType']}"
        elif node["kind"] == "TypedefDecl":
            yield f"type {node['name']}: {node['type']['qualType']}"
        elif members(node, "FieldDecl"):
            yield from struct_facts(header, node)
    yield from constant_facts(header, nodes)


def type_name(field: Any) -> str:
    if composite := field.message_type or field.enum_type:
        return str(composite.name)
    kinds = {getattr(field, name): name for name in dir(field) if name.startswith("TYPE_")}
    return kinds[field.type].removeprefix("TYPE_").lower()


def scope_facts(messages: Any, enums: Any) -> Iterator[str]:
    for enum in enums.values():
        yield from (f"enum {enum.full_name} {value.number}: {value.name}" for value in enum.values)
    for message in messages.values():
        yield f"message {message.full_name}"
        for field in message.fields:
            repeated = "repeated " if field.label == field.LABEL_REPEATED else ""
            choice = f", one of {field.containing_oneof.name}" if field.containing_oneof else ""
            what = f"{repeated}{type_name(field)} {field.name}{choice}"
            yield f"message {message.full_name} {field.number}: {what}"
        yield from scope_facts(message.nested_types_by_name, message.enum_types_by_name)


def wire_facts(proto: Path) -> Iterator[str]:
    file = generate(proto).DESCRIPTOR
    yield from scope_facts(file.message_types_by_name, file.enum_types_by_name)


def write_record(record: Path, facts: list[str]) -> None:
    def in_reading_order(fact: str) -> str:
        return re.sub(r"\b\d+\b", lambda number: number[0].zfill(20), fact)

    record.write_text("".join(f"{fact}\n" for fact in sorted(facts, key=in_reading_order)))


if __name__ == "__main__":
    write_record(ABI_RECORD, [*library_facts(LIBRARY), *header_facts(HEADER)])
    write_record(WIRE_RECORD, [*wire_facts(PROTO)])
