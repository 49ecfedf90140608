/* The best order for a few factors, by dynamic programming over their subsets. It serves whole networks that
 * are small, and parts of the others. */
#ifndef RICCI_NETWORK_OPTIMAL_H
#define RICCI_NETWORK_OPTIMAL_H

#include "network/tree.h"

enum { MOST_OPTIMAL_FACTORS = 12 };

/* Rearranges the top of each costly node, down to that many factors, in passes while they help. A tree with
 * no more leaves than that becomes optimal. */
Status optimal_improve(Tree *tree, int factors, int passes);

#endif
