/* What sets libgc.so.1 apart: its programs were written for Boehm's roots. */
#include "api/boehm/roots.h"

bool boehm_roots_by_default = true;
