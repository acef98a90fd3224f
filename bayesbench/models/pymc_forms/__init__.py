"""The same models in PyMC: the check on the fast samplers, and a base for extending them.

Each form is a module with two functions. ``inputs(data, model)`` gives every number that it needs;
their names and shapes fix what must be compiled. ``build(parts)`` adds its variables to the model.
"""
