#!/usr/bin/env python3
"""Checks who includes whom among the library's headers, and that backends use only what an outsider's backend gets."""

import pathlib
import re
import sys

LIBRARY = pathlib.Path(__file__).resolve().parents[2] / "include/hawser"

# A topic includes itself and those on earlier lines.
LAYERS = """
config
base error
os
device
sync
memory memory_backend
kernel
queue queue_backend
ipc proxy pool pin graph
aql monitor
interop
backend
default_backend
core
hawser
"""
RANKS = {topic: rank for rank, line in enumerate(LAYERS.strip().splitlines()) for topic in line.split()}

# The short headers that have another name than their folder.
FOLDERS = {"error": "base", "memory_backend": "memory", "queue_backend": "queue"}

# So that <hawser/core.hpp>, which leaves out the host's rings, and <hawser/aql.hpp> together have them.
EXCEPTIONS = {("aql.hpp", "default_backend.hpp")}

PRIVATE_TO_THE_CORE = r"\b(internals|ledger|view_of|tracked)\b"


def topic_of(header):
    name = header.split("/")[0].removesuffix(".hpp")
    return FOLDERS.get(name, name)


def faults_of(header, text):
    topic = topic_of(header)
    if topic not in RANKS:
        yield "is in no layer"
        return
    for included in re.findall(r"^#include <hawser/(.*)>", text, re.M):
        other = topic_of(included)
        if other != topic and RANKS.get(other, len(RANKS)) >= RANKS[topic] and (header, included) not in EXCEPTIONS:
            yield f"includes {included}, which is not in a lower layer"
    if topic == "backend":
        for name in sorted(set(re.findall(PRIVATE_TO_THE_CORE, text))):
            yield f"uses {name}, which an outsider's backend cannot"


def main():
    headers = sorted(LIBRARY.rglob("*.hpp"))
    names = [header.relative_to(LIBRARY).as_posix() for header in headers]
    faults = [f"{name} {fault}" for name, header in zip(names, headers) for fault in faults_of(name, header.read_text())]
    print("\n".join(faults) or f"The layers of {len(headers)} headers are in order")
    sys.exit(1 if faults or not headers else 0)


if __name__ == "__main__":
    main()
