SCHEMAS = schemas/config.json schemas/description.json schemas/options.json

# The catalogue.
MODELS =
MODELS += schemas/models/adex.json
MODELS += schemas/models/alpha.json
MODELS += schemas/models/balloon.json
MODELS += schemas/models/delta.json
MODELS += schemas/models/gap_junction.json
MODELS += schemas/models/graded.json
MODELS += schemas/models/hodgkin_huxley.json
MODELS += schemas/models/hopf.json
MODELS += schemas/models/izhikevich.json
MODELS += schemas/models/jansen_rit.json
MODELS += schemas/models/lif.json
MODELS += schemas/models/morris_lecar.json
MODELS += schemas/models/nmda.json
MODELS += schemas/models/poisson.json
MODELS += schemas/models/pospischil.json
MODELS += schemas/models/rate.json
MODELS += schemas/models/stdp.json
MODELS += schemas/models/stomatogastric.json
MODELS += schemas/models/tsodyks_markram.json
MODELS += schemas/models/wang_buzsaki.json
MODELS += schemas/models/weighted_sum.json
MODELS += schemas/models/wilson_cowan.json
MODELS += schemas/models/wong_wang.json

EMBEDDED += $(SCHEMAS) $(MODELS)
schemasdir = $(pkgdatadir)/schemas
schemas_DATA = $(SCHEMAS)
modelsdir = $(schemasdir)/models
models_DATA = $(MODELS)
