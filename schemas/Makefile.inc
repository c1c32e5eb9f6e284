SCHEMAS =

# The catalogue.
MODELS =

EMBEDDED += $(SCHEMAS) $(MODELS)
schemasdir = $(pkgdatadir)/schemas
schemas_DATA = $(SCHEMAS)
modelsdir = $(schemasdir)/models
models_DATA = $(MODELS)
