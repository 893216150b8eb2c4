"""Runs componentize-py on the project in the current folder: componentize.py PACKAGES OUTPUT."""

import importlib
import os
import sys


def main(packages: str, output: str) -> None:
    # Otherwise it would add the packages of whichever environment is active.
    os.environ["VIRTUAL_ENV"] = sys.prefix
    os.environ["RUST_LIB_BACKTRACE"] = "0"
    sys.argv[1:] = ["--quiet", "-d", "sdk/wit", "-w", "job-with-http", "componentize"]
    # tickcell/_wasm/sources.py relies on this order.
    sys.argv += ["-p", "sdk/python", "-p", ".", "-p", packages]
    sys.argv += ["tickcell._wasm.main", "-o", output]
    try:
        importlib.import_module("componentize_py").script()
    except AssertionError as error:
        # That is how it reports the job's own errors.
        sys.exit(
            str(error).replace('File "/1/', 'File "').replace('File "/0/', 'File "sdk/python/')
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
