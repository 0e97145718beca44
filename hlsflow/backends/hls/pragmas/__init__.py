"""Chooses the `#pragma HLS` lines. Each kind needs a row in the table of `conformance/rules.py`."""
