"""The lock and the extras' jobs keep up with pyproject.toml."""

import re
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.extras import jobs

PROJECT = tomllib.loads((jobs.ROOT / "pyproject.toml").read_text("utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]
LOCK = re.findall("^[^#\n].*", (jobs.ROOT / "constraints.txt").read_text("utf-8"), re.MULTILINE)


def test_the_lock_has_only_exact_versions():
    """An index, an address or a path would tie it to one machine."""
    assert [line for line in LOCK if not re.fullmatch(r"[\w.-]+==[\w.]+( ; .*)?", line)] == []


def test_the_lock_meets_every_requirement():
    pins = [re.split("==| ;", line)[:2] for line in LOCK]
    listed = (line for extra, lines in EXTRAS.items() if extra != "benchmarks" for line in lines)
    for needed in map(Requirement, [*PROJECT["dependencies"], *listed]):
        if needed.name != PROJECT["name"]:
            versions = [version for name, version in pins if name == canonicalize_name(needed.name)]
            assert versions, f"{needed} is not locked: run `make lock`"
            assert all(map(needed.specifier.contains, versions)), f"{needed}: run `make lock`"


@pytest.mark.parametrize("extra", sorted(set(EXTRAS) - {"all", "benchmarks", "dev", "quick"}))
def test_each_extra_has_a_job_that_is_run(extra):
    (steps,) = re.findall("EXTRAS:-(.*)}", (jobs.ROOT / "tests/extras/install_each.sh").read_text())
    assert extra in steps.split()
    assert callable(getattr(jobs, extra))
