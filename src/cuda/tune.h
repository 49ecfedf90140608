#pragma once
#ifdef TUNING
extern double tune_value[200], tune_default[200];
#define TUNE(i, x) (tune_default[i] = (x), tune_value[i] >= 0 ? tune_value[i] : (x))
#else
#define TUNE(i, x) (x)
#endif
#define KNOB TUNE
