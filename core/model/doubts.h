/* Warnings about a configuration that runs, but probably not as it was meant to. */
#ifndef NB_CORE_MODEL_DOUBTS_H
#define NB_CORE_MODEL_DOUBTS_H

#include "core/model/survey.h"

/* Looks at the expressions as they will run, so it follows any rewriting of them. */
void warn_of_doubts(Network *net);

/* For the parser to call on each comparison. */
void note_comparison(Network *net, Node *comparison, const char *place);

/* Its parts. doubtful_values.c: */
void doubt_parameters(Network *net, Surveyor *surveyor);
void doubt_chances(Network *net, Surveyor *surveyor);
void doubt_inputs(Network *net, Surveyor *surveyor);

/* conservation.c: */
void doubt_conservation(Network *net, Groups groups);

#endif
