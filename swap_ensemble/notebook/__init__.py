"""The batch commands as functions on tables in memory. ``swap_ensemble`` exports them by name.

Like ``cli``, this holds no science: each function calls the command's own job.
"""
