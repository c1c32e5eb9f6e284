# pip builds the Python package: see pyproject.toml.
PYTHON_HOST = $(shell cd $(srcdir) && find hosts/python -name '*.py' -o -name '*.txt' -o -name py.typed)
EXTRA_DIST += $(PYTHON_HOST)
BUNDLE_FROM_SOURCE += $(PYTHON_HOST)
EXTRA_DIST += examples/fit_with_cma.py examples/snakemake/Snakefile examples/train_on_table.py
EXTRA_DIST += examples/fit_dendrite.py examples/fit_many_starts.py examples/fit_spikes.py
EXTRA_DIST += examples/train_spiking.py
