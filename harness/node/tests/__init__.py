"""Tests of the programs that run inside nodes. In harness/node, `python3 -m unittest` runs them."""
