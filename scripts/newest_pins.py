"""Prints a constraints file of the newest versions that fit the given `pip install` arguments."""

import json
import re
import subprocess
import sys

HEADER = "# The tested version of every dependency. `make upgrade` writes this file."


def newest_pins(arguments: list[str]) -> list[str]:
    """It installs nothing, so it can cover extras that exclude each other."""
    resolve = ["install", "--dry-run", "--ignore-installed", "--quiet", "--report", "-"]
    report = subprocess.check_output([sys.executable, "-m", "pip", *resolve, *arguments])
    found = (each["metadata"] for each in json.loads(report)["install"] if not each["is_direct"])
    # Without its local part, as in 2.14.1+cpu, a version fits every build.
    versions = {
        re.sub(r"[-_.]+", "-", each["name"]).lower(): each["version"].partition("+")[0]
        for each in found
    }
    return [f"{name}=={version}" for name, version in sorted(versions.items())]


if __name__ == "__main__":
    print(HEADER, *newest_pins(sys.argv[1:]), sep="\n")
