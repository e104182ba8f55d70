// The types and constants of the runtime API. Their names and values are those that CUDA documents.
#pragma once
#define __DRIVER_TYPES_H__  // Helper headers test for this.

#include <limits.h>
#include <stddef.h>

#include "vector_types.h"

#define CUDART_VERSION 13000
#define CUDA_VERSION 13000
#define CUDART_CB
#define CUDARTAPI

#define GPU2CPU_ERRORS(ROW)                                                                          \
    ROW(cudaSuccess, 0, "no error")                                                                  \
    ROW(cudaErrorInvalidValue, 1, "invalid argument")                                                \
    ROW(cudaErrorMemoryAllocation, 2, "out of memory")                                               \
    ROW(cudaErrorInitializationError, 3, "initialization error")                                     \
    ROW(cudaErrorCudartUnloading, 4, "driver shutting down")                                         \
    ROW(cudaErrorProfilerDisabled, 5, "profiler disabled while using external profiling tool")       \
    ROW(cudaErrorInvalidConfiguration, 9, "invalid configuration argument")                          \
    ROW(cudaErrorInvalidPitchValue, 12, "invalid pitch argument")                                    \
    ROW(cudaErrorInvalidSymbol, 13, "invalid device symbol")                                         \
    ROW(cudaErrorInvalidHostPointer, 16, "invalid host pointer")                                     \
    ROW(cudaErrorInvalidDevicePointer, 17, "invalid device pointer")                                 \
    ROW(cudaErrorInvalidTexture, 18, "invalid texture reference")                                    \
    ROW(cudaErrorInvalidChannelDescriptor, 20, "invalid channel descriptor")                         \
    ROW(cudaErrorInvalidMemcpyDirection, 21, "invalid copy direction for memcpy")                    \
    ROW(cudaErrorInvalidFilterSetting, 26, "linear filtering not supported for non-float type")      \
    ROW(cudaErrorInvalidNormSetting, 27, "read as normalized float not supported for data type")     \
    ROW(cudaErrorNotYetImplemented, 31, "feature not yet implemented")                               \
    ROW(cudaErrorStubLibrary, 34, "CUDA driver is a stub library")                                   \
    ROW(cudaErrorInsufficientDriver, 35, "CUDA driver version is insufficient for CUDA runtime version") \
    ROW(cudaErrorCallRequiresNewerDriver, 36, "API call is not supported in the installed CUDA driver") \
    ROW(cudaErrorDevicesUnavailable, 46, "CUDA-capable device(s) is/are busy or unavailable")        \
    ROW(cudaErrorIncompatibleDriverContext, 49, "incompatible driver context")                       \
    ROW(cudaErrorMissingConfiguration, 52, "__global__ function call is not configured")             \
    ROW(cudaErrorPriorLaunchFailure, 53, "unspecified launch failure in prior launch")               \
    ROW(cudaErrorInvalidDeviceFunction, 98, "invalid device function")                               \
    ROW(cudaErrorNoDevice, 100, "no CUDA-capable device is detected")                                \
    ROW(cudaErrorInvalidDevice, 101, "invalid device ordinal")                                       \
    ROW(cudaErrorStartupFailure, 127, "startup failure in cuda runtime")                             \
    ROW(cudaErrorInvalidKernelImage, 200, "device kernel image is invalid")                          \
    ROW(cudaErrorDeviceUninitialized, 201, "invalid device context")                                 \
    ROW(cudaErrorNoKernelImageForDevice, 209, "no kernel image is available for execution on the device") \
    ROW(cudaErrorECCUncorrectable, 214, "uncorrectable ECC error encountered")                       \
    ROW(cudaErrorUnsupportedLimit, 215, "limit is not supported on this architecture")               \
    ROW(cudaErrorDeviceAlreadyInUse, 216, "exclusive-thread device already in use by a different thread") \
    ROW(cudaErrorPeerAccessUnsupported, 217, "peer access is not supported between these two devices") \
    ROW(cudaErrorInvalidPtx, 218, "a PTX JIT compilation failed")                                    \
    ROW(cudaErrorUnsupportedPtxVersion, 222, "the provided PTX was compiled with an unsupported toolchain.") \
    ROW(cudaErrorFileNotFound, 301, "file not found")                                                \
    ROW(cudaErrorSharedObjectSymbolNotFound, 302, "shared object symbol not found")                  \
    ROW(cudaErrorSharedObjectInitFailed, 303, "shared object initialization failed")                 \
    ROW(cudaErrorOperatingSystem, 304, "OS call failed or operation not supported on this OS")       \
    ROW(cudaErrorInvalidResourceHandle, 400, "invalid resource handle")                              \
    ROW(cudaErrorIllegalState, 401, "the operation cannot be performed in the present state")        \
    ROW(cudaErrorSymbolNotFound, 500, "named symbol not found")                                      \
    ROW(cudaErrorNotReady, 600, "device not ready")                                                  \
    ROW(cudaErrorIllegalAddress, 700, "an illegal memory access was encountered")                    \
    ROW(cudaErrorLaunchOutOfResources, 701, "too many resources requested for launch")               \
    ROW(cudaErrorLaunchTimeout, 702, "the launch timed out and was terminated")                      \
    ROW(cudaErrorPeerAccessAlreadyEnabled, 704, "peer access is already enabled")                    \
    ROW(cudaErrorPeerAccessNotEnabled, 705, "peer access has not been enabled")                      \
    ROW(cudaErrorSetOnActiveProcess, 708, "cannot set while device is active in this process")       \
    ROW(cudaErrorContextIsDestroyed, 709, "context is destroyed")                                    \
    ROW(cudaErrorAssert, 710, "device-side assert triggered")                                        \
    ROW(cudaErrorTooManyPeers, 711, "peer mapping resources exhausted")                              \
    ROW(cudaErrorHostMemoryAlreadyRegistered, 712, "part or all of the requested memory range is already mapped") \
    ROW(cudaErrorHostMemoryNotRegistered, 713, "pointer does not correspond to a registered memory region") \
    ROW(cudaErrorHardwareStackError, 714, "hardware stack error")                                    \
    ROW(cudaErrorIllegalInstruction, 715, "an illegal instruction was encountered")                  \
    ROW(cudaErrorMisalignedAddress, 716, "misaligned address")                                       \
    ROW(cudaErrorInvalidAddressSpace, 717, "operation not supported on global/shared address space") \
    ROW(cudaErrorInvalidPc, 718, "invalid program counter")                                          \
    ROW(cudaErrorLaunchFailure, 719, "unspecified launch failure")                                   \
    ROW(cudaErrorCooperativeLaunchTooLarge, 720, "too many blocks in cooperative launch")            \
    ROW(cudaErrorNotPermitted, 800, "operation not permitted")                                       \
    ROW(cudaErrorNotSupported, 801, "operation not supported")                                       \
    ROW(cudaErrorSystemNotReady, 802, "system not yet initialized")                                  \
    ROW(cudaErrorSystemDriverMismatch, 803, "system has unsupported display driver / cuda driver combination") \
    ROW(cudaErrorStreamCaptureUnsupported, 900, "operation not permitted when stream is capturing")  \
    ROW(cudaErrorStreamCaptureInvalidated, 901, "operation failed due to a previous error during capture") \
    ROW(cudaErrorStreamCaptureMerge, 902, "operation would result in a merge of separate capture sequences") \
    ROW(cudaErrorStreamCaptureUnmatched, 903, "capture was not ended in the same stream as it began") \
    ROW(cudaErrorStreamCaptureUnjoined, 904, "capturing stream has unjoined work")                   \
    ROW(cudaErrorTimeout, 909, "wait operation timed out")                                           \
    ROW(cudaErrorGraphExecUpdateFailure, 910, "the graph update was not performed because it included changes which violated constraints specific to instantiated graph update") \
    ROW(cudaErrorInvalidClusterSize, 912, "a kernel launch error has occurred due to cluster misconfiguration") \
    ROW(cudaErrorUnknown, 999, "unknown error")

// Both `enum name` and plain `name` work, in C too.
#define GPU2CPU_ENUM(name, ...) typedef enum name { __VA_ARGS__ } name
#define GPU2CPU_ENUMERATOR(name, code, text) name = code,
GPU2CPU_ENUM(cudaError, GPU2CPU_ERRORS(GPU2CPU_ENUMERATOR));
typedef cudaError cudaError_t;

// ---- Memory

GPU2CPU_ENUM(cudaMemcpyKind, cudaMemcpyHostToHost, cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost,
             cudaMemcpyDeviceToDevice, cudaMemcpyDefault);
GPU2CPU_ENUM(cudaMemoryType, cudaMemoryTypeUnregistered, cudaMemoryTypeHost, cudaMemoryTypeDevice,
             cudaMemoryTypeManaged);
GPU2CPU_ENUM(cudaMemoryAdvise, cudaMemAdviseSetReadMostly = 1, cudaMemAdviseUnsetReadMostly,
             cudaMemAdviseSetPreferredLocation, cudaMemAdviseUnsetPreferredLocation,
             cudaMemAdviseSetAccessedBy, cudaMemAdviseUnsetAccessedBy);
GPU2CPU_ENUM(cudaMemLocationType, cudaMemLocationTypeInvalid, cudaMemLocationTypeDevice, cudaMemLocationTypeHost,
             cudaMemLocationTypeHostNuma, cudaMemLocationTypeHostNumaCurrent, cudaMemLocationTypeNone = 0);
GPU2CPU_ENUM(cudaMemRangeAttribute, cudaMemRangeAttributeReadMostly = 1, cudaMemRangeAttributePreferredLocation,
             cudaMemRangeAttributeAccessedBy, cudaMemRangeAttributeLastPrefetchLocation,
             cudaMemRangeAttributePreferredLocationType, cudaMemRangeAttributePreferredLocationId,
             cudaMemRangeAttributeLastPrefetchLocationType, cudaMemRangeAttributeLastPrefetchLocationId);
GPU2CPU_ENUM(cudaMemcpySrcAccessOrder, cudaMemcpySrcAccessOrderInvalid, cudaMemcpySrcAccessOrderStream,
             cudaMemcpySrcAccessOrderDuringApiCall, cudaMemcpySrcAccessOrderAny);
GPU2CPU_ENUM(cudaMemcpyFlags, cudaMemcpyFlagDefault, cudaMemcpyFlagPreferOverlapWithCompute);
GPU2CPU_ENUM(cudaMemAccessFlags, cudaMemAccessFlagsProtNone, cudaMemAccessFlagsProtRead,
             cudaMemAccessFlagsProtReadWrite = 3);
GPU2CPU_ENUM(cudaMemPoolAttr, cudaMemPoolReuseFollowEventDependencies = 1, cudaMemPoolReuseAllowOpportunistic,
             cudaMemPoolReuseAllowInternalDependencies, cudaMemPoolAttrReleaseThreshold,
             cudaMemPoolAttrReservedMemCurrent, cudaMemPoolAttrReservedMemHigh, cudaMemPoolAttrUsedMemCurrent,
             cudaMemPoolAttrUsedMemHigh);
GPU2CPU_ENUM(cudaMemAllocationType, cudaMemAllocationTypeInvalid, cudaMemAllocationTypePinned);
GPU2CPU_ENUM(cudaMemAllocationHandleType, cudaMemHandleTypeNone, cudaMemHandleTypePosixFileDescriptor,
             cudaMemHandleTypeWin32, cudaMemHandleTypeWin32Kmt = 4, cudaMemHandleTypeFabric = 8);

#define cudaHostAllocDefault 0
#define cudaHostAllocPortable 1
#define cudaHostAllocMapped 2
#define cudaHostAllocWriteCombined 4
#define cudaHostRegisterDefault 0
#define cudaHostRegisterPortable 1
#define cudaHostRegisterMapped 2
#define cudaHostRegisterIoMemory 4
#define cudaHostRegisterReadOnly 8
#define cudaMemAttachGlobal 1
#define cudaMemAttachHost 2
#define cudaMemAttachSingle 4
#define cudaCpuDeviceId (-1)
#define cudaInvalidDeviceId (-2)

typedef struct CUmemPoolHandle_st *cudaMemPool_t;
typedef struct cudaMemLocation { cudaMemLocationType type; int id; } cudaMemLocation;
typedef struct cudaMemAccessDesc { cudaMemLocation location; cudaMemAccessFlags flags; } cudaMemAccessDesc;
typedef struct cudaExtent { size_t width, height, depth; } cudaExtent;
typedef struct cudaPos { size_t x, y, z; } cudaPos;
typedef struct cudaPitchedPtr { void *ptr; size_t pitch, xsize, ysize; } cudaPitchedPtr;

typedef struct cudaMemcpy3DParms {
    struct cudaArray *srcArray;
    cudaPos srcPos;
    cudaPitchedPtr srcPtr;
    struct cudaArray *dstArray;
    cudaPos dstPos;
    cudaPitchedPtr dstPtr;
    cudaExtent extent;
    cudaMemcpyKind kind;
} cudaMemcpy3DParms;

typedef struct cudaMemcpy3DPeerParms {
    struct cudaArray *srcArray;
    cudaPos srcPos;
    cudaPitchedPtr srcPtr;
    int srcDevice;
    struct cudaArray *dstArray;
    cudaPos dstPos;
    cudaPitchedPtr dstPtr;
    int dstDevice;
    cudaExtent extent;
} cudaMemcpy3DPeerParms;

typedef struct cudaMemPoolProps {
    cudaMemAllocationType allocType;
    cudaMemAllocationHandleType handleTypes;
    cudaMemLocation location;
    void *win32SecurityAttributes;
    size_t maxSize;
} cudaMemPoolProps;

typedef struct cudaMemcpyAttributes {
    cudaMemcpySrcAccessOrder srcAccessOrder;
    cudaMemLocation srcLocHint, dstLocHint;
    unsigned flags;
} cudaMemcpyAttributes;

typedef struct cudaPointerAttributes {
    cudaMemoryType type;
    int device;
    void *devicePointer, *hostPointer;
} cudaPointerAttributes;

// ---- Streams, events and graphs

typedef struct CUstream_st *cudaStream_t;
typedef struct CUevent_st *cudaEvent_t;
typedef struct CUgraph_st *cudaGraph_t;
typedef struct CUgraphExec_st *cudaGraphExec_t;
typedef struct CUgraphNode_st *cudaGraphNode_t;
typedef void (*cudaHostFn_t)(void *data);
typedef void (*cudaStreamCallback_t)(cudaStream_t stream, cudaError_t status, void *data);

#define cudaStreamDefault 0
#define cudaStreamNonBlocking 1
#define cudaStreamLegacy ((cudaStream_t)1)
#define cudaStreamPerThread ((cudaStream_t)2)
#define cudaStreamTailLaunch ((cudaStream_t)3)
#define cudaStreamFireAndForget ((cudaStream_t)4)
#define cudaEventDefault 0
#define cudaEventBlockingSync 1
#define cudaEventDisableTiming 2
#define cudaEventInterprocess 4
#define cudaEventRecordDefault 0
#define cudaEventRecordExternal 1
#define cudaEventWaitDefault 0
#define cudaEventWaitExternal 1

GPU2CPU_ENUM(cudaStreamCaptureMode, cudaStreamCaptureModeGlobal, cudaStreamCaptureModeThreadLocal,
             cudaStreamCaptureModeRelaxed);
GPU2CPU_ENUM(cudaStreamCaptureStatus, cudaStreamCaptureStatusNone, cudaStreamCaptureStatusActive,
             cudaStreamCaptureStatusInvalidated);
GPU2CPU_ENUM(cudaAccessProperty, cudaAccessPropertyNormal, cudaAccessPropertyStreaming, cudaAccessPropertyPersisting);

typedef struct cudaAccessPolicyWindow {
    void *base_ptr;
    size_t num_bytes;
    float hitRatio;
    cudaAccessProperty hitProp, missProp;
} cudaAccessPolicyWindow;

// ---- Kernels

GPU2CPU_ENUM(cudaFuncAttribute, cudaFuncAttributeMaxDynamicSharedMemorySize = 8,
             cudaFuncAttributePreferredSharedMemoryCarveout);
GPU2CPU_ENUM(cudaSharedCarveout, cudaSharedmemCarveoutDefault = -1, cudaSharedmemCarveoutMaxL1,
             cudaSharedmemCarveoutMaxShared = 100);
GPU2CPU_ENUM(cudaFuncCache, cudaFuncCachePreferNone, cudaFuncCachePreferShared, cudaFuncCachePreferL1,
             cudaFuncCachePreferEqual);
GPU2CPU_ENUM(cudaSharedMemConfig, cudaSharedMemBankSizeDefault, cudaSharedMemBankSizeFourByte,
             cudaSharedMemBankSizeEightByte);
#define cudaOccupancyDefault 0
#define cudaOccupancyDisableCachingOverride 1

typedef struct cudaFuncAttributes {
    size_t sharedSizeBytes, constSizeBytes, localSizeBytes;
    int maxThreadsPerBlock, numRegs, ptxVersion, binaryVersion, cacheModeCA;
    int maxDynamicSharedSizeBytes, preferredShmemCarveout;
} cudaFuncAttributes;

// ---- The device

GPU2CPU_ENUM(cudaComputeMode, cudaComputeModeDefault, cudaComputeModeExclusive, cudaComputeModeProhibited,
             cudaComputeModeExclusiveProcess);
GPU2CPU_ENUM(cudaDeviceP2PAttr, cudaDevP2PAttrPerformanceRank = 1, cudaDevP2PAttrAccessSupported,
             cudaDevP2PAttrNativeAtomicSupported, cudaDevP2PAttrCudaArrayAccessSupported);
GPU2CPU_ENUM(cudaLimit, cudaLimitStackSize, cudaLimitPrintfFifoSize, cudaLimitMallocHeapSize,
             cudaLimitDevRuntimeSyncDepth, cudaLimitDevRuntimePendingLaunchCount, cudaLimitMaxL2FetchGranularity,
             cudaLimitPersistingL2CacheSize);

#define cudaDeviceScheduleAuto 0
#define cudaDeviceScheduleSpin 1
#define cudaDeviceScheduleYield 2
#define cudaDeviceScheduleBlockingSync 4
#define cudaDeviceBlockingSync 4
#define cudaDeviceScheduleMask 7
#define cudaDeviceMapHost 8
#define cudaDeviceLmemResizeToMax 16
#define cudaInitDeviceFlagsAreValid 1
#define cudaPeerAccessDefault 0

typedef struct CUuuid_st { char bytes[16]; } cudaUUID_t;

typedef struct cudaDeviceProp {
    char name[256];
    cudaUUID_t uuid;
    size_t totalGlobalMem, totalConstMem, memPitch, textureAlignment, texturePitchAlignment, surfaceAlignment;
    size_t sharedMemPerBlock, sharedMemPerBlockOptin, sharedMemPerMultiprocessor, reservedSharedMemPerBlock;
    int major, minor, multiProcessorCount, warpSize, regsPerBlock, regsPerMultiprocessor;
    int maxThreadsPerBlock, maxThreadsDim[3], maxGridSize[3], maxThreadsPerMultiProcessor, maxBlocksPerMultiProcessor;
    int clockRate, memoryClockRate, memoryBusWidth, singleToDoublePrecisionPerfRatio;
    int l2CacheSize, persistingL2CacheMaxSize, accessPolicyMaxWindowSize, globalL1CacheSupported, localL1CacheSupported;
    int deviceOverlap, asyncEngineCount, concurrentKernels, streamPrioritiesSupported, computePreemptionSupported;
    int computeMode, kernelExecTimeoutEnabled, cooperativeLaunch, cooperativeMultiDeviceLaunch;
    int integrated, canMapHostMemory, unifiedAddressing, managedMemory, concurrentManagedAccess;
    int pageableMemoryAccess, pageableMemoryAccessUsesHostPageTables, directManagedMemAccessFromHost;
    int hostNativeAtomicSupported, hostRegisterSupported, canUseHostPointerForRegisteredMem, memoryPoolsSupported;
    int ECCEnabled, tccDriver, pciBusID, pciDeviceID, pciDomainID, isMultiGpuBoard, multiGpuBoardGroupID;
    int maxTexture1D, maxTexture1DLinear, maxTexture2D[2], maxTexture3D[3];
    int maxTexture1DLayered[2], maxTexture2DLayered[3], maxSurface1D, maxSurface2D[2], maxSurface3D[3];
    int maxTexture1DMipmap, maxTexture2DMipmap[2], maxTexture2DLinear[3], maxTexture2DGather[2], maxTexture3DAlt[3];
    int maxTextureCubemap, maxTextureCubemapLayered[2], maxSurfaceCubemap, maxSurfaceCubemapLayered[2];
    int maxSurface1DLayered[2], maxSurface2DLayered[3];
    int hostRegisterReadOnlySupported, sparseCudaArraySupported, deferredMappingCudaArraySupported, clusterLaunch;
    int gpuDirectRDMASupported, ipcEventSupported, memoryPoolSupportedHandleTypes, mpsEnabled, unifiedFunctionPointers;
    char luid[8];
    unsigned luidDeviceNodeMask;
} cudaDeviceProp;

// Each attribute, its number, and the property that answers it.
#define GPU2CPU_ATTRIBUTES(ROW)                                        \
    ROW(MaxThreadsPerBlock, 1, maxThreadsPerBlock)                     \
    ROW(MaxBlockDimX, 2, maxThreadsDim[0])                             \
    ROW(MaxBlockDimY, 3, maxThreadsDim[1])                             \
    ROW(MaxBlockDimZ, 4, maxThreadsDim[2])                             \
    ROW(MaxGridDimX, 5, maxGridSize[0])                                \
    ROW(MaxGridDimY, 6, maxGridSize[1])                                \
    ROW(MaxGridDimZ, 7, maxGridSize[2])                                \
    ROW(MaxSharedMemoryPerBlock, 8, sharedMemPerBlock)                 \
    ROW(TotalConstantMemory, 9, totalConstMem)                         \
    ROW(WarpSize, 10, warpSize)                                        \
    ROW(MaxPitch, 11, memPitch)                                        \
    ROW(MaxRegistersPerBlock, 12, regsPerBlock)                        \
    ROW(ClockRate, 13, clockRate)                                      \
    ROW(TextureAlignment, 14, textureAlignment)                        \
    ROW(GpuOverlap, 15, deviceOverlap)                                 \
    ROW(MultiProcessorCount, 16, multiProcessorCount)                  \
    ROW(KernelExecTimeout, 17, kernelExecTimeoutEnabled)               \
    ROW(Integrated, 18, integrated)                                    \
    ROW(CanMapHostMemory, 19, canMapHostMemory)                        \
    ROW(ComputeMode, 20, computeMode)                                  \
    ROW(MaxTexture1DWidth, 21, maxTexture1D)                           \
    ROW(MaxTexture2DWidth, 22, maxTexture2D[0])                        \
    ROW(MaxTexture2DHeight, 23, maxTexture2D[1])                       \
    ROW(MaxTexture3DWidth, 24, maxTexture3D[0])                        \
    ROW(MaxTexture3DHeight, 25, maxTexture3D[1])                       \
    ROW(MaxTexture3DDepth, 26, maxTexture3D[2])                        \
    ROW(SurfaceAlignment, 30, surfaceAlignment)                        \
    ROW(ConcurrentKernels, 31, concurrentKernels)                      \
    ROW(EccEnabled, 32, ECCEnabled)                                    \
    ROW(PciBusId, 33, pciBusID)                                        \
    ROW(PciDeviceId, 34, pciDeviceID)                                  \
    ROW(TccDriver, 35, tccDriver)                                      \
    ROW(MemoryClockRate, 36, memoryClockRate)                          \
    ROW(GlobalMemoryBusWidth, 37, memoryBusWidth)                      \
    ROW(L2CacheSize, 38, l2CacheSize)                                  \
    ROW(MaxThreadsPerMultiProcessor, 39, maxThreadsPerMultiProcessor)  \
    ROW(AsyncEngineCount, 40, asyncEngineCount)                        \
    ROW(UnifiedAddressing, 41, unifiedAddressing)                      \
    ROW(PciDomainId, 50, pciDomainID)                                  \
    ROW(TexturePitchAlignment, 51, texturePitchAlignment)              \
    ROW(MaxTexture1DLinearWidth, 69, maxTexture1DLinear)               \
    ROW(ComputeCapabilityMajor, 75, major)                             \
    ROW(ComputeCapabilityMinor, 76, minor)                             \
    ROW(StreamPrioritiesSupported, 78, streamPrioritiesSupported)      \
    ROW(GlobalL1CacheSupported, 79, globalL1CacheSupported)            \
    ROW(LocalL1CacheSupported, 80, localL1CacheSupported)              \
    ROW(MaxSharedMemoryPerMultiprocessor, 81, sharedMemPerMultiprocessor) \
    ROW(MaxRegistersPerMultiprocessor, 82, regsPerMultiprocessor)      \
    ROW(ManagedMemory, 83, managedMemory)                              \
    ROW(IsMultiGpuBoard, 84, isMultiGpuBoard)                          \
    ROW(MultiGpuBoardGroupID, 85, multiGpuBoardGroupID)                \
    ROW(HostNativeAtomicSupported, 86, hostNativeAtomicSupported)      \
    ROW(SingleToDoublePrecisionPerfRatio, 87, singleToDoublePrecisionPerfRatio) \
    ROW(PageableMemoryAccess, 88, pageableMemoryAccess)                \
    ROW(ConcurrentManagedAccess, 89, concurrentManagedAccess)          \
    ROW(ComputePreemptionSupported, 90, computePreemptionSupported)    \
    ROW(CanUseHostPointerForRegisteredMem, 91, canUseHostPointerForRegisteredMem) \
    ROW(CooperativeLaunch, 95, cooperativeLaunch)                      \
    ROW(MaxSharedMemoryPerBlockOptin, 97, sharedMemPerBlockOptin)      \
    ROW(HostRegisterSupported, 99, hostRegisterSupported)              \
    ROW(PageableMemoryAccessUsesHostPageTables, 100, pageableMemoryAccessUsesHostPageTables) \
    ROW(DirectManagedMemAccessFromHost, 101, directManagedMemAccessFromHost) \
    ROW(MaxBlocksPerMultiprocessor, 106, maxBlocksPerMultiProcessor)   \
    ROW(MaxPersistingL2CacheSize, 108, persistingL2CacheMaxSize)       \
    ROW(MaxAccessPolicyWindowSize, 109, accessPolicyMaxWindowSize)     \
    ROW(ReservedSharedMemoryPerBlock, 111, reservedSharedMemPerBlock)  \
    ROW(SparseCudaArraySupported, 112, sparseCudaArraySupported)       \
    ROW(HostRegisterReadOnlySupported, 113, hostRegisterReadOnlySupported) \
    ROW(MemoryPoolsSupported, 115, memoryPoolsSupported)               \
    ROW(GPUDirectRDMASupported, 116, gpuDirectRDMASupported)           \
    ROW(MemoryPoolSupportedHandleTypes, 119, memoryPoolSupportedHandleTypes) \
    ROW(ClusterLaunch, 120, clusterLaunch)                             \
    ROW(DeferredMappingCudaArraySupported, 121, deferredMappingCudaArraySupported) \
    ROW(IpcEventSupport, 125, ipcEventSupported)                       \
    ROW(MpsEnabled, 133, mpsEnabled)

#define GPU2CPU_ATTRIBUTE(name, number, property) cudaDevAttr##name = number,
GPU2CPU_ENUM(cudaDeviceAttr, GPU2CPU_ATTRIBUTES(GPU2CPU_ATTRIBUTE));
