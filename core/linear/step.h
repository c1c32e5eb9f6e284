/* The parts of linear algebra that go item by item, as the host and the GPU both see them. */
#ifndef NB_CORE_LINEAR_STEP_H
#define NB_CORE_LINEAR_STEP_H

/* A view of a batch of matrices on the device. The strides count items, not bytes. */
typedef struct Matrix {
    double *data;
    long long rows, columns, row_step, column_step, batch_step;
} Matrix;

/* A batch of systems (A + lambda I) X = B, with each A symmetric. All are packed by columns. */
typedef struct Systems {
    long long count, order, columns;
    double lambda;
    double *matrices; /* the lower triangles of A, and then their Cholesky factors */
    double *sides;    /* B, and then X */
    double *scales;   /* [count, order]: A's diagonal before centring, which sets its rounding */
    double *probes;   /* [count, order]: right-hand sides that test for singularity */
    int *singular;    /* [count] */
} Systems;

/* A window of a readout: see Moments in backend.h. */
typedef struct Window {
    const double *moments, *shift;
} Window;

typedef enum StepKind {
    STEP_COPY,       /* each item of `matrix`, from `source` */
    STEP_FIND_FAULT, /* each item of `matrix`: raises `flag` unless it is finite */
    STEP_REGULARISE, /* each row of `systems`: adds lambda and sets the probe */
    STEP_JUDGE,      /* each row of `systems`, factored: finds the singular ones */
    STEP_CENTRE,     /* each column of A and B: sets `systems` from `train` */
    STEP_WEIGH,      /* each column of X: sets the weights in `matrix` */
    STEP_RESIDUAL,   /* each column of X: sets v in `matrix`, so that v . z is a sample's error */
    STEP_SCORE,      /* each system: the mean square error, from v in `matrix` and `source` = M v */
    STEP_POINT       /* each of `matrix`'s batch: puts its address in `pointers` */
} StepKind;

typedef struct Step {
    int kind;
    long long count;
    Matrix matrix, source;
    int source_dtype;
    double divisor; /* of what is copied */
    int *flag;
    Systems systems;
    Window train, scored;
    const int *status;
    double *errors;
    long long error_step;
    double **pointers;
} Step;

#endif
