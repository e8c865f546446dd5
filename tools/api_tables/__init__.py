"""Generates the agent's tables of API functions and types from the vendors' headers.

headers.py reads the headers with libclang. rules.py turns C types into those of model.py, and
output.py writes them as src/agent/arguments/table.h describes. What a header does not say, such as
which parameter is an array's length, is in a module for each API. Such a module has one function,
`generate(include_dirs) -> Api`, and its name is the table's.
"""
