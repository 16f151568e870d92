"""Finds barriers and subgroup operations that a workgroup may not reach together.

A value is divergent if it may differ between the threads of a workgroup. That starts at the
built-in thread numbers, atomics and subgroup operations, and spreads through arithmetic, variables
and branches. A load from shared memory or a buffer is as divergent as its address: the kernels have
no data races. Each call of a function is analysed on its own.

After a divergent branch, SPIR-V promises that the threads meet again only at a merge block that all
of them pass. The blocks before that one are divergent too.
"""

import shlex
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

UNIFORM_BUILT_INS = {"NumWorkgroups", "WorkgroupId", "WorkgroupSize"}

# A kernel passes a value through this function where it is uniform for a reason not seen here.
TRUSTED_FUNCTION = "same_in_all_threads"

# This one returns its argument, by a vote that changes nothing if the argument is uniform.
IDENTITY_FUNCTION = "known_uniform"

Calls = tuple[str, ...]  # the ids of the calls that led to a function
Node = tuple[Calls, str]  # a value, a variable or a block, in one call
SOURCE: Node = ((), "divergence")


@dataclass(frozen=True)
class Instruction:
    result: str
    opcode: str
    operands: list[str]

    @property
    def ids(self) -> list[str]:
        return [operand for operand in self.operands if operand.startswith("%")]


@dataclass
class Function:
    parameters: list[str] = field(default_factory=list)
    blocks: dict[str, list[Instruction]] = field(default_factory=dict)

    def successors(self, label: str) -> list[str]:
        return [target for target in self.blocks[label][-1].ids if target in self.blocks]

    def reachable(self, label: str, avoided: str) -> set[str]:
        found: set[str] = set()
        pending = self.successors(label)
        while pending:
            block = pending.pop()
            if block != avoided and block not in found:
                found.add(block)
                pending += self.successors(block)
        return found

    def divergent_region(self, label: str) -> tuple[set[str], str]:
        """The blocks between a branch and the first merge block that all its paths pass."""
        merges = [i.ids[0] for b in self.blocks.values() for i in b if i.opcode.endswith("Merge")]
        regions = [(self.reachable(label, merge), merge) for merge in merges]
        closed = [(r, m) for r, m in regions if all(self.successors(block) for block in r)]
        return min(closed, key=lambda c: len(c[0]), default=(self.reachable(label, ""), ""))


def disassemble(path: Path) -> Iterator[Instruction]:
    command = ["spirv-dis", "--raw-id", "--no-header", str(path)]
    for line in subprocess.check_output(command, text=True).splitlines():
        words = shlex.split(line) if '"' in line else line.split()
        result, words = (words[0], words[2:]) if "=" in words[1:2] else ("", words)
        yield Instruction(result, words[0], words[1:])


class Kernel:
    """A graph in which an edge means: if this node is divergent, so is that one."""

    def __init__(self, path: Path) -> None:
        self.names: dict[str, str] = {}
        self.functions: dict[str, Function] = {}
        self.globals: dict[str, str] = {}  # each variable's storage class
        self.edges: dict[Node, set[Node]] = defaultdict(set)
        self.collectives: list[tuple[Node, str]] = []  # each one's block, and its description
        self.variables: dict[Node, Node] = {}  # the thread's own variable that a pointer is into
        self.parse(path)
        self.add_call((), self.entry)

    def parse(self, path: Path) -> None:
        function, block = None, None
        for each in disassemble(path):
            if each.opcode == "OpEntryPoint":
                self.entry = each.ids[0]
            elif each.opcode == "OpName":
                self.names[each.operands[0]] = each.operands[1].partition("(")[0]
            elif each.opcode == "OpDecorate" and each.operands[1] == "BuiltIn":
                if each.operands[2] not in UNIFORM_BUILT_INS:
                    self.edges[SOURCE].add(((), each.operands[0]))
            elif each.opcode == "OpFunction":
                function = self.functions[each.result] = Function()
            elif not function:
                if each.opcode == "OpVariable":
                    self.globals[each.result] = each.operands[1]
            elif each.opcode == "OpFunctionParameter":
                function.parameters.append(each.result)
            elif each.opcode == "OpLabel":
                block = function.blocks[each.result] = []
            elif block is not None and each.opcode != "OpFunctionEnd":
                block.append(each)

    def node(self, calls: Calls, name: str) -> Node:
        node = ((), name) if name in self.globals else (calls, name)
        if self.globals.get(name) == "Private":
            self.variables[node] = node
        return node

    def add_call(self, calls: Calls, function_id: str) -> None:
        function = self.functions[function_id]
        for label, block in function.blocks.items():
            self.edges[calls, "entry"].add((calls, label))
            for each in block:
                self.add_instruction(calls, label, each, self.names[function_id])
            if len(function.successors(label)) > 1:
                self.add_branch(calls, function, label)

    def add_branch(self, calls: Calls, function: Function, label: str) -> None:
        condition = self.node(calls, function.blocks[label][-1].ids[0])
        region, merge = function.divergent_region(label)
        phis = [each.result for each in function.blocks.get(merge, []) if each.opcode == "OpPhi"]
        self.edges[condition].update((calls, name) for name in [*region, *phis])

    def add_instruction(self, calls: Calls, label: str, each: Instruction, where: str) -> None:
        block, result = (calls, label), (calls, each.result)
        inputs = [self.node(calls, name) for name in each.ids]

        if each.opcode == "OpControlBarrier" or each.opcode.startswith("OpGroup"):
            self.collectives.append((block, f"{each.opcode} in {where}()"))
        if each.opcode.startswith(("OpAtomic", "OpGroup")):
            self.edges[SOURCE].add(result)
        elif each.opcode == "OpVariable":
            self.variables[result] = result
        elif each.opcode == "OpFunctionCall":
            self.add_callee(calls, block, each)
        elif each.opcode == "OpStore":
            if inputs[0] in self.variables:
                self.add_edges([block, *inputs], self.variables[inputs[0]])
        elif each.opcode == "OpReturnValue":
            self.add_edges([block, *inputs], (calls, "return"))
        elif each.result:
            self.add_edges(inputs, result)
            if each.opcode == "OpAccessChain" and inputs[1] in self.variables:
                self.variables[result] = self.variables[inputs[1]]

    def add_callee(self, calls: Calls, block: Node, call: Instruction) -> None:
        _, callee, *arguments = call.ids
        inner = (*calls, call.result)
        for parameter, name in zip(self.functions[callee].parameters, arguments, strict=True):
            argument = self.node(calls, name)
            self.edges[argument].add((inner, parameter))
            if argument in self.variables:
                self.variables[inner, parameter] = self.variables[argument]
        self.edges[block].add((inner, "entry"))
        if self.names[callee] == IDENTITY_FUNCTION:
            self.edges[self.node(calls, arguments[0])].add((calls, call.result))
        elif self.names[callee] != TRUSTED_FUNCTION:
            self.edges[inner, "return"].add((calls, call.result))
        self.add_call(inner, callee)

    def add_edges(self, sources: list[Node], target: Node) -> None:
        for source in sources:
            self.edges[source].add(target)

    def divergent_collectives(self) -> set[str]:
        divergent, pending = {SOURCE}, [SOURCE]
        while pending:
            found = self.edges[pending.pop()] - divergent
            divergent |= found
            pending += found
        return {text for block, text in self.collectives if block in divergent}
