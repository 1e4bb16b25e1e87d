"""A module for each intent. Each holds a subclass of `Answerer`, which is found by its intent."""
