# SPDX-License-Identifier: GPL-2.0-only
"""What a test imports. Documentation/testing.rst shows how to write one."""

from .build import ROOT, build_modules
from .guest import Guest, Job
from .kernel import Kernel
from .kunit import run_kunit
from .registry import guest_test, host_test
from .results import Failure, Skip, step
from .stall import stalled_provider

__all__ = ["ROOT", "Failure", "Guest", "Job", "Kernel", "Skip",
           "build_modules", "guest_test", "host_test", "run_kunit", "stalled_provider", "step"]
