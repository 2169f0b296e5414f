/* The first external definition of a CUDA file. launch-nvcc.sh says why. */
#ifdef __CUDACC__
extern char JETWRIGHT_UNIT;
char JETWRIGHT_UNIT = 1;
#endif
