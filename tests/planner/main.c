#include "product.h"

int main(void) { return run_selection_tests() + run_tuning_tests() + run_cache_file_tests() > 0; }
