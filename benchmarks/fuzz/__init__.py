"""Feed the readers mutated and oversized files: `python -m benchmarks.fuzz`.

Every input must end in a result or an `InputError`, within the caps on time and memory.
"""
