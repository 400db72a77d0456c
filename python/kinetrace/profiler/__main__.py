"""What the recorder compiles on this machine."""

import argparse
import sys

import torch

from kinetrace.profiler import _build

_COMMANDS = """build: compile the recorder and the device collector now, instead of at first use.
include: print the folder of kinetrace_collector.h."""


def main() -> int:
    parser = argparse.ArgumentParser("python -m kinetrace.profiler", description=__doc__)
    parser.add_argument("command", choices=["build", "include"], help=_COMMANDS)
    if parser.parse_args().command == "include":
        print(_build.collector_headers())
        return 0
    try:
        print(_build.built_shim())
        if torch.version.cuda:
            print(_build.built_cupti_collector())
        if torch.version.xpu:
            print(_build.built_pti_collector())
    except _build.BuildError as error:
        print(f"kinetrace: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
