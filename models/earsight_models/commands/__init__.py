"""`earsight train`, `eval` and `import`."""
