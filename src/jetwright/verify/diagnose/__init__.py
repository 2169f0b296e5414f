"""Finds why a build failed, from its log. The rules are data, in configs/diagnoses/."""

from jetwright.verify.diagnose.findings import UNKNOWN, Finding, explain
from jetwright.verify.diagnose.reader import require_text
from jetwright.verify.diagnose.scan import diagnose

__all__ = ["UNKNOWN", "Finding", "diagnose", "explain", "require_text"]
