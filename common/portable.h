#pragma once

// Marks arithmetic that is written once and compiled for both the CPU and the GPU.
#ifdef __CUDACC__
#define FRIEDEL_HD __host__ __device__
#else
#define FRIEDEL_HD
#endif
