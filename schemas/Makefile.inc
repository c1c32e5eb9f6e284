SCHEMAS = schemas/config.json schemas/description.json schemas/options.json

# The catalogue.
MODELS =
MODELS += schemas/models/hodgkin_huxley.json

EMBEDDED += $(SCHEMAS) $(MODELS)
schemasdir = $(pkgdatadir)/schemas
schemas_DATA = $(SCHEMAS)
modelsdir = $(schemasdir)/models
models_DATA = $(MODELS)
