"""The contract of each kind of component, as checks that a plugin's own tests can run."""

from kgzoo.testing.checking import CheckResult, assert_contract, check

__all__ = ["CheckResult", "assert_contract", "check"]
