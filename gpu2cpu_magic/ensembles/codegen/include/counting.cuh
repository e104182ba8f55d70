// A variable's bin is the number of its inner edges that it has reached.
__device__ int bin_of(int v, real value, const int *first_edge, const real *edges) {
    int bin = 0;
    for (int e = first_edge[v]; e < first_edge[v + 1]; e++) bin += value >= edges[e];
    return bin;
}

// Where a move is counted in a variable's table, which is [interval][each parent's bin before][its bin now].
// Neighbouring variables' bins are `stride` apart.
__device__ int cell_of(
    int v, int interval, const unsigned char *before, const unsigned char *now, int stride, const int *first_edge)
{
    int cell = interval;
    for (int j = FIRST_PARENT[v]; j < FIRST_PARENT[v + 1]; j++) {
        int parent = PARENTS[j];
        cell = cell * (first_edge[parent + 1] - first_edge[parent] + 1) + before[parent * stride];
    }
    return cell * (first_edge[v + 1] - first_edge[v] + 1) + now[v * stride];
}
