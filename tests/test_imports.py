from graphlib import TopologicalSorter

import grimp


def test_no_modules_import_each_other_in_a_circle():
    """Imports within functions count too, and so do those for annotations."""
    graph = grimp.build_graph("inference_events", cache_dir=None)
    # The top of the package names what users import, and has the version.
    modules = graph.modules - {"inference_events"}
    imported = {name: graph.find_modules_directly_imported_by(name) & modules for name in modules}
    assert len(list(TopologicalSorter(imported).static_order())) == len(modules)
