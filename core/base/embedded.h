/* Files of the source tree that the build puts into the library: schemas, models, kernel text. */
#ifndef NB_CORE_BASE_EMBEDDED_H
#define NB_CORE_BASE_EMBEDDED_H

/* The text of a file, by its path in the source tree; NULL if it is not embedded.
 * "schemas/models" is one JSON object that maps each catalogue model's name to its file. */
const char *embedded_file(const char *path);

#endif
