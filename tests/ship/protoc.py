"""The protocol's messages, as protoc generates them for Python."""

import runpy
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

from needs import need_module, need_programs

PROTO = Path(__file__).resolve().parents[2] / "proto" / "sortd.proto"


def generate(proto: Path) -> SimpleNamespace:
    need_programs("protoc")
    need_module("google.protobuf")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["protoc", f"-I{proto.parent}", f"--python_out={folder}", proto], check=True)
        return SimpleNamespace(**runpy.run_path(f"{folder}/{proto.stem}_pb2.py"))
