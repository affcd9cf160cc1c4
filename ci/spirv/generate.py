"""Writes random kernels that have no undefined behaviour, in the form of `cases/case.h`.

usage: generate.py FOLDER FIRST_SEED COUNT
"""

import random
import sys
from dataclasses import dataclass
from pathlib import Path

BITS = {"char": 8, "short": 16, "int": 32, "long": 64}
INTEGERS = [*BITS, *(f"u{name}" for name in BITS)]
SCALARS = [*INTEGERS, "float", "double"]


@dataclass(frozen=True)
class Type:
    scalar: str
    lanes: int = 1

    def __str__(self) -> str:
        return self.scalar + (str(self.lanes) if self.lanes > 1 else "")

    @property
    def is_float(self) -> bool:
        return self.scalar not in INTEGERS

    @property
    def unsigned(self) -> "Type":
        return Type("u" + self.scalar.removeprefix("u"), self.lanes)


UINT = Type("uint")


class Program:
    """One kernel and its functions. No expression has a side effect, so order never matters."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.members = [self.type() for _ in range(self.random.randint(2, 5))]
        # What the function that is being written can assign to. `#` stands for an index below 4.
        self.places: list[tuple[Type, str]] = []
        self.functions: list[str] = []
        self.loops = 0

    def type(self) -> Type:
        return Type(self.random.choice(SCALARS), self.random.choice([1, 1, 1, 1, 2, 3, 4, 8]))

    def place(self, depth: int) -> tuple[Type, str]:
        kind, text = self.random.choice(self.places)
        if "#" in text:
            text = text.replace("#", f"{self.expression(UINT, depth - 1)} % 4")
        if kind.lanes > 1 and self.random.random() < 0.3:
            return Type(kind.scalar), f"{text}.s{self.random.randrange(kind.lanes)}"
        return kind, text

    def converted(self, text: str, source: Type, to: Type) -> str:
        if source.lanes != to.lanes:
            picks = "".join(str(self.random.randrange(source.lanes)) for _ in range(to.lanes))
            wide = Type(source.scalar, to.lanes)
            text = f"({text}).s{picks}" if source.lanes > 1 else f"({wide})({text})"
        if source.is_float and not to.is_float:
            # Drivers' own conversions go wrong at the edges of the range, and for a NaN.
            limit = f"({Type(source.scalar, to.lanes)})1e6f"
            mode = self.random.choice(["", "_rte", "_rtp", "_rtn"])
            text = f"convert_{Type('int', to.lanes)}{mode}(fmin(fmax({text}, -{limit}), {limit}))"
        saturation = "_sat" if not to.is_float and self.random.random() < 0.2 else ""
        return f"convert_{to}{saturation}({text})"

    def constant(self, kind: Type) -> str:
        def lane() -> str:
            if kind.is_float:
                return f"({kind.scalar}){self.random.uniform(-100, 100)!r}"
            bits = self.random.choice([2, 7, 8, 16, 31, 32, 63, 64])
            value = self.random.choice(
                [2**bits - 1, 2 ** (bits - 1), self.random.getrandbits(bits)]
            )
            return f"({kind.scalar}){value}ul"

        return f"(({kind})({', '.join(lane() for _ in range(kind.lanes))}))"

    def expression(self, kind: Type, depth: int) -> str:
        if depth <= 0 or self.random.random() < 0.1:
            if depth < -1 or self.random.random() < 0.15:
                return self.constant(kind)
            source, text = self.place(depth)
            return self.converted(text, source, kind)
        if self.random.random() < 0.15:
            source = self.type()
            return self.converted(self.expression(source, depth - 1), source, kind)
        a, b = (self.expression(kind, depth - 1) for _ in range(2))
        if self.random.random() < 0.1:
            return f"({kind})({self.condition(depth - 1)} ? {a} : {b})"
        if kind.is_float:
            forms = [f"{a} + {b}", f"{a} - {b}", f"{a} * {b}", f"-{a}", f"fabs({a})", f"floor({a})"]
            return f"({kind})({self.random.choice(forms)})"
        return f"({kind})({self.integer_operation(kind, a, b)})"

    def integer_operation(self, kind: Type, a: str, b: str) -> str:
        choose, unsigned = self.random.choice, kind.unsigned
        # A narrow scalar would be promoted to `int`, which can overflow.
        wide = f"{'1u * ' if kind.lanes == 1 else ''}as_{unsigned}({a})"
        bits = BITS[kind.scalar.removeprefix("u")]
        count = f"(as_{unsigned}({b}) & ({unsigned}){bits - 1})"
        functions = ["min", "max", "add_sat", "sub_sat", "hadd", "mul_hi", "rotate"]
        wrapping = f"as_{kind}(({unsigned})({wide} {choose('+-*')} as_{unsigned}({b})))"
        forms = [
            wrapping,
            wrapping,
            f"as_{kind}(({unsigned})({wide} << {count}))",
            f"{a} >> as_{kind}(({unsigned}){count})",
            f"{a} {choose('&|^')} {b}",
            f"{a} {choose('/%')} (({b} & ({kind})63) + ({kind})1)",
            f"{choose(functions)}({a}, {b})",
            f"{choose(['~', 'clz', 'popcount'])}({a})",
            f"convert_{kind}({a} {choose(['<', '>=', '==', '!='])} {b})",
        ]
        return choose(forms)

    def condition(self, depth: int) -> str:
        kind = Type(self.random.choice(SCALARS))
        a, b = (self.expression(kind, depth) for _ in range(2))
        text = f"({a} {self.random.choice(['<', '<=', '>', '!='])} {b})"
        if self.random.random() < 0.2:
            return f"({text} {self.random.choice(['&&', '||'])} !{self.condition(depth - 1)})"
        return text

    def block(self, depth: int) -> str:
        return "".join(self.statement(depth) for _ in range(self.random.randint(1, 3)))

    def statement(self, depth: int) -> str:
        roll = self.random.random() if depth > 0 else 1
        if roll < 0.15:
            yes, no = self.block(depth - 1), self.block(depth - 1)
            return f"if {self.condition(1)} {{\n{yes}}} else {{\n{no}}}\n"
        if roll < 0.3:
            self.loops += 1
            i, leave = f"i{self.loops}", self.random.choice(["break", "continue"])
            head = f"for (uint {i} = {self.expression(UINT, 1)} % 5; {i} < 6; {i}++)"
            before, after = self.block(depth - 1), self.block(depth - 1)
            return f"{head} {{\n{before}if {self.condition(0)} {leave};\n{after}}}\n"
        if roll < 0.37:
            cases = "".join(
                f"case {value}: {self.block(depth - 1)}{self.random.choice(['break;', ''])}\n"
                for value in self.random.sample(range(7), 3)
            )
            return f"switch ({self.expression(UINT, 1)} % 7) {{\n{cases}}}\n"
        if roll < 0.47:
            # These jump into one another's loops, until the fuel runs out.
            return f"if ({self.condition(0)} && fuel-- > 0) goto part{self.random.randrange(3)};\n"
        if roll < 0.6 and self.functions:
            return (
                f"r = {self.random.choice(self.functions)}(r, {self.expression(UINT, 1)}, array);\n"
            )
        kind, place = self.place(1)
        return f"{place} = {self.expression(kind, 2)};\n"

    def body(self, more_places: list[tuple[Type, str]]) -> str:
        """Statements over `r`, `array`, `seed` and some variables of their own."""
        self.places = [(UINT, "seed"), (UINT, "array[#]"), *more_places]
        for index, kind in enumerate(self.members):
            self.places.append((kind, f"r.m{index}[#]" if index % 2 else f"r.m{index}"))
        text = "int fuel = 6;\n"
        for index in range(4):
            kind = self.type()
            text += f"{kind} x{index} = {self.expression(kind, 1)};\n"
            self.places.append((kind, f"x{index}"))
        return text + "".join(f"part{index}:\n{self.block(2)}" for index in range(3))

    def text(self) -> str:
        members = "".join(
            f"{kind} m{index}{'[4]' if index % 2 else ''}; "
            for index, kind in enumerate(self.members)
        )
        packed = self.random.choice(["", "__attribute__((packed))"])
        text = f'#include "case.h"\ntypedef struct {packed} {{ {members}}} record;\n'
        for name in ["first", "second"]:
            head = f"{self.random.choice(['NOINLINE', ''])} record {name}"
            text += f"{head}(record r, uint seed, private uint *array) {{\n"
            text += f"{self.body([])}return r;\n}}\n"
            self.functions.append(name)
        text += """kernel void generated(PARAMETERS) {
START;
local uint shared[GROUP_SIZE][4];
global uint *own = (global uint *)(put + 900);
uint seed = IN(0), array[4] = {IN(1), IN(2), IN(3), IN(4)};
for (int k = 0; k < 4; k++) shared[LOCAL_ID][k] = IN(5 + k);
record r = ((global const record *)in)[ID % 16];
"""
        text += self.body([(UINT, "shared[LOCAL_ID][#]"), (UINT, "own[#]")])
        text += "r = second(r, seed, array);\n"
        for kind, place in self.places:
            for element in sorted({place.replace("#", str(index)) for index in range(4)}):
                for lane in range(kind.lanes):
                    value = f"{element}.s{lane}" if kind.lanes > 1 else element
                    text += f"{'PUT_FLOAT' if kind.is_float else 'PUT'}({value});\n"
        return text + "}\n"


def main() -> None:
    folder, first, count = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    for seed in range(first, first + count):
        (folder / f"seed{seed}.cl").write_text(Program(seed).text())


if __name__ == "__main__":
    main()
