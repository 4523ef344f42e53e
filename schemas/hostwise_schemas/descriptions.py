"""Whether a model takes its fields' descriptions from their docstrings, as schemas and docs need.

That means parsing each model's source, a tenth of a second in all, so the command switches it off where it can.
"""

wanted = True
