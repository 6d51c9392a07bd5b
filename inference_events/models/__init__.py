"""A model file to its event: `formats/` give a graph, `frameworks/` specs, `builder` the rest."""
