"""The same models in PyMC: the check on the fast samplers, and a base for extending them.

Each likelihood has a module with two functions. ``inputs(data, model)`` gives every number that
the model needs; their shapes fix what must be compiled. ``build(inputs, model, labels)`` gives the
``pymc.Model``.
"""
