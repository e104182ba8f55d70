// Each kernel appends a digit, so a number shows what ran and in which order.
__global__ void append(int *digits, int digit) { *digits = *digits * 10 + digit; }
__global__ void count_down(int *left, cudaGraphConditionalHandle more) { cudaGraphSetConditional(more, --*left > 0); }
__global__ void move(int *to, const int *from) { *to = *from; }
__device__ int variable;

int *digits;
cudaStream_t stream;

void note(void *calls) { ++*(int *)calls; }

cudaGraphNode_t add_append(cudaGraph_t graph, int digit, const cudaGraphNode_t *after = nullptr) {
    void *arguments[] = {&digits, &digit};
    cudaKernelNodeParams how = {(void *)append, dim3(1), dim3(1), 0, arguments};
    cudaGraphNode_t node;
    cudaGraphAddKernelNode(&node, graph, after, after != nullptr, &how);
    return node;
}

int run(cudaGraphExec_t instance) {
    cudaMemset(digits, 0, sizeof(int));
    cudaGraphLaunch(instance, stream);
    return fetch(digits);
}

int run(cudaGraph_t graph) {
    cudaGraphExec_t instance;
    cudaGraphInstantiate(&instance, graph);
    return run(instance);
}

cudaGraph_t new_graph() {
    cudaGraph_t graph;
    cudaGraphCreate(&graph, 0);
    return graph;
}

void edges_and_changes() {
    cudaGraph_t graph = new_graph(), clone;
    cudaGraphNode_t one = add_append(graph, 1), two = add_append(graph, 2), three = add_append(graph, 3, &one);
    cudaGraphNode_t found[3], ends[3];
    cudaGraphExec_t instance;
    size_t count = 3;
    OK(cudaGraphAddDependencies(graph, &two, &one, nullptr, 1));
    CHECK(run(graph) == 213);
    GIVES(cudaErrorInvalidValue, cudaGraphAddDependencies(graph, &two, &one, 1));
    OK(cudaGraphGetRootNodes(graph, found, &count));
    CHECK(count == 1 && found[0] == two && !found[1]);
    OK(cudaGraphGetEdges(graph, found, ends, &(count = 3)));
    CHECK(count == 2 && found[1] == one && ends[1] == three);
    OK(cudaGraphNodeGetDependentNodes(two, found, &count));
    CHECK(count == 1 && found[0] == one);

    OK(cudaGraphAddDependencies(graph, &three, &two, 1));
    GIVES(cudaErrorInvalidValue, cudaGraphInstantiate(&instance, graph));
    OK(cudaGraphRemoveDependencies(graph, &three, &two, 1));
    OK(cudaGraphInstantiate(&instance, graph));

    // A clone, a graph and an executable graph each change alone.
    cudaKernelNodeParams how;
    int seven = 7;
    void *arguments[] = {&digits, &seven};
    OK(cudaGraphClone(&clone, graph));
    OK(cudaGraphNodeFindInClone(found, one, clone));
    OK(cudaGraphKernelNodeGetParams(found[0], &how));
    CHECK(how.func == (void *)append && *(int *)how.kernelParams[1] == 1);
    how.kernelParams = arguments;
    OK(cudaGraphKernelNodeSetParams(found[0], &how));
    OK(cudaGraphExecKernelNodeSetParams(instance, three, &how));
    CHECK(run(clone) == 273 && run(graph) == 213 && run(instance) == 217);
    OK(cudaGraphNodeSetEnabled(instance, two, 0));
    CHECK(run(instance) == 17);
    GIVES(cudaErrorInvalidValue, cudaGraphExecKernelNodeSetParams(instance, found[0], &how));
    GIVES(cudaErrorInvalidValue, cudaGraphAddDependencies(graph, found, &one, 1));
    how.blockDim = dim3(2048);
    GIVES(cudaErrorInvalidConfiguration, cudaGraphKernelNodeSetParams(one, &how));

    cudaGraphExecUpdateResultInfo update;
    OK(cudaGraphExecUpdate(instance, clone, &update));
    CHECK(run(instance) == 73);
    OK(cudaGraphDestroyNode(found[0]));
    GIVES(cudaErrorGraphExecUpdateFailure, cudaGraphExecUpdate(instance, clone, &update));
    CHECK(update.result == cudaGraphExecUpdateErrorTopologyChanged && run(clone) == 23);

    cudaGraph_t outer = new_graph();
    OK(cudaGraphAddChildGraphNode(found, outer, nullptr, 0, graph));
    add_append(outer, 9, found);
    OK(cudaGraphDestroy(graph));
    CHECK(run(outer) == 2139);
    OK(cudaGraphDebugDotPrint(outer, "/dev/null", cudaGraphDebugDotFlagsVerbose));
    GIVES(cudaErrorInvalidResourceHandle, cudaGraphKernelNodeGetParams(one, &how));
}

void other_nodes() {
    cudaGraph_t graph = new_graph();
    cudaGraphNode_t node, first;
    cudaEvent_t start, end;
    cudaEventCreate(&start), cudaEventCreate(&end);
    int calls = 0, copied = 0;
    float milliseconds = -1;
    cudaMemsetParams fill = {digits, 0, 0x1234, 2, 2, 1};
    cudaHostNodeParams host = {note, &calls};
    OK(cudaGraphAddEventRecordNode(&first, graph, nullptr, 0, start));
    OK(cudaGraphAddMemsetNode(&node, graph, &first, 1, &fill));
    OK(cudaGraphAddMemcpyNodeToSymbol(&node, graph, &node, 1, variable, digits, 4, 0, cudaMemcpyDeviceToDevice));
    OK(cudaGraphAddMemcpyNodeFromSymbol(&node, graph, &node, 1, &copied, variable, 4, 0, cudaMemcpyDeviceToHost));
    OK(cudaGraphAddHostNode(&node, graph, &node, 1, &host));
    OK(cudaGraphAddEmptyNode(&node, graph, &node, 1));
    OK(cudaGraphAddEventRecordNode(&node, graph, &node, 1, end));
    CHECK(calls == 0 && copied == 0);
    CHECK(run(graph) == 0x12341234 && copied == 0x12341234 && calls == 1);
    CHECK(cudaEventElapsedTime(&milliseconds, start, end) == cudaSuccess && milliseconds >= 0);
    GIVES(cudaErrorInvalidValue, cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, digits, &calls, 400, cudaMemcpyDefault));
    GIVES(cudaErrorInvalidValue, cudaGraphMemsetNodeSetParams(first, &fill));
}

void allocations() {
    cudaGraph_t graph;
    cudaGraphExec_t instance, freeing;
    cudaGraphNode_t nodes[5];
    cudaGraphNodeType type;
    size_t count = 5;
    unsigned long long used;
    int *spare, *kept;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    cudaMallocAsync(&spare, 400, stream);
    cudaMemsetAsync(spare, 1, 400, stream);
    move<<<1, 1, 0, stream>>>(digits, spare + 99);
    cudaFreeAsync(spare, stream);
    cudaMallocAsync(&kept, 64, stream);
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphGetNodes(graph, nodes, &count));
    CHECK(cudaGraphNodeGetType(nodes[1], &type) == cudaSuccess && type == cudaGraphNodeTypeMemset);
    cudaGraphInstantiate(&instance, graph);
    CHECK(run(instance) == 0x01010101);
    CHECK(cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrUsedMemCurrent, &used) == cudaSuccess && used == 64);
    GIVES(cudaErrorInvalidValue, cudaGraphLaunch(instance, stream));
    OK(cudaFree(kept));
    CHECK(run(instance) == 0x01010101);
    cudaGraphInstantiateWithFlags(&freeing, graph, cudaGraphInstantiateFlagAutoFreeOnLaunch);
    CHECK(run(freeing) == 0x01010101);
    GIVES(cudaErrorInvalidValue, cudaMemset(spare, 0, 4));
    GIVES(cudaErrorInvalidValue, cudaGraphAddMemFreeNode(nodes, graph, nullptr, 0, digits));
}

cudaGraph_t *add_conditional(cudaGraph_t graph, cudaGraphConditionalNodeType type, unsigned size, unsigned value,
                             cudaGraphConditionalHandle *handle) {
    cudaGraphNode_t node;
    cudaGraphConditionalHandleCreate(handle, graph, value, cudaGraphCondAssignDefault);
    cudaGraphNodeParams how = {cudaGraphNodeTypeConditional};
    how.conditional = {*handle, type, size};
    cudaGraphAddNode(&node, graph, nullptr, 0, &how);
    return how.conditional.phGraph_out;
}

void conditionals() {
    cudaGraph_t graph = new_graph();
    cudaGraphConditionalHandle handle;
    int *left, three = 3;
    cudaMalloc(&left, sizeof(int));
    cudaMemcpy(left, &three, sizeof(int), cudaMemcpyDefault);
    cudaGraph_t *bodies = add_conditional(graph, cudaGraphCondTypeIf, 2, 0, &handle);
    add_append(bodies[0], 1), add_append(bodies[1], 2);
    add_append(add_conditional(graph, cudaGraphCondTypeSwitch, 3, 2, &handle)[2], 5);
    bodies = add_conditional(graph, cudaGraphCondTypeWhile, 1, 1, &handle);
    OK(cudaStreamBeginCaptureToGraph(stream, bodies[0], nullptr, nullptr, 0, cudaStreamCaptureModeGlobal));
    append<<<1, 1, 0, stream>>>(digits, 8);
    count_down<<<1, 1, 0, stream>>>(left, handle);
    OK(cudaStreamEndCapture(stream, nullptr));
    CHECK(run(graph) == 25888 && run(graph) == 258);
}

void unjoined_capture() {
    cudaGraph_t graph;
    cudaStream_t other;
    cudaEvent_t fork;
    cudaStreamCreate(&other), cudaEventCreate(&fork);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    cudaEventRecord(fork, stream), cudaStreamWaitEvent(other, fork);
    append<<<1, 1, 0, other>>>(digits, 1);
    GIVES(cudaErrorStreamCaptureUnmatched, cudaStreamEndCapture(other, &graph));
    GIVES(cudaErrorStreamCaptureUnjoined, cudaStreamEndCapture(stream, &graph));
}

void launch_attributes() {
    cudaLaunchAttribute attribute = {cudaLaunchAttributeClusterDimension};
    attribute.val.clusterDim = {1, 1, 1};
    cudaLaunchConfig_t how = {dim3(1), dim3(1), 0, stream, &attribute, 1};
    cudaMemset(digits, 0, sizeof(int));
    OK(cudaLaunchKernelEx(&how, append, digits, 4.5));
    CHECK(fetch(digits) == 4);
    attribute.val.clusterDim.x = 2;
    GIVES(cudaErrorInvalidClusterSize, cudaLaunchKernelEx(&how, append, digits, 1));
    attribute.id = cudaLaunchAttributeCooperative, attribute.val.cooperative = 1;
    how.gridDim = dim3(1 << 20);
    GIVES(cudaErrorCooperativeLaunchTooLarge, cudaLaunchKernelEx(&how, append, digits, 1));
}

int main() {
    cudaMalloc(&digits, sizeof(int));
    cudaStreamCreate(&stream);
    edges_and_changes(), other_nodes(), allocations(), conditionals(), unjoined_capture(), launch_attributes();
}
