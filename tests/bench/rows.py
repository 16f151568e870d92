"""The benchmark's table: what is timed, against what, and the target."""

from collections.abc import Iterator
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Work:
    """One measurement. Rows that name the same work share its result."""

    sorter: str  # sortd, cub, vqsort, sortctl or numpy
    place: str  # as in sorter.h, or "file"
    count: int  # of keys
    key_type: str = "u64"
    distribution: str = "uniform"  # or the name of a shape
    pairs: bool = False  # with 4-byte values
    varying_bits: bool = False  # CUB is told which bits differ
    algorithm: str = "auto"
    copy_threads: bool = False
    cpu_cores: int = 0  # if set, sortd's CPU back end on this many cores
    device_memory: str = ""  # if set, sortd's GPU back end with this --device-memory
    top: int = 0  # if set, only so many keys of the result are wanted
    segments: str = "0"  # their size, or "mixed"

    @property
    def is_exported(self) -> bool:
        return self.place in ("exported", "turns")

    @property
    def size_bytes(self) -> int:
        return self.count * (int(self.key_type[1:]) // 8 + 4 * self.pairs)


@dataclass(frozen=True)
class Row:
    """The ratio is the peer's time for a key over ours. With no peer, it is our GPU memory."""

    name: str
    ours: Work
    peer: Work | None
    target: float | None = None  # a floor for speed, and a ceiling for memory
    is_difference: bool = False  # the figure is our milliseconds less the peer's, with a ceiling


WITHIN_A_TENTH = 1 / 1.1

KINDS = {
    "u64": Work("sortd", "resident", 2**28),
    "u64+u32": Work("sortd", "resident", 2**28, pairs=True),
    "stamps+u32": Work("sortd", "resident", 2**28, distribution="stamps", pairs=True),
    "u32": Work("sortd", "resident", 2**28, "u32"),
    "u32+u32": Work("sortd", "resident", 2**28, "u32", pairs=True),
}


# The names and types of the shapes in tests/support/shapes.c.
SHAPES_64 = [
    *((name, "u64") for name in ("random", "requests", "clumped-stamps", "ms-stamps")),
    *((name, "u64") for name in ("late-stamps", "16-logs", "zipf-hashes", "small-ints")),
    *((name, "u64") for name in ("splats", "morton", "graph-edges")),
    ("lognormal", "f64"),
    ("prices", "f64"),
]
SHAPES_32 = [("random", "u32"), ("zipf-ranks", "u32"), ("gaussian", "f32"), ("depths", "f32")]
SHAPE_COUNTS = {"2.4e8": 240_000_000, "8e6": 8_000_000}


def cub(work: Work) -> Work:
    return replace(work, sorter="cub", algorithm="auto", copy_threads=False)


def vqsort(bits: int) -> Work:
    return Work("vqsort", "ordinary", 2**bits)


def memory_rows() -> Iterator[Row]:
    yield Row("memory/u64+u32/2^28", replace(KINDS["u64+u32"], place="pinned"), None, 2.2)


def resident_rows() -> Iterator[Row]:
    targets = {"u64": 1.9, "u64+u32": 2.0, "stamps+u32": 1.9, "u32": 1.2, "u32+u32": 1.15}
    for kind, work in KINDS.items():
        yield Row(f"resident/{kind}/2^28", work, cub(work), targets[kind])
    stamps = KINDS["stamps+u32"]
    yield Row("careful-bits/stamps+u32/2^28", stamps, replace(cub(stamps), varying_bits=True))
    for bits in (24, 20):
        for kind, full in KINDS.items():
            work = replace(full, count=2**bits)
            target = 1.4 if bits == 24 and work.key_type == "u64" else 1.0
            yield Row(f"resident/{kind}/2^{bits}", work, cub(work), target)


def shape_rows() -> Iterator[Row]:
    """By the caller's clock. summaries.py has the targets for the worst and the mean."""
    for label, count in SHAPE_COUNTS.items():
        for name, key_type in SHAPES_64 + SHAPES_32:
            work = Work("sortd", "device", count, key_type, name, pairs=True)
            target = 2.2 if (label, name, key_type) == ("2.4e8", "random", "u64") else None
            yield Row(f"shapes/{label}/{key_type[1:]}/{name}", work, cub(work), target)
    for name, target in (("ordered-stamps", 10), ("reversed-stamps", 5)):
        work = Work("sortd", "device", SHAPE_COUNTS["2.4e8"], "u64", name, pairs=True)
        yield Row(f"presorted/2.4e8/{name}", work, cub(work), target)


def overhead_rows() -> Iterator[Row]:
    """What a job costs its caller beyond its kernels."""
    for label in ("1e3", "1e5", "1e6", "8e6"):
        work = Work("sortd", "device", int(float(label)), "u64", "random", pairs=True)
        yield Row(f"overhead/{label}", work, replace(work, place="resident"), 0.05, True)


def turn_rows() -> Iterator[Row]:
    """A CUDA program that has sortd sort an exported buffer, against one that runs CUB itself."""
    for label in ("6.4e7", "1.6e7", "4e6"):
        shapes = (("random", "u64", None), ("splats", "u64", 1.0), ("depths", "f32", 0.85))
        for name, key_type, target in shapes:
            work = Work("sortd", "turns", int(float(label)), key_type, name, pairs=True)
            peer = replace(cub(work), place="device")
            yield Row(f"turns/{label}/{name}", work, peer, target if label == "6.4e7" else None)


def top_rows() -> Iterator[Row]:
    for label, top, target in (("2.4e8", 1000, 1.0), ("1e6", 100, None)):
        work = Work("sortd", "device", int(float(label)), "f32", "gaussian", pairs=True, top=top)
        yield Row(f"top-with-positions/{top}/{label}", work, cub(work), target)


def hard_rows() -> Iterator[Row]:
    for width, target in ((32, 0.9), (64, 0.8)):
        for distribution in ("skewed", "few", "bursts", "normal", "sparse-bits"):
            key_type = f"{'f' if distribution == 'normal' else 'u'}{width}"
            work = Work("sortd", "resident", 2**28, key_type, distribution)
            yield Row(f"hard/{distribution}-{key_type}/2^28", work, cub(work), target)


def host_rows() -> Iterator[Row]:
    for kind, target in (("u32", 1.0), ("u64", 1.05), ("stamps+u32", 1.05)):
        work = replace(KINDS[kind], place="pinned")
        yield Row(f"shared/{kind}/2^28", work, cub(work), target)
        yield Row(f"copies/{kind}/2^28", work, replace(cub(work), place="copies"), WITHIN_A_TENTH)
    work = Work("sortd", "ordinary", 2**26)
    yield Row("ordinary/u64/2^26", work, cub(work), 1.0)
    yield Row("ordinary-threads/u64/2^26", replace(work, copy_threads=True), cub(work), 2.5)
    yield Row("file/u64/2^27", Work("sortctl", "file", 2**27), Work("numpy", "file", 2**27), 6)


def onesweep_rows() -> Iterator[Row]:
    work = replace(KINDS["u32"], algorithm="onesweep")
    yield Row("onesweep/resident/u32/2^28", work, cub(work), 0.85)
    work = replace(work, place="pinned")
    yield Row("onesweep/shared/u32/2^28", work, cub(work), WITHIN_A_TENTH)


def operation_rows() -> Iterator[Row]:
    """The untargeted twin of a row counts the host's share too, on both sides."""
    full = KINDS["u32"]
    for place, suffix in (("resident", ""), ("device", "-round-trip")):
        for sizes, target in (("32", 1.0), ("2000", 1.0), ("8192", None), ("mixed", 2.0)):
            work = replace(full, place=place, count=2**26, segments=sizes)
            yield Row(f"segments{suffix}/{sizes}/2^26", work, cub(work), None if suffix else target)
        work = replace(full, place=place)
        ours = replace(work, top=1000)
        yield Row(f"top{suffix}/1000/2^28", ours, cub(work), None if suffix else 4)
    yield Row("reduce-scan/u32/2^28", replace(full, algorithm="reduce-scan"), cub(full), 0.7)
    work = Work("sortd", "exported", 2**26)
    yield Row("exported/u64/2^26", work, replace(cub(work), place="device"), 1.3)


def piece_rows() -> Iterator[Row]:
    """Against sortd itself, on a job that is twice the cap and so is in pieces too."""
    for cap, least_bits in (("16M", 22), ("256M", 26)):
        least = Work("sortd", "pinned", 2**least_bits, device_memory=cap)
        for bits, target in ((least_bits + 2, 1 / 1.4), (least_bits + 4, 1 / 2)):
            yield Row(f"pieces/{cap}/u64/2^{bits}", replace(least, count=2**bits), least, target)


def size_rows() -> Iterator[Row]:
    """The chart's points, which also show where a local sort wins and where the GPU pays."""
    for bits in range(28, 9, -2):
        for kind in ("u32", "u64"):
            work = replace(KINDS[kind], count=2**bits)
            yield Row(f"sizes/resident/{kind}/2^{bits}", work, cub(work))
        work = Work("sortd", "pinned", 2**bits)
        yield Row(f"sizes/shared/u64/2^{bits}", work, cub(work))
    for bits in (24, 22, 20, 18, *range(16, 7, -1)):
        yield Row(f"local/u64/2^{bits}", Work("sortd", "pinned", 2**bits), vqsort(bits))
    for bits in range(20, 9, -1):
        work = Work("sortd", "pinned", 2**bits, algorithm="hybrid")
        yield Row(f"crossover/u64/2^{bits}", work, replace(work, algorithm="cpu"))


def scale_rows() -> Iterator[Row]:
    for kind in ("u64", "u32"):
        yield Row(f"scale/{kind}/2^30", replace(KINDS[kind], count=2**30), KINDS[kind], 1 / 1.4)


def cpu_rows() -> Iterator[Row]:
    for cores, target in ((2, 1.5), (16, 6)):
        work = Work("sortd", "pinned", 2**24, algorithm="cpu", cpu_cores=cores)
        yield Row(f"cpu/{cores}-cores/u64/2^24", work, vqsort(24), target)


def cpu_shape_rows() -> Iterator[Row]:
    """Against the CPU back end itself, on uniform keys of the same width."""
    for name, key_type in SHAPES_64 + SHAPES_32:
        count, bits = SHAPE_COUNTS["8e6"], key_type[1:]
        work = Work("sortd", "pinned", count, key_type, name, True, algorithm="cpu", cpu_cores=2)
        uniform = replace(work, key_type=f"u{bits}", distribution="random")
        yield Row(f"cpu-shapes/{bits}/{name}", work, uniform)


# Memory comes first, while the daemon holds nothing from other jobs.
ROWS = [
    *memory_rows(),
    *resident_rows(),
    *shape_rows(),
    *overhead_rows(),
    *turn_rows(),
    *top_rows(),
    *hard_rows(),
    *host_rows(),
    *onesweep_rows(),
    *operation_rows(),
    *size_rows(),
    *scale_rows(),
    *piece_rows(),
    *cpu_rows(),
    *cpu_shape_rows(),
]
