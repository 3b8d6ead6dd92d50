"""Test-then-train along a stream."""
