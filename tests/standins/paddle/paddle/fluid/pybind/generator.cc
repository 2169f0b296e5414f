#include <stdio.h>

extern "C" float scale(float value, float factor);

int main(int, char** argv) { return fprintf(fopen(argv[1], "w"), "SIX = %g\n", scale(2, 3)) < 0; }
