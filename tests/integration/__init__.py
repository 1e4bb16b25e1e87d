"""Tests of real graphs, servers and programs."""
