// Graphs, and launches with attributes, for C and C++. `../host/graphs/` and `../host/kernels.cpp` define
// them.
#pragma once

// ---- Launches with attributes. Only `cooperative` and the cluster's size change anything here.

GPU2CPU_ENUM(cudaLaunchAttributeID, cudaLaunchAttributeIgnore, cudaLaunchAttributeAccessPolicyWindow,
             cudaLaunchAttributeCooperative, cudaLaunchAttributeSynchronizationPolicy,
             cudaLaunchAttributeClusterDimension, cudaLaunchAttributeClusterSchedulingPolicyPreference,
             cudaLaunchAttributeProgrammaticStreamSerialization, cudaLaunchAttributePriority = 8,
             cudaLaunchAttributeMemSyncDomainMap, cudaLaunchAttributeMemSyncDomain,
             cudaLaunchAttributePreferredSharedMemoryCarveout = 14);
GPU2CPU_ENUM(cudaSynchronizationPolicy, cudaSyncPolicyAuto = 1, cudaSyncPolicySpin, cudaSyncPolicyYield,
             cudaSyncPolicyBlockingSync);
GPU2CPU_ENUM(cudaClusterSchedulingPolicy, cudaClusterSchedulingPolicyDefault,
             cudaClusterSchedulingPolicySpread, cudaClusterSchedulingPolicyLoadBalancing);
GPU2CPU_ENUM(cudaLaunchMemSyncDomain, cudaLaunchMemSyncDomainDefault, cudaLaunchMemSyncDomainRemote);

typedef struct cudaLaunchMemSyncDomainMap { unsigned char default_, remote; } cudaLaunchMemSyncDomainMap;

typedef union cudaLaunchAttributeValue {
    cudaAccessPolicyWindow accessPolicyWindow;
    int cooperative, programmaticStreamSerializationAllowed, priority;
    struct { unsigned x, y, z; } clusterDim;
    cudaSynchronizationPolicy syncPolicy;
    cudaClusterSchedulingPolicy clusterSchedulingPolicyPreference;
    cudaLaunchMemSyncDomainMap memSyncDomainMap;
    cudaLaunchMemSyncDomain memSyncDomain;
    unsigned sharedMemCarveout;
} cudaLaunchAttributeValue;

typedef struct cudaLaunchAttribute {
    cudaLaunchAttributeID id;
    cudaLaunchAttributeValue val;
} cudaLaunchAttribute;

typedef struct cudaLaunchConfig_t {
    dim3 gridDim, blockDim;
    size_t dynamicSmemBytes;
    cudaStream_t stream;
    cudaLaunchAttribute *attrs;
    unsigned numAttrs;
} cudaLaunchConfig_t;

typedef cudaLaunchAttributeID cudaKernelNodeAttrID;
typedef cudaLaunchAttributeValue cudaKernelNodeAttrValue;
#define cudaKernelNodeAttributeAccessPolicyWindow cudaLaunchAttributeAccessPolicyWindow
#define cudaKernelNodeAttributeCooperative cudaLaunchAttributeCooperative
#define cudaKernelNodeAttributePriority cudaLaunchAttributePriority

typedef cudaLaunchAttributeID cudaStreamAttrID;
typedef cudaLaunchAttributeValue cudaStreamAttrValue;
#define cudaStreamAttributeAccessPolicyWindow cudaLaunchAttributeAccessPolicyWindow
#define cudaStreamAttributeSynchronizationPolicy cudaLaunchAttributeSynchronizationPolicy
#define cudaStreamAttributePriority cudaLaunchAttributePriority
#define cudaStreamAttributeMemSyncDomainMap cudaLaunchAttributeMemSyncDomainMap
#define cudaStreamAttributeMemSyncDomain cudaLaunchAttributeMemSyncDomain

// ---- What each kind of node does

GPU2CPU_ENUM(cudaGraphNodeType, cudaGraphNodeTypeKernel, cudaGraphNodeTypeMemcpy, cudaGraphNodeTypeMemset,
             cudaGraphNodeTypeHost, cudaGraphNodeTypeGraph, cudaGraphNodeTypeEmpty,
             cudaGraphNodeTypeWaitEvent, cudaGraphNodeTypeEventRecord, cudaGraphNodeTypeMemAlloc = 10,
             cudaGraphNodeTypeMemFree, cudaGraphNodeTypeConditional = 13, cudaGraphNodeTypeCount);
GPU2CPU_ENUM(cudaGraphConditionalNodeType, cudaGraphCondTypeIf, cudaGraphCondTypeWhile,
             cudaGraphCondTypeSwitch);
GPU2CPU_ENUM(cudaGraphConditionalHandleFlags, cudaGraphCondAssignDefault = 1);

typedef unsigned long long cudaGraphConditionalHandle;

typedef struct cudaKernelNodeParams {
    void *func;
    dim3 gridDim, blockDim;
    unsigned sharedMemBytes;
    void **kernelParams, **extra;
} cudaKernelNodeParams;

typedef struct cudaMemsetParams {
    void *dst;
    size_t pitch;
    unsigned value, elementSize;
    size_t width, height;
} cudaMemsetParams;

typedef struct cudaMemAllocNodeParams {
    cudaMemPoolProps poolProps;
    const cudaMemAccessDesc *accessDescs;
    size_t accessDescCount, bytesize;
    void *dptr;
} cudaMemAllocNodeParams;

typedef struct cudaConditionalNodeParams {
    cudaGraphConditionalHandle handle;
    cudaGraphConditionalNodeType type;
    unsigned size;
    cudaGraph_t *phGraph_out;
} cudaConditionalNodeParams;

typedef struct cudaMemcpyNodeParams { int flags; cudaMemcpy3DParms copyParams; } cudaMemcpyNodeParams;
typedef struct cudaHostNodeParams { cudaHostFn_t fn; void *userData; } cudaHostNodeParams;
typedef struct cudaChildGraphNodeParams { cudaGraph_t graph; } cudaChildGraphNodeParams;
typedef struct cudaEventWaitNodeParams { cudaEvent_t event; } cudaEventWaitNodeParams;
typedef struct cudaEventRecordNodeParams { cudaEvent_t event; } cudaEventRecordNodeParams;
typedef struct cudaMemFreeNodeParams { void *dptr; } cudaMemFreeNodeParams;
typedef cudaKernelNodeParams cudaKernelNodeParamsV2;
typedef cudaMemsetParams cudaMemsetParamsV2;
typedef cudaHostNodeParams cudaHostNodeParamsV2;
typedef cudaMemAllocNodeParams cudaMemAllocNodeParamsV2;

typedef struct cudaGraphNodeParams {
    cudaGraphNodeType type;
    union {
        long long reserved[24];  // It is the largest, so that `= {}` clears them all.
        cudaKernelNodeParams kernel;
        cudaMemcpyNodeParams memcpy;
        cudaMemsetParams memset;
        cudaHostNodeParams host;
        cudaChildGraphNodeParams graph;
        cudaEventWaitNodeParams eventWait;
        cudaEventRecordNodeParams eventRecord;
        cudaMemAllocNodeParams alloc;
        cudaMemFreeNodeParams free;
        cudaConditionalNodeParams conditional;
    };
} cudaGraphNodeParams;

// Every edge here waits for all of its first node, which is the most that any kind of edge asks.
typedef struct cudaGraphEdgeData { unsigned char from_port, to_port, type, reserved[5]; } cudaGraphEdgeData;
GPU2CPU_ENUM(cudaGraphDependencyType, cudaGraphDependencyTypeDefault, cudaGraphDependencyTypeProgrammatic);
#define cudaGraphKernelNodePortDefault 0
#define cudaGraphKernelNodePortProgrammatic 1
#define cudaGraphKernelNodePortLaunchCompletion 2

// ---- Flags and results

GPU2CPU_ENUM(cudaGraphInstantiateFlags, cudaGraphInstantiateFlagAutoFreeOnLaunch = 1,
             cudaGraphInstantiateFlagUpload, cudaGraphInstantiateFlagDeviceLaunch = 4,
             cudaGraphInstantiateFlagUseNodePriority = 8);
GPU2CPU_ENUM(cudaGraphInstantiateResult, cudaGraphInstantiateSuccess, cudaGraphInstantiateError);
GPU2CPU_ENUM(cudaGraphExecUpdateResult, cudaGraphExecUpdateSuccess, cudaGraphExecUpdateError,
             cudaGraphExecUpdateErrorTopologyChanged, cudaGraphExecUpdateErrorNodeTypeChanged,
             cudaGraphExecUpdateErrorFunctionChanged, cudaGraphExecUpdateErrorParametersChanged,
             cudaGraphExecUpdateErrorNotSupported, cudaGraphExecUpdateErrorUnsupportedFunctionChange,
             cudaGraphExecUpdateErrorAttributesChanged);
GPU2CPU_ENUM(cudaGraphMemAttributeType, cudaGraphMemAttrUsedMemCurrent, cudaGraphMemAttrUsedMemHigh,
             cudaGraphMemAttrReservedMemCurrent, cudaGraphMemAttrReservedMemHigh);
GPU2CPU_ENUM(cudaGraphDebugDotFlags, cudaGraphDebugDotFlagsVerbose = 1,
             cudaGraphDebugDotFlagsKernelNodeParams = 4, cudaGraphDebugDotFlagsMemcpyNodeParams = 8,
             cudaGraphDebugDotFlagsMemsetNodeParams = 16, cudaGraphDebugDotFlagsHostNodeParams = 32,
             cudaGraphDebugDotFlagsEventNodeParams = 64, cudaGraphDebugDotFlagsKernelNodeAttributes = 512,
             cudaGraphDebugDotFlagsHandles = 1024);
GPU2CPU_ENUM(cudaStreamUpdateCaptureDependenciesFlags, cudaStreamAddCaptureDependencies,
             cudaStreamSetCaptureDependencies);

typedef struct cudaGraphExecUpdateResultInfo {
    cudaGraphExecUpdateResult result;
    cudaGraphNode_t errorNode, errorFromNode;
} cudaGraphExecUpdateResultInfo;

typedef struct cudaGraphInstantiateParams {
    unsigned long long flags;
    cudaStream_t uploadStream;
    cudaGraphNode_t errNode_out;
    cudaGraphInstantiateResult result_out;
} cudaGraphInstantiateParams;

#ifdef __cplusplus
extern "C" {
#endif

cudaError_t cudaStreamSetAttribute(cudaStream_t stream, cudaStreamAttrID attribute,
                                   const cudaStreamAttrValue *value);
cudaError_t cudaStreamGetAttribute(cudaStream_t stream, cudaStreamAttrID attribute,
                                   cudaStreamAttrValue *value);
cudaError_t cudaStreamCopyAttributes(cudaStream_t to, cudaStream_t from);

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *configuration, const void *kernel,
                                void **arguments);

// ---- Capturing a stream

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode);
cudaError_t cudaStreamBeginCaptureToGraph(cudaStream_t stream, cudaGraph_t graph,
                                          const cudaGraphNode_t *after, const cudaGraphEdgeData *edges,
                                          size_t count, cudaStreamCaptureMode mode);
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph);
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus *status);
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus *status,
                                     unsigned long long *number GPU2CPU_OR(0),
                                     cudaGraph_t *graph GPU2CPU_OR(0),
                                     const cudaGraphNode_t **after GPU2CPU_OR(0),
                                     const cudaGraphEdgeData **edges GPU2CPU_OR(0),
                                     size_t *count GPU2CPU_OR(0));
cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t *after,
                                                const cudaGraphEdgeData *edges, size_t count,
                                                unsigned flags GPU2CPU_OR(0));
cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode *mode);

// ---- Graphs, and their edges

cudaError_t cudaGraphCreate(cudaGraph_t *graph, unsigned flags);
cudaError_t cudaGraphClone(cudaGraph_t *clone, cudaGraph_t graph);
cudaError_t cudaGraphDestroy(cudaGraph_t graph);
cudaError_t cudaGraphDestroyNode(cudaGraphNode_t node);
cudaError_t cudaGraphDebugDotPrint(cudaGraph_t graph, const char *path, unsigned flags);
cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count);
cudaError_t cudaGraphGetRootNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count);
cudaError_t cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to,
                              cudaGraphEdgeData *edges, size_t *count);
cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
                                     const cudaGraphNode_t *to, const cudaGraphEdgeData *edges, size_t count);
cudaError_t cudaGraphRemoveDependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
                                        const cudaGraphNode_t *to, const cudaGraphEdgeData *edges,
                                        size_t count);
cudaError_t cudaGraphNodeGetDependencies(cudaGraphNode_t node, cudaGraphNode_t *nodes,
                                         cudaGraphEdgeData *edges, size_t *count);
cudaError_t cudaGraphNodeGetDependentNodes(cudaGraphNode_t node, cudaGraphNode_t *nodes,
                                           cudaGraphEdgeData *edges, size_t *count);
cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, cudaGraphNodeType *type);
cudaError_t cudaGraphNodeFindInClone(cudaGraphNode_t *found, cudaGraphNode_t original, cudaGraph_t clone);

// ---- Nodes. Most kinds can be added, changed in their graph, and changed in an executable graph.

#define GPU2CPU_NEW_NODE cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count
#define GPU2CPU_NODE cudaGraphNode_t node
#define GPU2CPU_EXEC_NODE cudaGraphExec_t instance, cudaGraphNode_t node

cudaError_t cudaGraphAddNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                             const cudaGraphEdgeData *edges, size_t count, cudaGraphNodeParams *how);
cudaError_t cudaGraphNodeSetParams(GPU2CPU_NODE, cudaGraphNodeParams *how);
cudaError_t cudaGraphExecNodeSetParams(GPU2CPU_EXEC_NODE, cudaGraphNodeParams *how);
cudaError_t cudaGraphAddEmptyNode(GPU2CPU_NEW_NODE);

cudaError_t cudaGraphAddKernelNode(GPU2CPU_NEW_NODE, const cudaKernelNodeParams *how);
cudaError_t cudaGraphKernelNodeGetParams(GPU2CPU_NODE, cudaKernelNodeParams *how);
cudaError_t cudaGraphKernelNodeSetParams(GPU2CPU_NODE, const cudaKernelNodeParams *how);
cudaError_t cudaGraphExecKernelNodeSetParams(GPU2CPU_EXEC_NODE, const cudaKernelNodeParams *how);
cudaError_t cudaGraphKernelNodeSetAttribute(GPU2CPU_NODE, cudaKernelNodeAttrID id,
                                            const cudaKernelNodeAttrValue *value);

cudaError_t cudaGraphAddMemcpyNode(GPU2CPU_NEW_NODE, const cudaMemcpy3DParms *how);
cudaError_t cudaGraphMemcpyNodeGetParams(GPU2CPU_NODE, cudaMemcpy3DParms *how);
cudaError_t cudaGraphMemcpyNodeSetParams(GPU2CPU_NODE, const cudaMemcpy3DParms *how);
cudaError_t cudaGraphExecMemcpyNodeSetParams(GPU2CPU_EXEC_NODE, const cudaMemcpy3DParms *how);

#define GPU2CPU_COPY void *to, const void *from, size_t bytes, cudaMemcpyKind kind
cudaError_t cudaGraphAddMemcpyNode1D(GPU2CPU_NEW_NODE, GPU2CPU_COPY);
cudaError_t cudaGraphMemcpyNodeSetParams1D(GPU2CPU_NODE, GPU2CPU_COPY);
cudaError_t cudaGraphExecMemcpyNodeSetParams1D(GPU2CPU_EXEC_NODE, GPU2CPU_COPY);

#define GPU2CPU_PART size_t bytes, size_t offset, cudaMemcpyKind kind
cudaError_t cudaGraphAddMemcpyNodeToSymbol(GPU2CPU_NEW_NODE, const void *symbol, const void *from,
                                           GPU2CPU_PART);
cudaError_t cudaGraphAddMemcpyNodeFromSymbol(GPU2CPU_NEW_NODE, void *to, const void *symbol, GPU2CPU_PART);

cudaError_t cudaGraphAddMemsetNode(GPU2CPU_NEW_NODE, const cudaMemsetParams *how);
cudaError_t cudaGraphMemsetNodeGetParams(GPU2CPU_NODE, cudaMemsetParams *how);
cudaError_t cudaGraphMemsetNodeSetParams(GPU2CPU_NODE, const cudaMemsetParams *how);
cudaError_t cudaGraphExecMemsetNodeSetParams(GPU2CPU_EXEC_NODE, const cudaMemsetParams *how);

cudaError_t cudaGraphAddHostNode(GPU2CPU_NEW_NODE, const cudaHostNodeParams *how);
cudaError_t cudaGraphHostNodeGetParams(GPU2CPU_NODE, cudaHostNodeParams *how);
cudaError_t cudaGraphHostNodeSetParams(GPU2CPU_NODE, const cudaHostNodeParams *how);
cudaError_t cudaGraphExecHostNodeSetParams(GPU2CPU_EXEC_NODE, const cudaHostNodeParams *how);

cudaError_t cudaGraphAddChildGraphNode(GPU2CPU_NEW_NODE, cudaGraph_t child);
cudaError_t cudaGraphChildGraphNodeGetGraph(GPU2CPU_NODE, cudaGraph_t *child);
cudaError_t cudaGraphExecChildGraphNodeSetParams(GPU2CPU_EXEC_NODE, cudaGraph_t child);

cudaError_t cudaGraphAddEventRecordNode(GPU2CPU_NEW_NODE, cudaEvent_t event);
cudaError_t cudaGraphEventRecordNodeGetEvent(GPU2CPU_NODE, cudaEvent_t *event);
cudaError_t cudaGraphEventRecordNodeSetEvent(GPU2CPU_NODE, cudaEvent_t event);
cudaError_t cudaGraphExecEventRecordNodeSetEvent(GPU2CPU_EXEC_NODE, cudaEvent_t event);

cudaError_t cudaGraphAddEventWaitNode(GPU2CPU_NEW_NODE, cudaEvent_t event);
cudaError_t cudaGraphEventWaitNodeGetEvent(GPU2CPU_NODE, cudaEvent_t *event);
cudaError_t cudaGraphEventWaitNodeSetEvent(GPU2CPU_NODE, cudaEvent_t event);
cudaError_t cudaGraphExecEventWaitNodeSetEvent(GPU2CPU_EXEC_NODE, cudaEvent_t event);

cudaError_t cudaGraphAddMemAllocNode(GPU2CPU_NEW_NODE, cudaMemAllocNodeParams *how);
cudaError_t cudaGraphMemAllocNodeGetParams(GPU2CPU_NODE, cudaMemAllocNodeParams *how);
cudaError_t cudaGraphAddMemFreeNode(GPU2CPU_NEW_NODE, void *pointer);
cudaError_t cudaGraphMemFreeNodeGetParams(GPU2CPU_NODE, void *pointer);
cudaError_t cudaDeviceGetGraphMemAttribute(int device, cudaGraphMemAttributeType attribute, void *value);
cudaError_t cudaDeviceSetGraphMemAttribute(int device, cudaGraphMemAttributeType attribute, void *value);
cudaError_t cudaDeviceGraphMemTrim(int device);

cudaError_t cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle *handle, cudaGraph_t graph,
                                             unsigned at_launch GPU2CPU_OR(0), unsigned flags GPU2CPU_OR(0));

// ---- Executable graphs

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *instance, cudaGraph_t graph,
                                 unsigned long long flags GPU2CPU_OR(0));
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *instance, cudaGraph_t graph,
                                          unsigned long long flags GPU2CPU_OR(0));
cudaError_t cudaGraphInstantiateWithParams(cudaGraphExec_t *instance, cudaGraph_t graph,
                                           cudaGraphInstantiateParams *how);
cudaError_t cudaGraphExecGetFlags(cudaGraphExec_t instance, unsigned long long *flags);
cudaError_t cudaGraphExecUpdate(cudaGraphExec_t instance, cudaGraph_t graph,
                                cudaGraphExecUpdateResultInfo *result);
cudaError_t cudaGraphNodeSetEnabled(GPU2CPU_EXEC_NODE, unsigned is_enabled);
cudaError_t cudaGraphNodeGetEnabled(GPU2CPU_EXEC_NODE, unsigned *is_enabled);
cudaError_t cudaGraphUpload(cudaGraphExec_t instance, cudaStream_t stream);
cudaError_t cudaGraphLaunch(cudaGraphExec_t instance, cudaStream_t stream);
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t instance);

#ifdef __cplusplus
}

extern "C++" {

// The arguments are converted to the kernel's own types, as in a call.
template <class... Taken, class... Given>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *configuration, void (*kernel)(Taken...),
                               Given &&...given) {
    auto launch = [&](Taken... taken) {
        void *arguments[] = {(void *)__builtin_addressof(taken)..., nullptr};
        return cudaLaunchKernelExC(configuration, (const void *)kernel, arguments);
    };
    return launch(static_cast<Given &&>(given)...);
}

template <class Any>
cudaError_t cudaGraphAddMemcpyNodeToSymbol(GPU2CPU_NEW_NODE, const Any &symbol, const void *from,
                                           GPU2CPU_PART) {
    return cudaGraphAddMemcpyNodeToSymbol(node, graph, after, count, (const void *)&symbol, from, bytes,
                                          offset, kind);
}

template <class Any>
cudaError_t cudaGraphAddMemcpyNodeFromSymbol(GPU2CPU_NEW_NODE, void *to, const Any &symbol, GPU2CPU_PART) {
    return cudaGraphAddMemcpyNodeFromSymbol(node, graph, after, count, to, (const void *)&symbol, bytes,
                                            offset, kind);
}

// ---- The forms of CUDA 12 and before

inline cudaError_t cudaGraphInstantiate(cudaGraphExec_t *instance, cudaGraph_t graph, cudaGraphNode_t *,
                                        char *, size_t) {
    return cudaGraphInstantiate(instance, graph);
}

inline cudaError_t cudaGraphExecUpdate(cudaGraphExec_t instance, cudaGraph_t graph, cudaGraphNode_t *culprit,
                                       cudaGraphExecUpdateResult *result) {
    cudaGraphExecUpdateResultInfo found = {cudaGraphExecUpdateError};
    cudaError_t error = cudaGraphExecUpdate(instance, graph, &found);
    if (culprit) *culprit = found.errorNode;
    if (result) *result = found.result;
    return error;
}

inline cudaError_t cudaGraphAddNode(GPU2CPU_NEW_NODE, cudaGraphNodeParams *how) {
    return cudaGraphAddNode(node, graph, after, nullptr, count, how);
}

inline cudaError_t cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to,
                                     size_t *count) {
    return cudaGraphGetEdges(graph, from, to, nullptr, count);
}

inline cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
                                            const cudaGraphNode_t *to, size_t count) {
    return cudaGraphAddDependencies(graph, from, to, nullptr, count);
}

inline cudaError_t cudaGraphRemoveDependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
                                               const cudaGraphNode_t *to, size_t count) {
    return cudaGraphRemoveDependencies(graph, from, to, nullptr, count);
}

inline cudaError_t cudaGraphNodeGetDependencies(GPU2CPU_NODE, cudaGraphNode_t *nodes, size_t *count) {
    return cudaGraphNodeGetDependencies(node, nodes, nullptr, count);
}

inline cudaError_t cudaGraphNodeGetDependentNodes(GPU2CPU_NODE, cudaGraphNode_t *nodes, size_t *count) {
    return cudaGraphNodeGetDependentNodes(node, nodes, nullptr, count);
}

inline cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus *status,
                                            unsigned long long *number, cudaGraph_t *graph,
                                            const cudaGraphNode_t **after, size_t *count) {
    return cudaStreamGetCaptureInfo(stream, status, number, graph, after, nullptr, count);
}

inline cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t *after,
                                                       size_t count, unsigned flags = 0) {
    return cudaStreamUpdateCaptureDependencies(stream, after, nullptr, count, flags);
}
}
#endif
